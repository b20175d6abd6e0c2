"""Trainings as MLflow runs."""

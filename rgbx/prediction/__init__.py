"""Predicting for files, folders and videos."""

"""Searches over settings, with Ray Tune, Optuna and ASHA."""

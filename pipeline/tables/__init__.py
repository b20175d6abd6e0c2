"""The papers' tables, rebuilt from settings."""

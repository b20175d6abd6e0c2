"""The MLflow registry: versions, and the way to `champion` and back."""

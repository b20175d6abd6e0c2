"""params.yaml: its sections, and reading and editing it."""

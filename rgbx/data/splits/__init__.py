"""Which split a frame belongs to, for the life of a project."""

"""Working out, from the files, the data settings that a user left open."""

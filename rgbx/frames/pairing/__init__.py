"""Which images belong together: by name or by time, and never by position."""

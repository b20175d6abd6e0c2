"""Work on Ray: a private one on this machine, or an existing cluster."""

"""Labels as the labelling tools export them, and the tables that name their classes."""

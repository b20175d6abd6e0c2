"""A project's folder: where things are, and the links through which DVC watches them."""

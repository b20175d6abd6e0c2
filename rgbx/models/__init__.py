"""The networks, and the folder in which a trained one is stored. Each model has a package."""

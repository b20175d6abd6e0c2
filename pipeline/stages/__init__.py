"""The steps in a project: as DVC's stages, and as the variants that tables and sweeps build."""

"""Random changes to a training batch, on its device."""

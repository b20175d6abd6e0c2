"""The one training loop, with its losses, batches and optimisers."""

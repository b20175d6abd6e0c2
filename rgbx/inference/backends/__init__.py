"""The ways to run a network. Each is a subclass of `Segmenter`."""

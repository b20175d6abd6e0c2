"""Checking a raw data set: each frame, the frames against each other, and the whole."""

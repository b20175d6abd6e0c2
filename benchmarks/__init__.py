"""Timings of rgbx beside plain scripts."""

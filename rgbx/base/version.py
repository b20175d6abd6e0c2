"""The release."""

VERSION = "0.5.0"

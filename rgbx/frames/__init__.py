"""One pair of images: decoding, units, alignment and preprocessing."""

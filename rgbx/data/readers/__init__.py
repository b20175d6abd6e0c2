"""Finding the frames and splits of a raw data set, in any known layout."""

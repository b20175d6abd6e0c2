"""Where the second image lies on the RGB image: from a calibration, or from the frames."""

"""An experiment's settings, and the steps from its raw data to its scored model."""

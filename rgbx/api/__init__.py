"""`rgbx.train` and `rgbx.evaluate`: the steps in this process, without Ray, DVC or MLflow."""

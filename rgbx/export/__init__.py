"""A model as ONNX files that have been checked against it."""

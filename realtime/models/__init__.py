"""Model and gallery files, and the ONNX encoder."""

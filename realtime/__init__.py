"""Streams, recordings, epochs, ONNX inference, calibration and the lab session. No torch, no Qt."""

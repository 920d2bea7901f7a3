"""Export a backbone to ONNX, quantise it, cache it, and run it without torch."""

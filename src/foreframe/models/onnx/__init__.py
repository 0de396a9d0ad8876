"""Models as ONNX files: raw values in and out, and any batch size."""

"""Models as ONNX files: raw values in and out, and any batch size."""

from foreframe.exporting.verbs import export, export_inputs

__all__ = ["export", "export_inputs"]

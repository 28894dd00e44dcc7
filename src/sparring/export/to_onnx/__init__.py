"""JAX functions as ONNX models that old runtimes and game engines can load."""

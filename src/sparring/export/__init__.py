"""Policies that run without Sparring: ONNX files and bundles."""

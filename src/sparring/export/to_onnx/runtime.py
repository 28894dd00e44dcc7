"""Opening a file in ONNX Runtime, to check it."""

import os
from typing import Any

from sparring.runtime.errors import SparringError


def session_for(content: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it on import
    import onnxruntime

    try:
        return onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common type
        raise SparringError(f"ONNX Runtime cannot load this policy's network: {error}") from error

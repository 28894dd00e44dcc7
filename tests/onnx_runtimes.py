"""Runs ONNX files here and, if SPARRING_OLD_ONNXRUNTIME names a Python, in its runtime too.

That Python runs this file, and has only NumPy and onnxruntime.
"""

import os
import subprocess
import sys

import numpy as np

OLD_PYTHON = os.environ.get("SPARRING_OLD_ONNXRUNTIME")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def run_here(file, inputs):
    import onnxruntime

    session = onnxruntime.InferenceSession(str(file), providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def run_in_old(file, inputs):
    np.savez("inputs.npz", **inputs)
    subprocess.run([OLD_PYTHON, __file__, file, "inputs.npz", "outputs.npz"], check=True)
    with np.load("outputs.npz") as outputs:
        return dict(outputs)


def runs(file, inputs):
    """The outputs by name, from each runtime in turn: for the whole batch and for its first row."""
    for run in [run_here, run_in_old] if OLD_PYTHON else [run_here]:
        for rows in (slice(None), slice(1)):
            yield rows, run(file, {name: batch[rows] for name, batch in inputs.items()})


if __name__ == "__main__":
    file, inputs, outputs = sys.argv[1:]
    np.savez(outputs, **run_here(file, dict(np.load(inputs))))

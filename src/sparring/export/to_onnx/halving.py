"""Storing a graph's weights in 16 bits. It still computes in 32."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_FEWEST_WEIGHTS = 4096  # smaller arrays, such as the scaling of inputs, keep every digit


def halve_weights(model: onnx.ModelProto) -> None:
    for constant in model.graph.initializer:
        array, name = numpy_helper.to_array(constant), constant.name
        is_matrix = array.dtype == np.float32 and sum(size > 1 for size in array.shape) > 1
        if is_matrix and array.size >= _FEWEST_WEIGHTS and abs(array).max() < np.finfo("e").max:
            constant.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}/half"))
            cast = helper.make_node("Cast", [constant.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)

"""Usage: rewrite_sface.py MAKERS.onnx OUTPUT.onnx

Rewrites SFace as the same function in the plain form that core/network/convnet takes: the weights
are dequantised, and the input's scale and the batch normalisations are folded into them.
"""

import sys
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

SIDE, OUTPUTS = 112, 128
Array = NDArray[Any]


class Original:
    def __init__(self, path: str) -> None:
        self.graph = onnx.load(path).graph
        self.arrays = {array.name: numpy_helper.to_array(array) for array in self.graph.initializer}

    def layers(self, kind: str) -> list[onnx.NodeProto]:
        return [node for node in self.graph.node if node.op_type == kind]

    def array(self, name: str) -> Array:
        return self.arrays[name].astype(np.float64)

    def weights(self, name: str) -> Array:
        codes, zeros, scales = (
            self.array(f"{name}_{part}") for part in ("quantized", "zero_point", "scales")
        )
        blocks = (codes.reshape(zeros.size, -1) - zeros.reshape(-1, 1)) * scales.reshape(-1, 1)
        return blocks.reshape(self.arrays[f"{name}_shape"])

    def normalisation(self, name: str) -> tuple[Array, Array]:
        """The gain and offset of each channel."""
        (node,) = (node for node in self.layers("BatchNormalization") if node.output[0] == name)
        gamma, beta, mean, variance = map(self.array, node.input[1:])
        gain = gamma / np.sqrt(variance + attributes(node)["epsilon"])
        return gain, beta - gain * mean


class Rewritten:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.arrays: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: str | Array, **settings: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **settings))
        return self.nodes[-1].output[0]

    def constant(self, array: Array) -> str:
        name = f"weights{len(self.arrays)}"
        self.arrays.append(numpy_helper.from_array(array.astype(np.float32), name))
        return name

    def save(self, path: str, title: str, side: int, output: str, outputs: int) -> None:
        def floats(name: str, *shape: int) -> list[onnx.ValueInfoProto]:
            return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]

        ends = floats("face", 1, 3, side, side), floats(output, 1, outputs)
        graph = helper.make_graph(self.nodes, title, *ends, self.arrays)
        operators = [helper.make_opsetid("", 13)]
        onnx.save(helper.make_model(graph, ir_version=7, opset_imports=operators), path)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def add_block(
    old: Original, new: Rewritten, convolution: onnx.NodeProto, value: str, scale: float
) -> str:
    """Convolution of `scale` times the value, normalisation and PReLU."""
    name = convolution.output[0].removesuffix("_conv2d")
    gain, offset = old.normalisation(f"{name}_batchnorm")
    weights = old.weights(f"{name}_conv2d_weight") * gain.reshape(-1, 1, 1, 1) * scale
    value = new.add("Conv", value, weights, offset, **attributes(convolution))
    return new.add("PRelu", value, old.array(f"{name}_relu_gamma"))


def add_head(old: Original, new: Rewritten, value: str) -> str:
    """A dense layer between two normalisations."""
    gain, offset = old.normalisation("bn1")
    weights = old.weights("pre_fc1_weight").reshape(OUTPUTS, len(gain), -1)
    bias = old.weights("pre_fc1_bias") + (weights.sum(axis=2) * offset).sum(axis=1)
    weights = (weights * gain[:, None]).reshape(OUTPUTS, -1)
    gain, offset = old.normalisation("fc1")
    flat = new.add("Flatten", value)
    return new.add("Gemm", flat, weights * gain[:, None], bias * gain + offset, transB=1)


def main(source: str, destination: str) -> None:
    old, new = Original(source), Rewritten()
    value = new.add("Sub", "face", old.array("scalar_op1"))
    scale = old.array("scalar_op2").item()
    for convolution in old.layers("Conv"):
        value = add_block(old, new, convolution, value, scale)
        scale = 1
    new.save(destination, "sface", SIDE, add_head(old, new, value), OUTPUTS)


if __name__ == "__main__":
    main(*sys.argv[1:])

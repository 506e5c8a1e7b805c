"""Usage: convert_minifasnet.py MAKERS.pth OUTPUT.onnx

Converts the weights of MiniFASNetV2, the liveness network, to ONNX without PyTorch. The makers'
file has no graph, so the layers are laid out here, with the batch normalisations folded in.
"""

import collections
import pickle
import sys
from typing import Any, BinaryIO

import numpy as np
from rewrite_sface import Array, Rewritten

SIDE, CLASSES, EPSILON = 80, 3, 1e-5
# Each stage halves the image in one bottleneck, and then has this many residual ones.
STAGES = ("conv_23", "conv_3", 4), ("conv_34", "conv_4", 6), ("conv_45", "conv_5", 2)


class Unpickler(pickle.Unpickler):
    """A pickle may call whatever it names, so only these names are known, as harmless stand-ins."""

    def find_class(self, module: str, name: str) -> Any:
        known = {
            "collections.OrderedDict": collections.OrderedDict,
            "torch._utils._rebuild_tensor_v2": lambda key, start, shape, *_: (key, start, shape),
            "torch.FloatStorage": np.dtype("<f4"),
            "torch.LongStorage": np.dtype("<i8"),
        }
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"Refused {module}.{name}: weights have no need of it.")
        return known[f"{module}.{name}"]

    def persistent_load(self, storage: Any) -> Any:
        _, dtype, key, *_ = storage
        return key, dtype


def read_weights(file: BinaryIO) -> dict[str, Array]:
    """PyTorch's legacy format: five pickles, and then each storage as a count and its values."""
    *_, tensors, keys = (Unpickler(file).load() for _ in range(5))
    dtypes = dict(storage for storage, _, _ in tensors.values())
    storages = {}
    for key in keys:
        count = int.from_bytes(file.read(8), "little")
        storages[key] = np.frombuffer(file.read(count * dtypes[key].itemsize), dtypes[key])
    return {
        name.removeprefix("module."): np.resize(storages[key][start:], shape).astype(np.float64)
        for name, ((key, _), start, shape) in tensors.items()
    }


class Network(Rewritten):
    def __init__(self, weights: dict[str, Array]) -> None:
        super().__init__()
        self.weights = weights

    def normalisation(self, name: str) -> tuple[Array, Array]:
        """The gain and offset of each channel."""
        gamma, beta, mean, variance = (
            self.weights[f"{name}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / np.sqrt(variance + EPSILON)
        return gain, beta - gain * mean

    def block(self, name: str, value: str, stride: int = 1, padding: int = 0) -> str:
        """A convolution, its normalisation, and its PReLU if it has one."""
        gain, offset = self.normalisation(f"{name}.bn")
        kernels = self.weights[f"{name}.conv.weight"] * gain.reshape(-1, 1, 1, 1)
        settings = {
            "group": len(kernels) if name.endswith("_dw") else 1,
            "kernel_shape": kernels.shape[2:],
            "pads": [padding] * 4,
            "strides": [stride] * 2,
        }
        value = self.add("Conv", value, kernels, offset, **settings)
        slopes = self.weights.get(f"{name}.prelu.weight")
        return value if slopes is None else self.add("PRelu", value, slopes.reshape(-1, 1, 1))

    def bottleneck(self, name: str, value: str, stride: int = 1) -> str:
        value = self.block(f"{name}.conv_dw", self.block(f"{name}.conv", value), stride, padding=1)
        return self.block(f"{name}.project", value)

    def head(self, value: str) -> str:
        """Two dense layers around a normalisation, which make one linear map."""
        gain, offset = self.normalisation("bn")
        first, last = self.weights["linear.weight"], self.weights["prob.weight"]
        flat = self.add("Flatten", value)
        return self.add("Gemm", flat, last @ (first * gain[:, None]), last @ offset, transB=1)


def main(source: str, destination: str) -> None:
    with open(source, "rb") as file:
        network = Network(read_weights(file))
    value = network.block("conv1", "face", stride=2, padding=1)
    value = network.block("conv2_dw", value, padding=1)
    for halving, residual, count in STAGES:
        value = network.bottleneck(halving, value, stride=2)
        for index in range(count):
            change = network.bottleneck(f"{residual}.model.{index}", value)
            value = network.add("Add", value, change)
    value = network.block("conv_6_dw", network.block("conv_6_sep", value))
    network.save(destination, "minifasnet", SIDE, network.head(value), CLASSES)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""YuNet, and SFace quantised to 8 bits by NNCF, both run by OpenVINO.

Each network is compiled for the exact shape of its input, and takes bytes as OpenCV holds them.
"""

import logging
from functools import cache

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as ops
from harness.daemon import MODELS

from bench.features import lfw
from bench.measure import Absent, cached

STRIDES = 8, 16, 32
LEAST_CONFIDENCE, SAME_FACE_OVERLAP = 0.7, 0.3
SIDE = 112
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j]
    + [70.7299 + 92.2041j]
)
CALIBRATION_FACES = 300
CORE = ov.Core()


def read(name):
    if not (MODELS / name).exists():
        raise Absent("needs `make test-models`")
    return CORE.read_model(MODELS / name)


def compiled(model, count, height, width, threads):
    model.reshape([count, 3, height, width])
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    # Pinned processes would all take the same core.
    settings = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
    request = CORE.compile_model(steps.build(), "CPU", settings).create_infer_request()
    pixels = request.get_input_tensor().data
    pixels[:] = 0
    return request, pixels


@cache
def detector(height, width, threads):
    """Its output is one table, which spares Python a dozen. Also gives each row's cell."""
    model = read("yunet_n_dynamic.onnx")

    def head(name):
        grids = (model.output(f"{name}_{stride}").get_node().input_value(0) for stride in STRIDES)
        return ops.concat(list(grids), 1)

    confidence = ops.sqrt(ops.multiply(head("cls"), head("obj")))
    table = ops.concat([confidence, head("bbox"), head("kps")], 2)
    cells = [
        (column, row, stride)
        for stride in STRIDES
        for row, column in np.ndindex(height // stride, width // stride)
    ]
    joined = ov.Model([table], model.get_parameters())
    return *compiled(joined, 1, height, width, threads), np.float32(cells)


def find(image, threads):
    """The five landmarks of each face in a BGR image, as complex numbers, the largest first."""
    height, width = image.shape[:2]
    request, pixels, cells = detector(height + -height % 32, width + -width % 32, threads)
    pixels[0, :height, :width] = image
    request.infer(share_outputs=True)
    table = request.get_output_tensor().data[0]
    likely = np.flatnonzero(table[:, 0] >= LEAST_CONFIDENCE)
    table, corners, strides = table[likely], cells[likely, :2], cells[likely, 2:]
    sizes = np.exp(table[:, 3:5]) * strides
    boxes = np.hstack([(corners + table[:, 1:3]) * strides - sizes / 2, sizes])
    kept = cv2.dnn.NMSBoxes(boxes, table[:, 0], LEAST_CONFIDENCE, SAME_FACE_OVERLAP)
    landmarks = (table[:, 5:].view(np.complex64) + corners.view(np.complex64)) * strides
    return [landmarks[i] for i in sorted(kept, key=lambda i: -sizes[i, 0] * sizes[i, 1])]


def aligned(image, landmarks):
    """The face, after the similarity that best takes its landmarks to the template."""
    centre = landmarks.sum() / len(landmarks)
    spread = landmarks - centre
    turn = np.vdot(spread, TEMPLATE) / np.vdot(spread, spread)
    shift = TEMPLATE.sum() / len(TEMPLATE) - turn * centre
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(image, matrix, (SIDE, SIDE))


def quantise():
    """Fitted to the last people of LFW, whom no row identifies."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    model = read("sface.onnx")
    images = (cv2.imread(str(path)) for (path,) in lfw(1)[-CALIBRATION_FACES:])
    faces = [aligned(image, face) for image in images for face in find(image, 1)[:1]]
    inputs = [np.float32(face.transpose(2, 0, 1)[None, ::-1]) for face in faces]
    return nncf.quantize(model, nncf.Dataset(inputs), subset_size=len(inputs))


def quantised_sface():
    name = f"sface-8-bits-{ov.get_version().split('-')[0]}.xml"
    return cached(name, lambda path: ov.save_model(quantise(), path, compress_to_fp16=False))


@cache
def embedder(count, threads):
    return compiled(CORE.read_model(quantised_sface()), count, SIDE, SIDE, threads)


def describe(faces, threads, batch):
    """Unit vectors for aligned faces in RGB, which go through the network `batch` at a time."""
    features = []
    for start in range(0, len(faces), batch):
        some = faces[start : start + batch]
        request, pixels = embedder(len(some), threads)
        pixels[:] = some
        request.infer(share_outputs=True)
        outputs = request.get_output_tensor().data
        features.extend(outputs / np.linalg.norm(outputs, axis=1, keepdims=True))
    return features

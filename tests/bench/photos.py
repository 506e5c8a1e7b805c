"""Identifying one photo at a time. faced is called over HTTP, and its peers in this process."""

import io
from functools import partial

import cv2
import dlib
import face_recognition
import numpy as np
from harness.daemon import MODELS
from PIL import Image

from bench.features import encoded, lfw
from bench.measure import Absent, best_of, each, faster, under
from bench.serving import name_of, serving
from bench.two_networks import TwoNetworks

ENROLLED = 40
LEAST_ACCURACY = 0.8
REDUCED = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}


def scan_scale(file):
    """The shrinking that faced detects at, as in core/face/finder.c."""
    width, height = Image.open(io.BytesIO(file)).size
    return (min(max(width * height / 4, 160 * 160), 768 * 432) / (width * height)) ** 0.5


def decode(file):
    """The photo as small as the JPEG decoder can give it, and the shrinking that is left to do."""
    scale = scan_scale(file)
    reduction = max(factor for factor in REDUCED if factor * scale <= 1)
    return cv2.imdecode(np.frombuffer(file, np.uint8), REDUCED[reduction]), scale * reduction


def shrunken(image, scale):
    return cv2.resize(image, None, fx=scale, fy=scale)


def describe_with_opencv(networks, file):
    image, scale = decode(file)
    return [
        networks.describe(image, face / scale) for face in networks.find(shrunken(image, scale))
    ]


def describe_with_dlib(file):
    """Without upsampling. Its detector needs 80 pixels, so a small photo stays as it is."""
    image, scale = decode(file)
    image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    scale = scale if len(image) > 250 else 1
    boxes = face_recognition.face_locations(shrunken(image, scale), 0)
    return face_recognition.face_encodings(image, [[int(n / scale) for n in box] for box in boxes])


class Peer:
    def __init__(self, describe, files):
        self.describe = describe
        self.gallery = np.array([describe(file)[0] for file in files])

    def names(self, file):
        distances = (np.linalg.norm(self.gallery - face, axis=1) for face in self.describe(file))
        return [name_of(row.argmin()) for row in distances]


def faced_names(collection, file):
    reply = collection.request(
        "POST", "/identify", body=file, headers={"Content-Type": "image/jpeg"}
    )
    return [face["candidates"][0]["identity"] for face in reply.expect(200)["faces"]]


def enrolled(daemon, name, files, **settings):
    collection = daemon.client.collection(name)
    reply = collection.request("PUT", "", {"auto_train": False, **settings})
    if reply.status != 201:
        raise Absent(reply.message)
    collection.enrol_all(((name_of(i), file) for i, file in enumerate(files)), face=0, force=True)
    return partial(faced_names, collection)


def framed(file, width, height):
    """The photo in the middle of a larger picture, with the grain of a camera's sensor."""
    random = np.random.default_rng(1)
    frame = cv2.resize(random.integers(60, 200, (9, 16, 3), np.uint8), (width, height))
    side = height * 3 // 4
    top, left = (height - side) // 2, (width - side) // 2
    photo = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
    frame[top : top + side, left : left + side] = cv2.resize(photo, (side, side))
    return encoded(
        cv2.add(frame, random.integers(0, 14, (height, width, 1), np.uint8).repeat(3, 2)), ".jpg"
    )


def pairs_of_photos(describers):
    """Two photos each of people in whose photos every peer finds exactly one face."""
    pairs = []
    for paths in lfw(2):
        files = [path.read_bytes() for path in paths]
        if all(len(describe(file)) == 1 for file in files for describe in describers):
            pairs.append(files)
        if len(pairs) == ENROLLED:
            break
    return zip(*pairs, strict=True)


def times(effort, probes, ours, peers):
    for names in ours + peers:
        right = sum(name_of(i) in names(probe) for i, probe in enumerate(probes))
        assert right >= LEAST_ACCURACY * len(probes), f"{names} named {right} of {len(probes)}"
    sides = ([each(names, probes) for names in group] for group in (ours, peers))
    return best_of(effort.rounds, *sides)


def identify(effort):
    assert dlib.DLIB_USE_BLAS, "a dlib without BLAS would flatter faced"
    if not (MODELS / "sface.onnx").exists():
        raise Absent("needs `make test-models`")
    pairs = TwoNetworks(MODELS / "sface.onnx"), TwoNetworks()
    describers = describe_with_dlib, *(partial(describe_with_opencv, pair) for pair in pairs)
    gallery, probes = pairs_of_photos(describers)
    peers = [Peer(describe, gallery).names for describe in describers]
    with serving() as daemon:
        default = enrolled(daemon, "default", gallery)
        yield under("Memory with the default networks loaded", daemon.resident_bytes(), 200e6)
        mobile = enrolled(daemon, "mobile", gallery, network="mobilefacenet")
        for what, files, targets in (
            ("a 250x250 photo", probes[: effort.queries], (5, 2)),
            ("a 1080p frame", [framed(file, 1920, 1080) for file in probes[:10]], (2, 2)),
            ("a 12-megapixel JPEG", [framed(file, 4000, 3000) for file in probes[:5]], (1.3, 1.3)),
        ):
            ours = [default, mobile]
            by_default, on_mobile, with_dlib, *opencv = times(effort, files, ours, peers)
            work, same = f"Identify {what}", "OpenCV, same networks"
            yield faster(f"{work}, SFace", by_default, "face_recognition", with_dlib, targets[0])
            yield faster(f"{work}, SFace", by_default, same, opencv[0], targets[1])
            yield faster(
                f"{work}, MobileFaceNet", on_mobile, "face_recognition", with_dlib, targets[0]
            )
            yield faster(f"{work}, MobileFaceNet", on_mobile, same, opencv[1], targets[1])

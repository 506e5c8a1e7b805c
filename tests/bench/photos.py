"""One photo at a time, beside face_recognition and OpenCV, which run in this process."""

from functools import partial

import cv2
import dlib
import face_recognition
from harness.daemon import MODELS

from bench.measure import Absent, faster, under
from bench.scenes import (
    Peer,
    decode,
    enrolled,
    faced_names,
    framed,
    pairs_of_photos,
    shrunken,
    times,
)
from bench.serving import serving
from bench.two_networks import TwoNetworks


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


def identify(effort):
    assert dlib.DLIB_USE_BLAS, "a dlib without BLAS would flatter faced"
    if not (MODELS / "sface.onnx").exists():
        raise Absent("needs `make test-models`")
    pairs = TwoNetworks(MODELS / "sface.onnx"), TwoNetworks()
    describers = describe_with_dlib, *(partial(describe_with_opencv, pair) for pair in pairs)
    gallery, probes = pairs_of_photos(describers)
    peers = [Peer(describe, gallery).names for describe in describers]
    with serving() as daemon:
        default = partial(faced_names, enrolled(daemon, "default", gallery))
        yield under("Memory with the default networks loaded", daemon.resident_bytes(), 200e6)
        mobile = partial(faced_names, enrolled(daemon, "mobile", gallery, network="mobilefacenet"))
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

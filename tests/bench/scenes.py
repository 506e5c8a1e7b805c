"""What the rows of photos share: the pictures, and how faced and a peer name their faces."""

import io

import cv2
import numpy as np
from PIL import Image

from bench.features import encoded, lfw
from bench.measure import Absent, best_of, each
from bench.serving import name_of

ENROLLED = 40
LEAST_ACCURACY = 0.8
REDUCED = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}


def scan_scale(width, height):
    """The shrinking that faced detects at, as in core/face/finder.c."""
    return (min(max(width * height / 4, 160 * 160), 768 * 432) / (width * height)) ** 0.5


def decode(file):
    """The photo as small as the JPEG decoder can give it, and the shrinking that is left to do."""
    scale = scan_scale(*Image.open(io.BytesIO(file)).size)
    reduction = max(factor for factor in REDUCED if factor * scale <= 1)
    return cv2.imdecode(np.frombuffer(file, np.uint8), REDUCED[reduction]), scale * reduction


def shrunken(image, scale):
    return cv2.resize(image, None, fx=scale, fy=scale)


class Peer:
    def __init__(self, describe, files):
        self.describe = describe
        self.gallery = np.array([describe(file)[0] for file in files])

    def names(self, file, **options):
        faces = self.describe(file, **options)
        distances = (np.linalg.norm(self.gallery - face, axis=1) for face in faces)
        return [name_of(row.argmin()) for row in distances]


def faced_names(collection, file):
    reply = collection.request(
        "POST", "/identify", body=file, headers={"Content-Type": "application/octet-stream"}
    )
    return [face["candidates"][0]["identity"] for face in reply.expect(200)["faces"]]


def enrolled(daemon, name, files, **settings):
    collection = daemon.client.collection(name)
    reply = collection.request("PUT", "", {"auto_train": False, **settings})
    if reply.status != 201:
        raise Absent(reply.message)
    collection.enrol_all(((name_of(i), file) for i, file in enumerate(files)), face=0, force=True)
    return collection


def opened(file):
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)


def scene(file, width, height, side=None):
    """The photo in the middle of a larger picture, with the grain of a camera's sensor."""
    random = np.random.default_rng(1)
    frame = cv2.resize(random.integers(60, 200, (9, 16, 3), np.uint8), (width, height))
    side = side or height * 3 // 4
    top, left = (height - side) // 2, (width - side) // 2
    frame[top : top + side, left : left + side] = cv2.resize(opened(file), (side, side))
    return cv2.add(frame, random.integers(0, 14, (height, width, 1), np.uint8).repeat(3, 2))


def framed(file, width, height, side=None):
    return encoded(scene(file, width, height, side), ".jpg")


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


def times(effort, probes, ours, peers, repeats=1):
    for names in ours + peers:
        right = sum(name_of(i) in names(probe) for i, probe in enumerate(probes))
        assert right >= LEAST_ACCURACY * len(probes), f"{names} named {right} of {len(probes)}"
    sides = ([each(names, repeats * probes) for names in group] for group in (ours, peers))
    return best_of(effort.rounds, *sides)

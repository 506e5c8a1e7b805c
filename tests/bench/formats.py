"""A 12-megapixel photo in the formats that are slow to decode.

The peer is the fastest of several Python decoders, followed by OpenVINO. A decoder gives the
pixels, the shrinking that is left to do, and whether red comes first.
"""

import io
from functools import partial

import cv2
import numpy as np
import pillow_heif
import pyvips
from PIL import Image

from bench.beside_openvino import describe, photos
from bench.measure import cached, faster
from bench.scenes import Peer, decode, enrolled, faced_names, scan_scale, scene, times
from bench.serving import serving

WIDTH, HEIGHT = 4032, 3024
SCALE = scan_scale(WIDTH, HEIGHT)


def with_pillow_heif(file):
    pillow_heif.options.DECODE_THREADS = cv2.getNumThreads()
    return np.asarray(pillow_heif.open_heif(file)), SCALE, True


def with_pillow(file):
    image = Image.open(io.BytesIO(file))
    image.draft("RGB", (round(WIDTH * SCALE), round(HEIGHT * SCALE)))
    return np.asarray(image), SCALE * WIDTH / image.width, True


def with_opencv(file):
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR), SCALE, False


def with_libvips(file):
    return pyvips.Image.new_from_buffer(file, "", access="sequential").numpy(), SCALE, True


# The HEIC has a phone's tiles, and about its size of 2 MB.
FORMATS = (
    (
        "tiled HEIC",
        "photo.heic",
        {"quality": 50, "tile_size": 512, "enc_params": {"preset": "fast"}},
        {"pillow-heif": with_pillow_heif},
        2,
    ),
    (
        "PNG",
        "photo.png",
        {},
        {"Pillow": with_pillow, "OpenCV": with_opencv, "libvips": with_libvips},
        1.3,
    ),
    (
        "progressive JPEG",
        "progressive.jpg",
        {"quality": 90, "progressive": True},
        {"Pillow": with_pillow, "OpenCV": decode},
        1.3,
    ),
)


def write(photo, settings, path):
    Image.fromarray(scene(photo, WIDTH, HEIGHT)[:, :, ::-1]).save(path, **settings)


def identify(effort):
    pillow_heif.register_heif_opener()
    pyvips.cache_set_max(0)  # or it would decode each file only once
    gallery, probes = photos()
    known = Peer(describe, gallery)
    with serving() as daemon:
        ours = partial(faced_names, enrolled(daemon, "default", gallery))
        for what, name, settings, decoders, target in FORMATS:
            file = cached(name, partial(write, probes[0], settings)).read_bytes()
            peers = [partial(known.names, decode=decoder) for decoder in decoders.values()]
            by_faced, *by_peers = times(effort, [file], [ours], peers, repeats=3)
            best, decoder = min(zip(by_peers, decoders, strict=True))
            peer = f"{decoder} and OpenVINO"
            yield faster(f"Identify a 12-megapixel {what}", by_faced, peer, best, target)

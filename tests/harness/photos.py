"""Photos of real people, and scenes made of them."""

import functools
import io
import itertools

import pytest
from PIL import Image

from harness import portraits
from harness.client import face_fields
from harness.data import SHARED, need
from harness.drawing import encode

# LFW shows every face at about this box, in a square of this side.
SIDE, FACE = portraits.SIDE, (78, 62, 172, 188)
FACE_HEIGHT = FACE[3] - FACE[1]
HAVE_LFW = (SHARED / "data/lfw").exists()
# The networks that `make test-models` can only copy.
OTHER_NETWORKS = {"dlib": "dlib_face_resnet_v1.onnx", "mobilefacenet": "MobileFaceNet.onnx"}


def need_photos(client, **settings):
    """Skips the test unless the daemon can make such a photo collection."""
    trial = client.collection("photo-trial")
    reply = trial.request("PUT", "", {"input": "photo", **settings})
    if reply.status >= 400 and reply.refusal[1] == "photos_unavailable":
        if file := OTHER_NETWORKS.get(settings.get("network")):
            need(f"models/{file}", "a second network")
        pytest.skip(f"run `make runtime test-models`: {reply.message}")
    trial.request("DELETE").expect(204)


@functools.cache
def people():
    """The photos of each LFW person whom `make calibrate` does not fit on."""
    lfw = need("data/lfw", "more than two people, or several photos of one")
    folders = sorted(path for path in lfw.iterdir() if path.is_dir())
    return {path.name: sorted(path.iterdir()) for n, path in enumerate(folders) if n % 3}


def regulars():
    """The names of those with at least four photos."""
    return [name for name, photos in people().items() if len(photos) >= 4]


def albums(client, count, each):
    """For `count` people of LFW, the files of `each` different photos with no one else in them."""
    need_photos(client)

    def alone(file):
        reply = client.request("POST", "/v1/detect", face_fields(file))
        return len(reply.expect(200)["faces"]) == 1

    found = ([path.read_bytes() for path in people()[name][:each]] for name in regulars())
    return list(itertools.islice((album for album in found if all(map(alone, album))), count))


def albums_or_portraits(client, count, each):
    """As albums(), but without LFW there are two albums, and each repeats a single portrait.

    For tests that need a real face, and whose point holds when the probe is the enrolled photo.
    """
    if HAVE_LFW:
        return albums(client, count, each)
    need_photos(client)
    return [[file] * each for file in portrait_files()]


def portrait_files():
    return [jpeg(portraits.framed(name)) for name in portraits.SOURCES]


def opened(file):
    return Image.open(io.BytesIO(file)).convert("RGB")


def middle(face):
    box = face["box"]
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def face_at(faces, x=SIDE / 2, y=SIDE / 2):
    """The one nearest to a point. LFW's label belongs to the central face."""
    return min(faces, key=lambda face: abs(complex(*middle(face)) - complex(x, y)))


def scene(size, *placed):
    """A wall with portraits on it, each given as (picture, x, y of its middle, face height)."""
    wall = Image.new("RGB", size, (150, 140, 120))
    for picture, x, y, height in placed:
        side = round(SIDE * height / FACE_HEIGHT)
        wall.paste(picture.resize((side, side), Image.BICUBIC), (x - side // 2, y - side // 2))
    return wall


def jpeg(picture, quality=90):
    return encode(picture, "JPEG", quality=quality)

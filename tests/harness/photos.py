"""Photos of real people, and scenes made of them."""

import functools

import pytest
from PIL import Image

from harness.data import need
from harness.drawing import encode

# LFW shows every face at about this box, in a square of this side.
SIDE, FACE = 250, (78, 62, 172, 188)
FACE_HEIGHT = FACE[3] - FACE[1]


def need_photos(client, **settings):
    """Skips the test unless the daemon can make such a photo collection."""
    trial = client.collection("photo-trial")
    reply = trial.request("PUT", "", {"input": "photo", **settings})
    if reply.status >= 400 and reply.refusal[1] == "photos_unavailable":
        pytest.skip(f"run `make runtime test-models`: {reply.message}")
    trial.request("DELETE").expect(204)


@functools.cache
def people():
    """The photos of each LFW person whom `make calibrate` does not fit on."""
    folders = sorted(path for path in need("data/lfw").iterdir() if path.is_dir())
    return {path.name: sorted(path.iterdir()) for n, path in enumerate(folders) if n % 3}


def regulars():
    """The names of those with at least four photos."""
    return [name for name, photos in people().items() if len(photos) >= 4]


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

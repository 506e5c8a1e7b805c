"""The public sets of crops, and random galleries drawn from them."""

import functools
import io
import random

import numpy as np
from PIL import Image

from harness.data import need
from harness.drawing import HEIGHT, WIDTH, encode, smooth_noise


@functools.cache
def face_set(name):
    """Each person's files, without the repeated ones."""
    folders = sorted(path for path in need(f"data/{name}").iterdir() if path.is_dir())
    return {
        folder.name: list(dict.fromkeys(path.read_bytes() for path in sorted(folder.iterdir())))
        for folder in folders
    }


class Draw:
    """`enrolled`, `known` and `strangers` are lists of (name, file), the last two shuffled."""

    def __init__(self, name, people, each, seed):
        chance = random.Random(f"{name} {people} {each} {seed}")
        faces = face_set(name)
        self.people = chance.sample(sorted(faces), people)
        self.enrolled, self.known = [], []
        for person in self.people:
            files = [(person, file) for file in chance.sample(faces[person], len(faces[person]))]
            self.enrolled += files[:each]
            self.known += files[each:]
        others = [person for person in faces if person not in self.people]
        self.strangers = [(person, file) for person in others for file in faces[person]]
        chance.shuffle(self.known)
        chance.shuffle(self.strangers)


def before_backdrop(file, busy, seed):
    """The crop at three quarters of its size, in the middle of a backdrop that `seed` draws."""
    pattern = smooth_noise(np.random.default_rng(seed), 12) * (40 if busy else 0)
    picture = Image.fromarray((128 + pattern).clip(0, 255).astype(np.uint8))
    crop = Image.open(io.BytesIO(file)).resize((WIDTH * 3 // 4, HEIGHT * 3 // 4))
    picture.paste(crop, (WIDTH // 8, HEIGHT // 8))
    return encode(picture, "PPM")


def ranked_first(collection, probes):
    return [collection.nearest(file)["identity"] == name for name, file in probes]


def named_rightly(collection, probes):
    return [collection.identify(file)["identity"] == name for name, file in probes]


def named_at_all(collection, probes):
    return [collection.identify(file)["identity"] is not None for _, file in probes]


def percent(outcomes):
    return 100 * sum(outcomes) / len(outcomes)

"""Galleries of any size, drawn from the covariance of real features."""

from functools import cache

import cv2
import numpy as np

from bench.measure import shared
from bench.two_networks import TwoNetworks


@cache
def orl():
    """People, by their ten images, by rows and columns."""
    people = sorted(shared("data/orl").glob("s*"))
    return np.array(
        [[cv2.imread(str(person / f"{n}.pgm"), 0) for n in range(1, 11)] for person in people]
    )


def more_orl(count):
    """Images and their labels. Past ORL's own, new people are shifted and noisy copies."""
    random = np.random.default_rng(1)
    images = orl()[:, : 5 if count <= 200 else 10]
    each = images.shape[1]
    images = images.reshape(-1, *images.shape[2:])
    copies = [images]
    while len(copies) * len(images) < count:
        moved = np.roll(images[:, :, ::-1], random.integers(-6, 7, 2), axis=(1, 2))
        copies.append(np.uint8(np.clip(moved + random.normal(0, 4, moved.shape), 0, 255)))
    return np.vstack(copies)[:count], np.arange(count, dtype=np.int32) // each


def encoded(image, extension, quality=90):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if extension == ".jpg" else []
    return cv2.imencode(extension, image, options)[1].tobytes()


def lfw(photos_each):
    """The paths of the first photos of everyone who has enough."""
    people = (sorted(person.glob("*.jpg")) for person in sorted(shared("data/lfw").iterdir()))
    return [photos[:photos_each] for photos in people if len(photos) >= photos_each]


def root_of_covariance(deviations, freedom):
    _, values, vectors = np.linalg.svd(deviations, full_matrices=False)
    return np.float32(values[:, None] * vectors / np.sqrt(freedom))


class Population:
    """Normal, with the spread between and within people of features[person, image]."""

    def __init__(self, features, unit_length):
        people, images, self.dimensions = features.shape
        centres = features.mean(axis=1)
        self.mean = np.float32(centres.mean(axis=0))
        self.between = root_of_covariance(centres - self.mean, people - 1)
        deviations = (features - centres[:, None]).reshape(people * images, -1)
        self.within = root_of_covariance(deviations, people * images)
        self.unit_length = unit_length
        self.random = np.random.default_rng(1)

    def normal(self, count, root):
        return self.random.standard_normal((count, len(root)), np.float32) @ root

    def people(self, count):
        return self.mean + self.normal(count, self.between)

    def faces(self, people):
        """A new face of each."""
        faces = people + self.normal(len(people), self.within)
        if self.unit_length:
            faces /= np.linalg.norm(faces, axis=1, keepdims=True)
        return faces

    def gallery(self, count, probes):
        """One face each of `count` people, and probes of both kinds."""
        people = self.people(count)
        enrolled = people[self.random.choice(count, probes)]
        strangers = self.people(probes)
        return self.faces(people), {
            "enrolled": self.faces(enrolled),
            "strangers": self.faces(strangers),
        }


@cache
def network():
    """MobileFaceNet on LFW."""
    networks = TwoNetworks()

    def describe(path):
        image = cv2.imread(str(path))
        return networks.describe(image, networks.find(image)[0])

    return Population(np.array([[describe(path) for path in own] for own in lfw(3)]), True)


def leading_vectors(matrices, count):
    """The leading eigenvectors of the scatter of the matrices' rows."""
    rows = matrices.reshape(-1, matrices.shape[-1])
    return np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :count]


def projected_orl(rows=None):
    images = orl() - orl().mean(axis=(0, 1))
    features = images @ leading_vectors(images, 8)
    if rows:
        features = leading_vectors(features.swapaxes(2, 3), rows).T @ features
    return Population(features.reshape(*features.shape[:2], -1), False)


@cache
def subspace():
    """GLRAM of 16 x 8 on ORL's pixels."""
    return projected_orl(16)


@cache
def wide():
    """2DPCA of 112 x 8 on ORL's pixels."""
    return projected_orl()

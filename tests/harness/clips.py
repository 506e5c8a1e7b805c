"""Clips of people who pass a camera, made from still photos. All of it is seeded."""

import functools
import io
import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from harness.drawing import encode

RATE = 10
# The part of an LFW photo around the head, which leaves out most bystanders, and its face's height.
HEAD, FACE_HEIGHT = (50, 25, 200, 225), 126


@dataclass
class Conditions:
    """The ranges that a clip wanders through. Blur is in pixels of a face 100 high."""

    height: tuple = 90, 140
    blur: tuple = 0, 1.2
    light: tuple = 0.7, 1.15
    noise: int = 4
    quality: int = 80


CLEAR = Conditions()
FAIR = Conditions(height=(60, 120), blur=(0, 1.8), light=(0.6, 1.15))
POOR = Conditions(height=(40, 60), blur=(0.5, 2.5), light=(0.45, 0.8), noise=7, quality=55)


@functools.cache
def outline():
    size = HEAD[2] - HEAD[0], HEAD[3] - HEAD[1]
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).ellipse((4, 4, size[0] - 4, size[1] - 4), 255)
    return mask.filter(ImageFilter.GaussianBlur(2))


def head(photo):
    picture = Image.open(io.BytesIO(photo)).convert("RGB").crop(HEAD)
    picture.putalpha(outline())
    return picture


def wander(random, count, low, high):
    """Values that swing across the range, once in one to four seconds."""
    period, phase = random.uniform(1, 4) * RATE, random.uniform(0, 2 * math.pi)
    swing = np.sin(np.arange(count) * 2 * math.pi / period + phase)
    return (low + high) / 2 + (high - low) / 2 * swing


def walk(photo, count, seed, start, end, conditions=CLEAR):
    """For each frame, the head as it looks then, and its middle on the way between two points."""
    random, picture = np.random.default_rng(seed), head(photo)
    heights = np.linspace(*np.sort(random.uniform(*conditions.height, 2)), count)
    ranges = conditions.blur, conditions.light, (-10, 10), (0.92, 1.05)
    looks = zip(heights, *(wander(random, count, *limits) for limits in ranges), strict=True)
    places = np.linspace(start, end, count) + random.normal(0, 1.5, (count, 2))
    for (height, blur, light, roll, width), place in zip(looks, places, strict=True):
        scale = height / FACE_HEIGHT
        size = round(picture.width * scale * width), round(picture.height * scale)
        seen = picture.resize(size, Image.BILINEAR).rotate(roll, Image.BILINEAR)
        seen = seen.filter(ImageFilter.GaussianBlur(float(blur * height / 100)))
        levels = np.minimum(np.arange(256) * light, 255).astype(int).tolist()
        yield seen.point(3 * levels + list(range(256))), tuple(place)


@functools.cache
def room(size):
    colours = np.random.default_rng(1).integers(50, 170, (9, 16, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.BICUBIC)


@functools.cache
def grain(size, deviation):
    """Around level 128, and larger than a frame, which takes a part of it."""
    noise = np.random.default_rng(2).normal(128, deviation, (size[1] + 64, size[0] + 64))
    return Image.fromarray(noise.round().astype(np.uint8)).convert("RGB")


class Camera:
    def __init__(self, size=(320, 240), conditions=CLEAR, seed=0):
        self.size, self.conditions = size, conditions
        self.random = np.random.default_rng(seed)

    def frame(self, *heads):
        """A JPEG of the room with these steps of walks in it, the last one in front."""
        picture = room(self.size).copy()
        for seen, (x, y) in heads:
            picture.paste(seen, (round(x - seen.width / 2), round(y - seen.height / 2)), seen)
        left, top = self.random.integers(64, size=2).tolist()
        part = left, top, left + self.size[0], top + self.size[1]
        noise = grain(self.size, self.conditions.noise).crop(part)
        picture = ImageChops.add(picture, noise, offset=-128)
        return encode(picture, "JPEG", quality=self.conditions.quality)

    def visit(self, photo, count):
        """The frames of one person who crosses the middle of the room."""
        ends = self.random.uniform((0.3, 0.42), (0.7, 0.58), (2, 2)) * self.size
        seed = self.random.integers(1 << 30)
        return [self.frame(step) for step in walk(photo, count, seed, *ends, self.conditions)]


class Feed:
    """Posts frames under one source, a tenth of a second apart by their `time`."""

    def __init__(self, collection, source, timed=True):
        self.collection, self.source, self.timed = collection, source, timed
        self.now = datetime.now(UTC)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def send(self, frame, **fields):
        self.wait(1 / RATE)
        fields |= {"time": self.now.isoformat()} if self.timed else {}
        kind = {"Content-Type": "application/octet-stream"}
        return self.collection.request(
            "POST", "/identify", body=frame, headers=kind, source=self.source, **fields
        ).expect(200)

    def faces(self, frames, **fields):
        """Every face of every frame."""
        return [face for frame in frames for face in self.send(frame, **fields)["faces"]]

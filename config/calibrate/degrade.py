"""Spoils photos at random, in the ways that door cameras and their visitors do.

Each spoiler takes an RGB picture, the face's five landmarks and a random generator. Sizes are in
units of the distance from the eyes to the mouth, which a turned head keeps.
"""

import io
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Picture: TypeAlias = Image.Image
Floats = NDArray[Any]
Point = tuple[float, float]


class Face:
    """Coordinates on a face: (0, 0) is between the eyes, and (0, 1) is the mouth."""

    def __init__(self, landmarks: Floats) -> None:
        points = landmarks[:, 0] + 1j * landmarks[:, 1]
        self.origin = points[:2].mean()
        self.axis = (points[3:].mean() - self.origin) * -1j
        self.unit = float(abs(self.axis))
        self.eyes = [((eye - self.origin) / self.axis).real for eye in points[:2]]

    def pixels(self, points: Sequence[Point]) -> list[Point]:
        placed = (self.origin + self.axis * complex(*point) for point in points)
        return [(point.real, point.imag) for point in placed]

    def oval(self, x: float, y: float, across: float, down: float, power: float = 1) -> list[Point]:
        """A power under 1 squares its corners."""
        turn = np.exp(1j * np.linspace(0, 2 * np.pi, 32))
        u, v = (np.sign(part) * np.abs(part) ** power for part in (turn.real, turn.imag))
        return self.pixels(list(zip(x + across * u, y + down * v, strict=True)))


def values_of(picture: Picture) -> Floats:
    return np.asarray(picture, np.float32)


def picture_of(values: Floats) -> Picture:
    return Image.fromarray(np.clip(values + 0.5, 0, 255).astype(np.uint8))


def encode(picture: Picture, quality: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return file.getvalue()


def cloth(random: Generator) -> tuple[int, ...]:
    """A colour, as often pale or dark as vivid."""
    grey = random.choice([25, 130, 215]) + random.normal(0, 15)
    tint = random.normal(0, random.choice([8, 45]), 3)
    return tuple(np.clip(grey + tint, 0, 255).astype(int))


def painted(picture: Picture, shapes: list[list[Point]], colour: tuple[int, ...]) -> Picture:
    picture = picture.copy()
    for shape in shapes:
        ImageDraw.Draw(picture, "RGBA").polygon(shape, colour)
    return picture


def blur(picture: Picture, face: Face, random: Generator) -> Picture:
    kind = ImageFilter.GaussianBlur if random.random() < 0.6 else ImageFilter.BoxBlur
    return picture.filter(kind(face.unit * random.uniform(0.03, 0.14)))


def motion(picture: Picture, face: Face, random: Generator) -> Picture:
    path = face.unit * random.uniform(0.12, 0.5) * np.exp(1j * random.normal(0, 0.9))
    values, steps = values_of(picture), path * np.linspace(-0.5, 0.5, 9)
    shifted = (np.roll(values, (round(step.imag), round(step.real)), (0, 1)) for step in steps)
    return picture_of(sum(shifted, np.zeros_like(values)) / len(steps))


def resolution(picture: Picture, face: Face, random: Generator) -> Picture:
    scale = min(random.uniform(5, 17) / face.unit, 1)
    small = picture.resize([max(round(side * scale), 1) for side in picture.size], Image.BOX)
    return small.resize(picture.size, random.choice([Image.NEAREST, Image.BILINEAR, Image.BICUBIC]))


def compression(picture: Picture, face: Face, random: Generator) -> Picture:
    scale = min(random.uniform(20, 60) / face.unit, 1)
    small = picture.resize([max(round(side * scale), 1) for side in picture.size], Image.BOX)
    spoilt = Image.open(io.BytesIO(encode(small, int(random.integers(4, 25)))))
    return spoilt.resize(picture.size, Image.BILINEAR)


def noise(picture: Picture, face: Face, random: Generator) -> Picture:
    shape = picture.height, picture.width, random.choice([1, 3])
    grain = random.standard_normal(shape, np.float32) * random.uniform(8, 40)
    return picture_of(values_of(picture) + grain)


def dark(picture: Picture, face: Face, random: Generator) -> Picture:
    values = 255 * (values_of(picture) / 255) ** random.uniform(1, 1.8) * random.uniform(0.1, 0.45)
    grain = random.standard_normal(values.shape, np.float32) * random.uniform(0, 7)
    return picture_of(values + grain)


def bright(picture: Picture, face: Face, random: Generator) -> Picture:
    return picture_of(values_of(picture) * random.uniform(1.6, 3.5))


def haze(picture: Picture, face: Face, random: Generator) -> Picture:
    return Image.blend(
        picture, Image.new("RGB", picture.size, cloth(random)), random.uniform(0.45, 0.85)
    )


def colour(picture: Picture, face: Face, random: Generator) -> Picture:
    """Coloured light, or a night camera's grey."""
    values = values_of(picture)
    if random.random() < 0.4:
        return picture_of(values * random.uniform(0.25, 1.4, 3).astype(np.float32))
    grey = values @ random.dirichlet([2, 0.7, 0.3]).astype(np.float32)
    return picture_of(255 * (grey / 255) ** random.uniform(0.5, 1.2)).convert("RGB")


def shadow(picture: Picture, face: Face, random: Generator) -> Picture:
    """Harsh light from one side."""
    y, x = np.ogrid[: picture.height, : picture.width]
    ((left, top),) = face.pixels([(random.normal(0, 0.3), random.normal(0.4, 0.3))])
    angle, softness = random.uniform(0, 2 * np.pi), face.unit * random.uniform(0.05, 0.7)
    lit = 0.5 + np.tanh(((x - left) * np.cos(angle) + (y - top) * np.sin(angle)) / softness) / 2
    gain = random.uniform(0.05, 0.35) + lit * random.uniform(0.7, 1.6)
    return picture_of(values_of(picture) * gain[..., None].astype(np.float32))


def stripes(picture: Picture, face: Face, random: Generator) -> Picture:
    """Interlacing, or a flickering lamp."""
    values = values_of(picture)
    if random.random() < 0.5:
        values[::2] = np.roll(values[::2], round(face.unit * random.uniform(0.08, 0.3)), 1)
        return picture_of(values)
    waves = np.sin(np.arange(picture.height) / (face.unit * random.uniform(0.02, 0.25)))
    return picture_of(values * (1 + random.uniform(0.15, 0.5) * waves)[:, None, None])


def mask(picture: Picture, face: Face, random: Generator) -> Picture:
    """A mask or a scarf."""
    top, width = random.uniform(0.15, 0.7), random.uniform(0.85, 1.15)
    down = random.uniform(0.65, 0.9)
    shape = face.oval(0, top + down, width, down, random.uniform(0.4, 1))
    picture, tone = painted(picture, [shape], cloth(random)), int(random.integers(0, 70))
    folds = top + random.uniform(0.3, 1.1, random.integers(0, 4))
    return painted(picture, [face.oval(0, y, 0.75, 0.02) for y in folds], (0, 0, 0, tone))


def glasses(picture: Picture, face: Face, random: Generator) -> Picture:
    """Dark, tinted or reflecting lenses in a frame."""
    across, down, power = random.uniform((0.33, 0.2, 0.5), (0.48, 0.38, 1))
    lenses = [face.oval(x, 0.03, across, down, power) for x in face.eyes]
    tint = cloth(random) if random.random() < 0.3 else (int(random.integers(0, 40)),) * 3
    picture = painted(picture, lenses, (*tint, min(int(random.integers(60, 400)), 255)))
    bar = face.pixels([(face.eyes[0] - 0.55, -0.12), (face.eyes[1] + 0.55, -0.12)])
    for line in [*lenses, bar][: random.integers(2, 4)]:
        ImageDraw.Draw(picture).line(line, (20, 20, 20), max(round(face.unit * 0.06), 1))
    return picture


def hat(picture: Picture, face: Face, random: Generator) -> Picture:
    """A cap or a hood."""
    brim = random.uniform(-0.4, 0.05)
    shapes = [face.oval(0, brim - 0.8, random.uniform(1.1, 1.5), 0.8, 0.6)]
    if random.random() < 0.4:
        shapes += [face.oval(side * random.uniform(1.15, 1.4), 0.5, 0.5, 1.5) for side in (-1, 1)]
    return painted(picture, shapes, cloth(random))


def obstacle(picture: Picture, face: Face, random: Generator) -> Picture:
    """A hand, a phone or a parcel."""
    x, y, across, down, power = random.uniform(
        (-0.9, -0.2, 0.25, 0.25, 0.2), (0.9, 1.4, 0.7, 0.8, 1)
    )
    skin = tuple((np.array([225, 175, 150]) * random.uniform(0.4, 1.05)).astype(int))
    shade = skin if random.random() < 0.4 else cloth(random)
    return painted(picture, [face.oval(x, y, across, down, power)], shade)


def border(picture: Picture, face: Face, random: Generator) -> Picture:
    """The edge of the frame cuts the face. What lies beyond it is black to the network."""
    gap = random.uniform(0, 0.55)
    x, y = [(-9 - gap, 0), (9 + gap, 0), (0, -9.1 - gap), (0, 9.7 + gap)][random.integers(4)]
    return painted(picture, [face.oval(x, y, 9, 9, 0.01)], (0, 0, 0))


def lens(picture: Picture, face: Face, random: Generator) -> Picture:
    """A wrong aspect ratio, or the slant at the edge of a wide lens."""
    stretch, slant = np.exp(random.uniform(-0.4, 0.4)), random.uniform(-0.3, 0.3)
    shift = face.origin.real * (1 - stretch) - slant * face.origin.imag
    return picture.transform(
        picture.size, Image.AFFINE, (stretch, slant, shift, 0, 1, 0), Image.BILINEAR
    )


Spoiler = Callable[[Picture, Face, Generator], Picture]
# In the order in which light meets them.
SPOILERS: list[Spoiler] = [
    mask, glasses, hat, obstacle, shadow, haze, motion, blur,
    colour, bright, dark, noise, stripes, resolution, compression, border, lens,
]  # fmt: skip


def degrade(picture: Picture, landmarks: Floats, random: Generator) -> tuple[bytes, list[str]]:
    """A JPEG file of the picture after one to three spoilers, and their names."""
    count = random.choice([1, 2, 3], p=[0.65, 0.27, 0.08])
    chosen = [SPOILERS[n] for n in sorted(random.choice(len(SPOILERS), count, replace=False))]
    for spoiler in chosen:
        picture = spoiler(picture, Face(landmarks), random)
    return encode(picture, 92), [spoiler.__name__ for spoiler in chosen]

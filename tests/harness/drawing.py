"""Drawn faces of no one, so that the tests and the demo need no data."""

import functools
import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 92, 112
OVERSAMPLING = 3


def encode(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def person_name(person):
    return f"person-{person:02}"


def smooth_noise(random, cells):
    coarse = Image.fromarray(random.normal(size=(cells, cells)).astype(np.float32))
    return np.asarray(coarse.resize((WIDTH, HEIGHT), Image.BICUBIC))


def outline(looks, moment):
    """The head and its features: `looks` draws what is the person's, `moment` what passes."""
    canvas = Image.new("L", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), 50)
    pen = ImageDraw.Draw(canvas)
    centre = np.array([WIDTH / 2, HEIGHT / 2]) + moment.normal(0, 0.7, 2)

    def oval(x, y, half_width, half_height, grey):
        middle, half = centre + (x, y), np.array([half_width, half_height])
        corners = np.concatenate([middle - half, middle + half]) * OVERSAMPLING
        pen.ellipse(corners.tolist(), fill=int(grey))

    pick = looks.uniform
    width, skin = pick(29, 41), pick(140, 205)
    oval(0, pick(-18, -8), width + pick(1, 6), pick(34, 44), pick(10, 110))
    oval(pick(-2, 2), pick(3, 9), width, pick(38, 48), skin)
    eye_x, eye_y, eye_size = pick(11, 19), pick(-12, -2), pick(4.5, 8)
    brow_y, brow_width, brow_height = eye_y - pick(6, 11), pick(5, 10), pick(0.8, 2.6)
    for x in (-eye_x, eye_x):
        oval(x, eye_y, eye_size, eye_size * moment.uniform(0.45, 0.55), 235)
        oval(x + moment.normal(0, 0.4), eye_y, 2.4, 2.4, 25)
        oval(x, brow_y, brow_width, brow_height, 45)
    oval(0, pick(7, 15), pick(3, 8), pick(5, 10), skin - 45)
    oval(0, pick(27, 36), pick(8, 17), pick(2, 4.5) * moment.uniform(0.85, 1.2), 75)
    return canvas.resize((WIDTH, HEIGHT), Image.BOX).filter(ImageFilter.GaussianBlur(0.6))


def draw(person, shot=0):
    """A grey 92 x 112 picture. Each shot of a person differs in light, place and expression."""
    looks, moment = np.random.default_rng([1, person]), np.random.default_rng([2, person, shot])
    grey = np.asarray(outline(looks, moment), np.float32)
    grey = grey * (1 + 0.1 * smooth_noise(looks, 10))
    light = moment.uniform(0.9, 1.1) + np.linspace(-1, 1, WIDTH) * moment.uniform(-0.08, 0.08)
    grey = grey * light + moment.normal(0, 1.5, grey.shape)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


@functools.cache
def face(person, shot=0):
    """That picture as a PNG file."""
    return encode(draw(person, shot))


def gallery(people, shots):
    """(name, file) for the first shots of the first people."""
    return [(person_name(p), face(p, shot)) for p in range(people) for shot in range(shots)]

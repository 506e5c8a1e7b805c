"""Galleries and probes of poor photos, of children and of wrong labels, through the API."""

import contextlib
import functools
import io
import itertools
import random
import runpy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from PIL import Image, ImageOps

from harness.client import face_fields
from harness.data import need
from harness.photos import face_at, jpeg, middle, people, regulars

ENROLLED_PHOTOS = 3
numbers = itertools.count()


@dataclass(frozen=True)
class Photo:
    name: str
    file: bytes
    centre: tuple  # of the face that the name belongs to


def in_parallel(work, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))


@functools.cache
def conditions():
    return runpy.run_path(need("tools/conditions.py"))


def degraded(client, condition, paths):
    """LFW's photos under one of the conditions, which "clean" is too."""

    def one(path):
        landmarks = None
        if condition in ("mask", "sunglasses", "half"):
            reply = client.request("POST", "/v1/detect", face_fields(path.read_bytes()))
            faces = reply.expect(200)["faces"]
            landmarks = face_at(faces)["landmarks"] if faces else None
        degrade = conditions()["degrade"]
        return Photo(path.parent.name, *degrade(condition, path, path.name, landmarks))

    return in_parallel(one, paths)


def lfw_cast(size):
    """The photos to enrol of so many people, their other photos, and those of strangers."""
    names = [*regulars(), *(name for name in people() if name not in set(regulars()))]
    enrolled = [path for name in names[:size] for path in people()[name][:ENROLLED_PHOTOS]]
    known = [path for name in names[:size] for path in people()[name][ENROLLED_PHOTOS:]]
    return enrolled, known, [people()[name][0] for name in names[size:]]


def a_tenth_of(poor, good, seed):
    draw = random.Random(seed)
    return [a if draw.random() < 0.1 else b for a, b in zip(poor, good, strict=True)]


def mirrored(photo):
    picture = ImageOps.mirror(Image.open(io.BytesIO(photo.file)))
    return Photo(photo.name, jpeg(picture), (picture.width - photo.centre[0], photo.centre[1]))


def enrol(collection, photos, **fields):
    """Gives each photo's error code, or None."""
    items = [{"identity": p.name, **face_fields(p.file), "face": "central"} for p in photos]
    reply = collection.request("POST", "/faces/batch", {"faces": items, **fields}).expect(200)
    return [result.get("error", {}).get("code") for result in reply["results"]]


@contextlib.contextmanager
def gallery_of(client, photos, **fields):
    """A collection with default settings, and those of the photos that it accepts."""
    collection = client.create(f"hard-{next(numbers)}")
    try:
        enrol(collection, photos, **fields)
        yield collection
    finally:
        collection.request("DELETE").expect(204)


def name_of(collection, photo):
    """What the face at the photo's centre is called. Bystanders do not count."""
    faces = collection.identify_all(photo.file)
    face = face_at(faces, *photo.centre) if faces else None
    if not face or abs(complex(*middle(face)) - complex(*photo.centre)) > face["box"]["height"] / 2:
        return None
    return face["identity"]


def strangers_named(collection, strangers):
    return sum(map(bool, in_parallel(functools.partial(name_of, collection), strangers)))


def known_named(collection, known):
    return sum(in_parallel(lambda photo: name_of(collection, photo) == photo.name, known))


def strangers_named_by_few(client, photos, size, strangers, galleries, **fields):
    """Shares the strangers out among galleries of `size` people each."""
    names, named = list(dict.fromkeys(photo.name for photo in photos)), 0
    for n in range(galleries):
        chosen = names[n * size : (n + 1) * size]
        with gallery_of(client, [p for p in photos if p.name in chosen], **fields) as few:
            named += strangers_named(few, strangers[n::galleries])
    return named


def refused(collection, name, photo):
    """Tries an enrolment, and takes it back."""
    fields = {"identity": name, **face_fields(photo.file), "face": "central"}
    reply = collection.request("POST", "/faces", fields)
    if reply.status == 201:
        collection.request("DELETE", f"/faces/{reply.json['id']}").expect(204)
    return reply.status in (409, 422)


def utk_group(path):
    age, sex, race = map(int, path.name.split("_")[:3])
    if age < 18:
        return "infants" if age <= 3 else "children" if age <= 12 else "teenagers"
    return f"{['White', 'Black', 'Asian', 'Indian', 'other'][race]} {['men', 'women'][sex]}"


def utk_photo(path):
    return Photo(path.name, path.read_bytes(), (100, 100))

"""Grouping faces by person, beside dlib's Chinese Whispers on FAISS's nearest neighbours.

Both get the same features, of LFW's people whom the network's statistics were not fitted to.
"""

import ctypes
from collections import Counter
from ctypes import c_char_p, c_int, c_size_t, c_void_p

import dlib
import faiss
import numpy as np
from harness.daemon import BINARY, MODELS

from bench.features import Population
from bench.measure import CORES, Absent, faster, row, seconds, shared, verdict

LIBRARY = ctypes.CDLL(BINARY.parent / "bench/libcluster.so")
LIBRARY.start.restype = LIBRARY.group.restype = ctypes.c_bool
LIBRARY.describe.restype = c_size_t
LIBRARY.describe.argtypes = [c_char_p, c_size_t, c_void_p, c_size_t]
LIBRARY.group.argtypes = [c_void_p, c_size_t, c_int, c_void_p]
FACE = np.dtype([("features", "f4", 128), ("recognisability", "f4"), ("middle", "i4", 2)])
PEER, NEIGHBOURS = "FAISS and dlib's Chinese Whispers", 8
PHOTOS, DRAWS, MANY = 1500, 10, 100_000
BYSTANDER = -1


def describe(path):
    """A photo's faces. The central one, to which its label belongs, comes first."""
    file, faces = path.read_bytes(), np.zeros(16, FACE)
    faces = faces[: LIBRARY.describe(file, len(file), faces.ctypes, len(faces))]
    faces["features"] /= np.linalg.norm(faces["features"], axis=1, keepdims=True)
    return faces[np.argsort(np.linalg.norm(faces["middle"] - 125, axis=1))]


def ours(faces):
    groups = np.empty(len(faces), np.uintp)
    if not LIBRARY.group(faces.ctypes, len(faces), CORES, groups.ctypes):
        raise MemoryError
    return groups


def theirs(faces, cosine):
    """Each face counts among its own neighbours, which lets dlib know of those without others."""
    features = np.ascontiguousarray(faces["features"])
    cosines, nearest = faiss.knn(features, features, 1 + NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    rows, columns = np.nonzero(cosines > cosine)
    edges = zip(rows.tolist(), nearest[rows, columns].tolist(), strict=True)
    return np.array(dlib.chinese_whispers(list(edges)))


def pairs(items):
    return sum(count * (count - 1) // 2 for count in Counter(items).values())


def precision_and_recall(labels, groups):
    labels, groups = labels[labels != BYSTANDER], groups[labels != BYSTANDER]
    right = pairs(zip(labels, groups, strict=True))
    return right / pairs(groups), right / pairs(labels)


def draw(people, random):
    """Everyone with several photos, and as many of the others as make up the number."""
    several = [photos for photos in people if len(photos) > 1]
    once = [photos for photos in people if len(photos) == 1]
    others = random.permutation(len(once))[: PHOTOS - sum(map(len, several))]
    chosen = several + [once[n] for n in others]
    faces = np.concatenate([faces for photos in chosen for faces in photos])
    labels = [
        BYSTANDER if place else person
        for person, photos in enumerate(chosen)
        for faces in photos
        for place in range(len(faces))
    ]
    order = random.permutation(len(faces))
    return faces[order], np.array(labels)[order]


def crowd(people, random):
    """Made-up faces that spread as LFW's do: a quarter of people seen once, the rest five each."""
    real = [[faces["features"][0] for faces in own[:4]] for own in people if len(own) >= 4]
    population = Population(np.array(real), unit_length=True)
    labels = np.arange(MANY)
    labels[MANY // 4 :] -= labels[MANY // 4 :] % 5
    labels = random.permutation(labels)
    faces = np.zeros(MANY, FACE)
    faces["features"] = population.faces(population.people(MANY)[labels])
    return faces


def scores(draws, method):
    return np.array([precision_and_recall(labels, method(faces)) for faces, labels in draws])


def show(figures):
    return "{:.4f} / {:.4f} (worst {:.4f} / {:.4f})".format(*figures.mean(0), *figures.min(0))


def group_faces(effort):
    if not LIBRARY.start(bytes(MODELS)):
        raise Absent("needs `make test-models`")
    faiss.omp_set_num_threads(CORES)
    folders = [path for n, path in enumerate(sorted(shared("data/lfw").iterdir())) if n % 3]
    people = [[describe(path) for path in sorted(folder.iterdir())] for folder in folders]
    random = np.random.default_rng(1)
    draws = [draw(people, random) for _ in range(DRAWS)]
    own = scores(draws, ours)
    # The peer gets the threshold that is best on these very photos.
    tried = {
        cosine: scores(draws, lambda faces, cosine=cosine: theirs(faces, cosine))
        for cosine in np.arange(0.36, 0.51, 0.02)
    }
    best = max(tried, key=lambda cosine: tried[cosine].prod(axis=1).mean())
    yield row(
        f"Group {PHOTOS:,} photos by person, pairwise precision / recall of {DRAWS} draws",
        show(own),
        f"{PEER}: {show(tried[best])}",
        "",
        verdict("0.99 / 0.97", all(own.min(0) >= (0.99, 0.97))),
    )
    faces = crowd(people, random)[: effort.faces // 10]
    work = f"Group {len(faces):,} faces by person, {CORES} cores"
    yield faster(work, seconds(ours, faces), PEER, seconds(theirs, faces, best), 2)

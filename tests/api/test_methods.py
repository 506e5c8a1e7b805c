"""Every method through the API: known results, options and degenerate galleries."""

import json
import math

import numpy as np
import pytest
from harness.data import need
from harness.drawing import face, gallery, person_name

UNSUPERVISED = ["pca", "2dpca", "glram", "glram-noniterative", "ica", "lica"]
DISCRIMINANT = ["lda", "2dlda", "2dlda-iterative", "2dlda-selective", "2dlda-parallel"]
PIXELS = {"descriptor": "pixels", "auto_train": False}


def orl_files(shots):
    folder = need("data/orl")
    names = [f"s{person}/{shot}.pgm" for person in range(1, 41) for shot in shots]
    return {name: (folder / name).read_bytes() for name in names}


def person_of(file_name):
    return file_name.split("/")[0]


def assert_matches(reference, nearest, ids):
    method = reference["train"]["method"]
    correct = sum(found["identity"] == person_of(name) for name, found in nearest.items())
    assert abs(correct - reference["correct_of_200"]) <= 1, method
    for expected in reference["probes"]:
        found = nearest[expected["probe"]]
        assert found["face"] == ids[expected["nearest"]], method
        assert math.isclose(found["distance"], expected["distance"], rel_tol=1e-3), method


@pytest.mark.heavy
def test_the_nine_reference_results_hold_and_survive_a_kill(start):
    references = json.loads(need("data/orl-reference.json").read_text())
    enrolled, probes = orl_files(range(1, 6)), orl_files(range(6, 11))
    assert len(references) == 9
    daemon, before = start(), {}

    def observe(name):
        collection = daemon.client.collection(name)
        nearest = {probe: collection.nearest(file) for probe, file in probes.items()}
        return collection.model()["model"], nearest

    for reference in references:
        name = reference["train"]["method"]
        collection = daemon.client.create(name, input="crop", **PIXELS)
        ids = collection.enrol_all((person_of(path), file) for path, file in enrolled.items())
        collection.train(**reference["train"])
        before[name] = observe(name)
        assert_matches(reference, before[name][1], dict(zip(enrolled, ids, strict=True)))
    daemon.kill()
    daemon.start()
    assert {name: observe(name) for name in before} == before


def count_recognised(collection, people):
    nearest = [collection.nearest(face(person, 9))["identity"] for person in range(people)]
    return sum(name == person_name(person) for person, name in enumerate(nearest))


@pytest.mark.parametrize("descriptor", ["pixels", "gradients"])
def test_every_method_trains_with_its_defaults(create, descriptor):
    collection = create(descriptor=descriptor, auto_train=False)
    collection.enrol_all(gallery(12, 4))
    for method in UNSUPERVISED + DISCRIMINANT:
        assert collection.train(method=method)["method"] == method
        assert count_recognised(collection, 12) >= 10, method


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"method": "ica", "dims": 12, "iterations": 50}, [12, 1]),
        ({"method": "lica", "dims": 20}, [20, 1]),
        ({"method": "lica", "dims": 20, "pca": True}, [20, 1]),
        ({"method": "lica", "dims": 20, "unmixing": "fcls"}, [20, 1]),
        ({"method": "lica", "alpha": 0.01}, [32, 1]),
        ({"method": "lda", "dims": 7, "pca_dims": 12, "ridge": 0.5}, [7, 1]),
        ({"method": "2dpca", "dims": 3, "whiten": True}, [112, 3]),
        ({"method": "2dlda-parallel", "dims": [9, 7], "whiten": True}, [9, 7]),
    ],
)
def test_options_reach_the_trainer(create, options, shape):
    collection = create(**PIXELS)
    collection.enrol_all(gallery(8, 4))
    model = collection.train(**options)
    assert model["shape"] == shape
    assert (model | model["options"]).items() >= options.items()
    assert count_recognised(collection, 8) >= 7


def test_constrained_unmixing_survives_a_kill(start):
    daemon = start()
    collection = daemon.client.create("unmixed", input="crop", **PIXELS)
    collection.enrol_all(gallery(6, 3))
    collection.train(method="lica", dims=8, unmixing="fcls")
    before = collection.identify(face(2, 9), top_k=6)
    # No two points of a simplex lie further apart than its corners.
    assert all(found["distance"] <= math.sqrt(2) + 1e-5 for found in before["candidates"])
    daemon.kill()
    assert daemon.start().client.collection("unmixed").identify(face(2, 9), top_k=6) == before


def test_ica_gives_the_distances_of_whitened_pca(create):
    matrices = np.random.default_rng(1).normal(size=(41, 6, 1)) * np.arange(1, 7)[:, None]
    probe, enrolled = matrices[0], matrices[1:]
    collection = create(input="matrix", size=[6, 1], auto_train=False)
    collection.enrol_all((person_name(i % 10), matrix) for i, matrix in enumerate(enrolled))
    collection.train(method="ica", dims=6)
    gaps = (enrolled - probe)[..., 0]
    precision = np.linalg.inv(np.cov(enrolled[..., 0].T, bias=True))
    expected = np.sqrt(np.einsum("ij,jk,ik->i", gaps, precision, gaps).min())
    assert math.isclose(collection.nearest(probe)["distance"], expected, rel_tol=1e-4)


def refusal(collection, **options):
    """Training fails, and the model that was there goes on serving."""
    before = collection.model()["model"]
    reply = collection.request("POST", "/train", options, wait="true")
    assert collection.model()["model"] == before
    return reply.refusal


@pytest.mark.parametrize(
    ("faces", "unsupervised", "discriminant"),
    [
        (lambda: gallery(1, 1), "too_few_faces", "too_few_faces"),
        (lambda: gallery(1, 4), None, "too_few_people"),
        (lambda: gallery(4, 1), None, "too_few_faces"),
        (lambda: [(person_name(p), face(0)) for p in range(4)], "too_few_faces", "too_few_faces"),
        (lambda: gallery(2, 2), None, None),
    ],
    ids=["one face", "one person", "one face each", "one face for all", "two by two"],
)
def test_degenerate_galleries_train_or_name_the_cause(create, faces, unsupervised, discriminant):
    collection = create(**PIXELS)
    collection.enrol_all(faces())
    for method in UNSUPERVISED + DISCRIMINANT:
        if code := (discriminant if method in DISCRIMINANT else unsupervised):
            assert refusal(collection, method=method) == (422, code), method
        else:
            collection.train(method=method)
        assert math.isfinite(collection.nearest(face(0, 9))["distance"]), method


def test_dims_beyond_the_gallery_or_the_shape_are_refused(create):
    collection = create(**PIXELS)
    collection.enrol_all(gallery(4, 2))
    for method, dims in [("pca", 8), ("ica", 8), ("lda", 4), ("lica", 9)]:
        assert refusal(collection, method=method, dims=dims) == (422, "too_many_dims"), method
    for method, dims in [("2dpca", 93), ("glram", [113, 8]), ("glram", 8), ("pca", [4, 4])]:
        assert refusal(collection, method=method, dims=dims) == (400, "invalid_options"), method
    assert refusal(collection, method="2dpca", dims=92, whiten=True) == (400, "invalid_options")
    assert refusal(collection, method="svm") == (400, "unknown_method")

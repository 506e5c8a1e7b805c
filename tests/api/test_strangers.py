"""Strangers stay unknown, whatever state a collection is in. `make accuracy` prints the figures."""

import statistics

import numpy as np
import pytest
from harness import photos
from harness.daemon import LONG
from harness.drawing import face, gallery, person_name
from harness.face_sets import Draw, named_at_all, named_rightly, percent

MOST_STRANGERS = 2
DRAWS, PROBES = (40, 150) if LONG else (8, 60)
FEWER_DRAWS = 20 if LONG else 4

SIZES = {"orl": (1, 2, 5, 10, 30), "yaleb": (1, 2, 5, 10), "yale": (5, 10)}
GALLERIES = [(name, people, each) for name in SIZES for people in SIZES[name] for each in (1, 5)]
LEAST_NAMED = {("orl", 1, 5): 60, ("orl", 2, 5): 60, ("orl", 5, 5): 60, ("orl", 30, 5): 85}


class Tally:
    """What one state of a collection answered, over all the draws."""

    def __init__(self):
        self.strangers, self.known = [], []

    def ask(self, collection, strangers, known):
        self.strangers += named_at_all(collection, strangers[:PROBES])
        self.known += named_rightly(collection, known[:PROBES])

    def check(self, label, least_named=0):
        strangers, known = percent(self.strangers), percent(self.known)
        print(f"\n{label}: {strangers:.2f}% of strangers and {known:.1f}% of known faces named")
        assert strangers <= MOST_STRANGERS, label
        assert known >= least_named, label


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "people", "each"), GALLERIES)
def test_the_defaults_at_every_size(create, name, people, each):
    untrained, trained = Tally(), Tally()
    trains = people >= 8  # with fewer, training changes nothing
    least = LEAST_NAMED.get((name, people, each), 0)
    # A few known people say little, so their figure needs more draws.
    for seed in range(max(DRAWS, 24) if least and not trains else DRAWS):
        draw = Draw(name, people, each, seed)
        collection = create(auto_train=False)
        collection.enrol_all(draw.enrolled)
        untrained.ask(collection, draw.strangers, draw.known)
        if trains:
            collection.train()
            trained.ask(collection, draw.strangers, draw.known)
    untrained.check(f"{name}, {people} x {each}, model 0", 0 if trains else least)
    if trains:
        trained.check(f"{name}, {people} x {each}, trained", least)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("descriptor", "options"),
    [
        ("gradients", {}),
        ("pixels", {}),
        ("pixels", {"method": "pca", "dims": 40}),
        ("pixels", {"method": "lda"}),
        ("pixels", {"method": "2dlda", "dims": 8}),
    ],
    ids=lambda value: value if isinstance(value, str) else value.get("method", "default"),
)
def test_a_model_outlives_the_people_it_learned_from(create, descriptor, options):
    tallies = {"trained on 20": Tally(), "10 more enrolled": Tally(), "the 20 deleted": Tally()}
    for seed in range(FEWER_DRAWS):
        draw = Draw("orl", 30, 5, seed)
        first = draw.people[:20]
        early = [probe for probe in draw.known if probe[0] in first]
        late = [probe for probe in draw.known if probe[0] not in first]
        collection = create(descriptor=descriptor, auto_train=False)
        collection.enrol_all(draw.enrolled[:100])
        collection.train(**options)
        tallies["trained on 20"].ask(collection, draw.strangers, early)
        collection.enrol_all(draw.enrolled[100:])
        tallies["10 more enrolled"].ask(collection, draw.strangers, draw.known)
        for person in first:
            collection.person("DELETE", person).expect(204)
        tallies["the 20 deleted"].ask(collection, draw.strangers, late)
    for state, tally in tallies.items():
        least = 60 if descriptor == "gradients" else 1
        tally.check(f"{descriptor} {options.get('method', 'default')}, {state}", least)


@pytest.mark.heavy
@pytest.mark.parametrize(("people", "least"), [(5, 55), (30, 80)])
def test_second_names_and_repeated_images_cost_little(create, people, least):
    tally = Tally()
    for seed in range(FEWER_DRAWS):
        draw = Draw("orl", people, 5, seed)
        twice, copied = draw.people[:2]
        collection = create(auto_train=False)
        collection.enrol_all(draw.enrolled)
        collection.enrol_all(("again", file) for name, file in draw.known if name == twice)
        collection.enrol_all(("copy", file) for name, file in draw.enrolled if name == copied)
        collection.train()
        others = [probe for probe in draw.known if probe[0] not in (twice, copied)]
        tally.ask(collection, draw.strangers, others)
    tally.check(f"orl, {people} x 5, two of them under two names", least)


@pytest.mark.heavy
def test_scores_and_verification_tell_people_apart(create):
    known, strangers, accepted, impostors = [], [], [], []
    for seed in range(FEWER_DRAWS):
        draw = Draw("orl", 30, 5, seed)
        collection = create(auto_train=False)
        collection.enrol_all(draw.enrolled)
        collection.train()
        for (name, own), (_, other) in zip(draw.known, draw.strangers, strict=False):
            known.append(collection.nearest(own)["score"])
            strangers.append(collection.nearest(other)["score"])
            accepted.append(collection.verify(name, own)["match"])
            impostors.append(collection.verify(name, other)["match"])
    known, strangers = statistics.median(known), statistics.median(strangers)
    print(f"\nmedian score {known:.3f} for known faces and {strangers:.3f} for strangers")
    print(f"verify accepts {percent(accepted):.1f}%, and {percent(impostors):.2f}% of impostors")
    assert known > 0.95 and strangers < 0.1
    assert percent(accepted) >= 90 and percent(impostors) <= MOST_STRANGERS


@pytest.mark.heavy
@pytest.mark.parametrize("descriptor", ["gradients", "pixels"])
def test_weak_descriptors_of_photos_err_toward_unknown(client, create, descriptor):
    photos.need_photos(client, descriptor=descriptor)
    names, people = photos.regulars(), photos.people()
    collection = create(input="photo", descriptor=descriptor, auto_train=False)
    for first, end in (0, 2), (2, 20):
        faces = [
            (name, path.read_bytes()) for name in names[first:end] for path in people[name][:3]
        ]
        collection.enrol_all(faces, face="central")
        collection.train()
        assert photos.face_at(collection.identify_all(faces[0][1]))["identity"] == faces[0][0]
        for name in names[20 : 20 + PROBES]:
            verdicts = collection.identify_all(people[name][0].read_bytes())
            assert all(verdict["identity"] is None for verdict in verdicts)


def test_one_person_is_named_under_the_prior_and_another_is_not(create):
    collection = create()
    collection.enrol_all(gallery(1, 3))
    calibration = collection.model()["calibration"]
    assert calibration["status"] == "prior" and "too few people" in calibration["reason"]
    assert collection.identify(face(0, 3))["identity"] == person_name(0)
    assert collection.identify(face(1, 0))["identity"] is None


def test_a_method_on_three_people_names_no_one_and_says_why(create):
    collection = create(descriptor="pixels", auto_train=False)
    collection.enrol_all(gallery(3, 4))
    calibration = collection.train(method="lda")["calibration"]
    assert calibration["status"] == "none" and "at least 8 people" in calibration["reason"]
    verdict = collection.identify(face(1, 4))
    assert verdict["identity"] is None and verdict["candidates"][0]["identity"] == person_name(1)


def test_matrices_are_named_once_there_are_enough_people(create):
    random = np.random.default_rng(1)
    people = random.normal(size=(240, 32, 1))
    faces = [(person_name(p), people[p] + random.normal(0, 0.2, (32, 1))) for p in range(240)]
    collection = create(input="matrix", size=[32, 1], auto_train=False)
    collection.enrol_all(faces[:7])
    assert collection.identify(people[0])["identity"] is None
    assert collection.model()["calibration"]["status"] == "none"
    collection.enrol_all(faces[7:40])
    assert all(collection.identify(people[p])["identity"] == person_name(p) for p in range(40))
    assert percent(named_at_all(collection, faces[40:])) <= MOST_STRANGERS

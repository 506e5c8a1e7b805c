"""Strangers stay unknown, whatever state a collection is in. `make accuracy` prints the figures."""

import statistics

import numpy as np
import pytest
from harness import photos
from harness.daemon import LONG
from harness.drawing import face, gallery, person_name
from harness.face_sets import Draw, before_backdrop, named_at_all, named_rightly, percent

MOST_STRANGERS = 2
DRAWS, PROBES = (40, 150) if LONG else (8, 60)
FEWER_DRAWS = 20 if LONG else 4

# For a set, its people and their faces: the least percentage of known faces that model 0 must
# name, and then a trained model. With under 8 people, training changes nothing.
GALLERIES = {
    ("orl", 1, 1): (31,),
    ("orl", 1, 5): (68,),
    ("orl", 2, 1): (31,),
    ("orl", 2, 5): (68,),
    ("orl", 5, 1): (24,),
    ("orl", 5, 5): (60,),
    ("orl", 10, 1): (24, 24),
    ("orl", 10, 5): (57, 60),
    ("orl", 30, 1): (28, 28),
    ("orl", 30, 5): (64, 85),
    ("yaleb", 1, 1): (2,),
    ("yaleb", 1, 5): (25,),
    ("yaleb", 2, 1): (5,),
    ("yaleb", 2, 5): (23,),
    ("yaleb", 5, 1): (5,),
    ("yaleb", 5, 5): (18,),
    ("yaleb", 10, 1): (4, 4),
    ("yaleb", 10, 5): (16, 24),
    ("yale", 1, 1): (37,),
    ("yale", 1, 5): (56,),
    ("yale", 2, 1): (30,),
    ("yale", 2, 5): (49,),
    ("yale", 3, 1): (28,),
    ("yale", 3, 5): (62,),
    ("yale", 5, 1): (36,),
    ("yale", 5, 5): (60,),
    ("yale", 10, 1): (33, 33),
    ("yale", 10, 5): (57, 57),
}

# For a set, a descriptor and a method: the least percentage of known faces named in each state.
# `lica` has no last state, as its model is replaced when anyone is deleted.
MODELS = {
    ("orl", "gradients", "default"): (75, 70, 70),
    ("orl", "pixels", "default"): (60, 48, 45),
    ("orl", "pixels", "2dlda"): (52, 41, 47),
    ("orl", "pixels", "pca"): (55, 34, 55),
    ("orl", "pixels", "lda"): (57, 31, 48),
}
if LONG:
    MODELS |= {
        ("orl", "pixels", "ica"): (48, 37, 52),
        ("orl", "pixels", "lica"): (33, 31),
        ("orl", "gradients", "pca"): (50, 38, 35),
        ("orl", "gradients", "lda"): (74, 59, 44),
        ("orl", "gradients", "ica"): (64, 56, 56),
        ("orl", "gradients", "lica"): (56, 48),
        ("yale", "pixels", "pca"): (32, 19, 28),
        ("yale", "pixels", "lda"): (33, 19, 21),
        ("yale", "gradients", "lda"): (35, 24, 14),
        ("yaleb", "pixels", "lda"): (2, 2, 8),
        ("yaleb", "gradients", "lda"): (13, 9, 4),
    }
# The people whom a model learns from, and those who are enrolled later.
TURNOVER = {"orl": (20, 10), "yale": (10, 2), "yaleb": (10, 1)}
OPTIONS = {
    "default": {},
    "pca": {"method": "pca", "dims": 40},
    "2dlda": {"method": "2dlda", "dims": 8},
}


class Tally:
    """What one state of a collection answered, over all the draws."""

    def __init__(self):
        self.strangers, self.known = [], []

    def ask(self, collection, strangers, known):
        self.strangers += named_at_all(collection, strangers[:PROBES])
        self.known += named_rightly(collection, known[:PROBES])

    def check(self, label, least_named):
        strangers, known = percent(self.strangers), percent(self.known)
        print(f"\n{label}: {strangers:.2f}% of strangers and {known:.1f}% of known faces named")
        assert strangers <= MOST_STRANGERS, label
        assert known >= least_named, label


def draws_for(name, people, each):
    if LONG:
        return DRAWS
    if name == "yale":
        return FEWER_DRAWS  # its files are slow to send
    # A few known people say little, so a high floor needs more draws.
    return 24 if name == "orl" and people < 8 and each == 5 else DRAWS


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "people", "each"), GALLERIES)
def test_the_defaults_at_every_size(create, name, people, each):
    floors = GALLERIES[name, people, each]
    untrained, trained = Tally(), Tally()
    for seed in range(draws_for(name, people, each)):
        draw = Draw(name, people, each, seed)
        collection = create(auto_train=False)
        collection.enrol_all(draw.enrolled)
        untrained.ask(collection, draw.strangers, draw.known)
        if people >= 8:
            collection.train()
            trained.ask(collection, draw.strangers, draw.known)
    untrained.check(f"{name}, {people} x {each}, model 0", floors[0])
    if people >= 8:
        trained.check(f"{name}, {people} x {each}, trained", floors[1])


@pytest.mark.heavy
@pytest.mark.parametrize("backdrop", ["plain", "busy"])
def test_one_person_before_a_backdrop_that_strangers_share(create, backdrop):
    tally = Tally()
    for seed in range(FEWER_DRAWS):
        draw = Draw("orl", 1, 5, seed)
        enrolled, strangers, known = (
            [
                (name, before_backdrop(file, backdrop == "busy", seed))
                for name, file in faces[:PROBES]
            ]
            for faces in (draw.enrolled, draw.strangers, draw.known)
        )
        collection = create(auto_train=False)
        collection.enrol_all(enrolled)
        tally.ask(collection, strangers, known)
    tally.check(f"orl before a {backdrop} backdrop, 1 x 5", 50)


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "descriptor", "method"), MODELS)
def test_a_model_outlives_the_people_it_learned_from(create, name, descriptor, method):
    floors, (learned, later) = MODELS[name, descriptor, method], TURNOVER[name]
    states = [f"trained on {learned}", f"{later} more enrolled", f"the {learned} deleted"]
    tallies = [Tally() for _ in floors]
    for seed in range(FEWER_DRAWS):
        draw = Draw(name, learned + later, 5, seed)
        first = draw.people[:learned]
        early = [probe for probe in draw.known if probe[0] in first]
        late = [probe for probe in draw.known if probe[0] not in first]
        collection = create(descriptor=descriptor, auto_train=False)
        collection.enrol_all(draw.enrolled[: 5 * learned])
        collection.train(**OPTIONS.get(method, {"method": method}))
        tallies[0].ask(collection, draw.strangers, early)
        collection.enrol_all(draw.enrolled[5 * learned :])
        tallies[1].ask(collection, draw.strangers, draw.known)
        if len(tallies) > 2:
            for person in first:
                collection.person("DELETE", person).expect(204)
            tallies[2].ask(collection, draw.strangers, late)
    for tally, state, least in zip(tallies, states, floors, strict=False):
        tally.check(f"{name}, {descriptor} {method}, {state}", least)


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

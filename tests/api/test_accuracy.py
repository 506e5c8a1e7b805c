"""Rank-1 accuracy of the crop defaults. `make accuracy` prints the figures."""

import pytest
from harness.daemon import LONG
from harness.drawing import face, gallery, person_name
from harness.face_sets import Draw, face_set, percent, ranked_first

SPLITS = 10
PROBES = None if LONG else 200


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "each", "least"), [("orl", 5, 99), ("yale", 5, 98), ("yaleb", 10, 98)]
)
def test_the_defaults_rank_the_right_person_first(create, name, each, least):
    untrained, trained = [], []
    for split in range(SPLITS):
        draw = Draw(name, len(face_set(name)), each, split)
        collection = create(auto_train=False)
        collection.enrol_all(draw.enrolled)
        if LONG:
            untrained += ranked_first(collection, draw.known)
        collection.train()
        trained += ranked_first(collection, draw.known[:PROBES])
    if LONG:
        print(f"\n{name}: rank-1 {percent(trained):.2f}%, under model 0 {percent(untrained):.1f}%")
    assert percent(trained) >= least


@pytest.mark.parametrize("descriptor", ["gradients", "pixels"])
def test_the_default_method_waits_for_enough_people(create, descriptor):
    collection = create(descriptor=descriptor, auto_train=False)
    collection.enrol_all(gallery(7, 3))
    assert collection.train()["method"] is None
    collection.enrol_all(gallery(12, 3))
    assert collection.train()["method"] == "2dlda-parallel"
    for person in range(12):
        assert collection.nearest(face(person, 3))["identity"] == person_name(person)

"""A preview compares a choice of method or descriptor with the serving one, and changes nothing."""

import numpy as np
import pytest
from harness.drawing import gallery
from harness.photos import need_photos, people, regulars


def preview(collection, **choice):
    return collection.request("POST", "/preview", choice)


def clusters(people_count, faces_each, size=16):
    random = np.random.default_rng(1)
    centres = random.normal(size=(people_count, size))
    return [
        (f"p{person}", centre + 0.05 * random.normal(size=size))
        for person, centre in enumerate(centres)
        for _ in range(faces_each)
    ]


def test_a_preview_is_repeatable_and_changes_nothing(client, create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(12, 4))
    crops.train()

    def state():
        return crops.model(), crops.info(), client.pages("/v1/audit", "events")

    before = state()
    found = preview(crops, descriptor="pixels", method="pca", dims=1).expect(200)
    assert (found["faces"], found["identities"]) == (48, 12)
    assert found["serving"]["known_named"] > found["proposed"]["known_named"] + 0.3
    assert found["serving"]["strangers_named"] < 0.2
    same = preview(crops).expect(200)
    assert same["serving"] == same["proposed"] == found["serving"]
    assert state() == before


def test_the_network_names_far_more_photos_than_pixels(client, create):
    need_photos(client)
    photos = create(input="photo")
    named = [(name, path.read_bytes()) for name in regulars()[:12] for path in people()[name][:3]]
    photos.enrol_all(named, face="central", force=True)
    found = preview(photos, descriptor="pixels").expect(200)
    assert found["serving"]["known_named"] > 0.85
    assert found["proposed"]["known_named"] < 0.4
    assert found["serving"]["strangers_named"] < 0.1


def test_a_large_collection_is_sampled_for_people_who_can_be_probed(create):
    vectors = create(input="matrix", size=16, auto_train=False)
    singles = [(f"single-{name}", -face) for name, face in clusters(900, 1)]
    vectors.enrol_all(singles + clusters(20, 12))
    found = preview(vectors).expect(200)
    assert (found["faces"], found["identities"]) == (400, 20 + 240)
    assert found["proposed"]["known_named"] > 0.9


def test_few_people_leave_no_strangers(create):
    vectors = create(input="matrix", size=16)
    vectors.enrol_all(clusters(3, 2))
    assert preview(vectors).expect(200)["proposed"]["strangers_named"] is None


@pytest.mark.parametrize("people_count", [0, 6])
def test_a_preview_needs_second_faces(create, people_count):
    vectors = create(input="matrix", size=16)
    vectors.enrol_all(clusters(people_count, 1))
    reply = preview(vectors)
    assert reply.refusal == (422, "too_few_faces") and "second face" in reply.message


@pytest.mark.parametrize(
    "choice",
    [{"method": "none"}, {"dims": 3}, {"method": "lda", "dims": 12}, {"descriptor": "pixels"}],
)
def test_a_choice_that_cannot_be_trained_gives_the_error_of_training(create, choice):
    vectors = create(input="matrix", size=16, auto_train=False)
    vectors.enrol_all(clusters(6, 3))
    reply, trained = preview(vectors, **choice), vectors.request("POST", "/train", choice, wait=1)
    assert (reply.refusal, reply.message) == (trained.refusal, trained.message)


def test_a_choice_that_needs_every_person_cannot_be_measured(create):
    vectors = create(input="matrix", size=16, auto_train=False)
    vectors.enrol_all(clusters(6, 4))
    assert preview(vectors, method="lda", dims=5).refusal == (422, "too_few_faces")
    vectors.train(method="lda", dims=5)
    assert preview(vectors).expect(200)["serving"] is None
    assert preview(vectors, wait=True).status == 400

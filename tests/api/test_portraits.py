"""Photos in any clone: two public-domain portraits, which these tests use even where LFW is there.

A face that is named here is the enrolled photo again. Second photos of a person are left to LFW.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from harness.client import face_fields
from harness.daemon import ROOT
from harness.photos import jpeg, middle, need_photos, scene
from harness.portraits import SOURCES, framed, original
from harness.specification import CheckedClient
from PIL import ImageFilter

COLLINS, HOPPER = SOURCES
# In the whole photos: the eyes, the tip of the nose and the corners of the mouth, as the detector
# gave them. Drawn on the photos, they lie in those places.
LANDMARKS = {
    COLLINS: [(205, 103), (247, 106), (223, 125), (204, 143), (241, 146)],
    HOPPER: [(227, 194), (310, 187), (272, 233), (235, 271), (307, 266)],
}


@pytest.fixture
def door(daemon, create):
    """An empty photo collection, whose replies are held to the specification."""
    need_photos(daemon.client)
    return CheckedClient(daemon.url, daemon.key).collection(create(input="photo").name)


@pytest.fixture
def both():
    """Collins is the larger, and Hopper the more central."""
    return jpeg(
        scene((1100, 500), (framed(COLLINS), 200, 250, 180), (framed(HOPPER), 560, 250, 120))
    )


def whole(name):
    return original(name).read_bytes()


def attempt(collection, name, photo, **fields):
    return collection.request("POST", "/faces", {"identity": name, **face_fields(photo), **fields})


def names(collection, photo):
    return [face["identity"] for face in collection.identify_all(photo)]


@pytest.mark.parametrize("name", SOURCES)
def test_the_face_in_a_whole_photo_is_found(client, name):
    need_photos(client)
    (face,) = client.request("POST", "/v1/detect", face_fields(whole(name))).expect(200)["faces"]
    assert face["confidence"] > 0.85
    assert np.array(face["landmarks"]) == pytest.approx(np.array(LANDMARKS[name]), abs=6)
    assert middle(face) == pytest.approx(LANDMARKS[name][2], abs=15)


def test_a_stranger_is_unknown_until_she_is_enrolled_and_after_she_is_deleted(door, both):
    door.enrol(COLLINS, whole(COLLINS))
    known, stranger = door.identify_all(both)
    assert known["identity"] == COLLINS
    assert (stranger["identity"], stranger["reason"]) == (None, "stranger")
    assert door.verify(COLLINS, both)["match"]
    assert not door.verify(COLLINS, whole(HOPPER))["match"]
    door.enrol(HOPPER, whole(HOPPER))
    assert names(door, both) == [COLLINS, HOPPER]
    door.person("DELETE", HOPPER).expect(204)
    assert names(door, both) == [COLLINS, None]


def test_a_photo_of_both_is_enrolled_only_with_a_pick(door, both):
    assert attempt(door, "new", both).refusal == (422, "multiple_faces")
    assert attempt(door, "new", both, face=2).refusal == (422, "no_face")
    for pick in "largest", "central":
        attempt(door, pick, both, face=pick).expect(201)
    assert [names(door, whole(name)) for name in SOURCES] == [["largest"], ["central"]]


def test_enrolment_checks_the_face_and_only_an_admin_may_force_it(door):
    door.enrol(COLLINS, whole(COLLINS))
    fields = {"role": "enroll", "collection": door.name}
    key = door.client.request("POST", "/v1/keys", fields).expect(201)["key"]
    clerk = door.client.with_key(key).collection(door.name)
    for name, picture, refusal in [
        ("new", framed(COLLINS), (409, "face_of_other_person")),
        (COLLINS, framed(HOPPER), (409, "face_mismatch")),
        ("new", framed(HOPPER).filter(ImageFilter.GaussianBlur(7)), (422, "low_quality")),
    ]:
        photo = jpeg(picture)
        assert attempt(clerk, name, photo).refusal == attempt(door, name, photo).refusal == refusal
        assert attempt(clerk, name, photo, force=True).refusal == (403, "forbidden")
        forced = attempt(door, name, photo, force=True).expect(201)["id"]
        door.request("DELETE", f"/faces/{forced}").expect(204)


def test_one_photo_under_two_names_is_a_conflict_until_they_are_merged(door):
    def conflicts():
        return {found["kind"] for found in door.client.pages(f"{door.path}/conflicts", "conflicts")}

    door.enrol_all((name, whole(name)) for name in SOURCES)
    door.enrol("twin", whole(HOPPER), force=True)
    assert conflicts() == {"same_person"}
    assert door.identify(whole(HOPPER))["reason"] == "ambiguous"
    door.person("PATCH", "twin", {"name": HOPPER, "merge": True}).expect(200)
    assert conflicts() == set()
    assert names(door, whole(HOPPER)) == [HOPPER]


def demo(**settings):
    command = [sys.executable, ROOT / "tests/demo.py"]
    environment = os.environ | {"FACED_TEST_DATABASE": "sqlite"} | settings
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


@pytest.mark.heavy
def test_the_demo_names_a_real_face_and_not_a_stranger(door, both):
    output = demo()
    assert f"{COLLINS} {COLLINS}" in output and f"{HOPPER} unknown" in output


@pytest.mark.heavy
def test_the_demo_says_when_it_falls_back_on_drawings(tmp_path):
    output = demo(FACED_TEST_MODELS=str(tmp_path))
    assert "these faces are drawn" in output and "a stranger unknown" in output

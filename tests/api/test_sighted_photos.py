"""Sightings of real faces: the best one is kept, strangers are grouped, and erasure finds them."""

import pytest
from harness.client import eventually
from harness.clips import CLEAR, Camera, Conditions, Feed
from harness.door import Door
from harness.photos import albums, albums_or_portraits, need_photos
from harness.receivers import Webhook

BLURRED = Conditions(blur=(7, 7))


def pass_by(door, photo, *conditions, frames=4):
    """One visit, which goes through each of the conditions. Gives its sighting."""
    clip = [frame for each in conditions for frame in Camera(conditions=each).visit(photo, frames)]
    visit = door.feed.faces(clip)[-1]["visit"]
    door.feed.send(Camera().frame())
    door.feed.wait(3)
    door.feed.send(Camera().frame())
    return door.stored(visit, ended=True)


def enrol(door, sighting, name, **fields):
    path = f"/sightings/{sighting['id']}/enroll"
    return door.collection.request("POST", path, {"identity": name, **fields})


def test_a_sighting_is_enrolled_with_the_usual_checks(client, create):
    (known, *_), (stranger, *_) = albums_or_portraits(client, 2, 1)
    door = Door(create(input="photo", sighting_days=1), enrols=False)
    door.collection.enrol("known", known)
    named, poor, clear = (
        pass_by(door, photo, conditions)
        for photo, conditions in [(known, CLEAR), (stranger, BLURRED), (stranger, CLEAR)]
    )
    assert named["identity"] == "known" and poor["quality"] < 0.5 < clear["quality"]
    image = door.collection.request("GET", f"/sightings/{clear['id']}/image")
    assert image.headers["Content-Type"] == "image/jpeg"
    assert enrol(door, poor, "new").refusal == (422, "low_quality")
    assert enrol(door, named, "new").refusal == (409, "face_of_other_person")
    assert enrol(door, clear, "known").refusal == (409, "face_mismatch")
    assert door.listed(known="false") == [poor["id"], clear["id"]]
    enrol(door, clear, "new").expect(201)
    enrol(door, poor, "new", force=True).expect(201)
    assert door.listed(known="false") == []
    assert door.collection.identify(stranger)["identity"] == "new"


def test_a_known_persons_poor_first_frames_raise_no_alarm(start):
    client = start().client
    (photo,), _ = albums_or_portraits(client, 2, 1)
    photos = client.create("photos", sighting_days=1)
    photos.enrol("known", photo)
    with Webhook() as webhook:
        client.request("POST", "/v1/receivers", {"url": webhook.url}).expect(201)
        feed = Feed(photos, "door")
        frames = Camera(conditions=BLURRED).visit(photo, 30)
        faces = feed.faces(frames + Camera().visit(photo, 30)[:19:-1])
        assert (faces[0]["identity"], faces[-1]["identity"]) == (None, "known")
        eventually(lambda: ("visit.identified", "known") in webhook.told())
    assert "visit.unknown" not in dict(webhook.told())
    assert photos.sightings(identity="known")[0]["quality"] > 0.5


@pytest.mark.heavy
def test_strangers_are_grouped_named_and_erased_under_another_network(client, create):
    need_photos(client, network="mobilefacenet")
    people = albums(client, 8, 4)
    door = Door(create(input="photo", sighting_days=1), enrols=False)
    photos = door.collection
    visits = [
        {pass_by(door, photo, CLEAR, frames=2)["id"] for photo in album[:3]} for album in people
    ]

    def groups():
        strangers = photos.request("GET", "/strangers").expect(200)["strangers"]
        return {frozenset(item["id"] for item in group["sightings"]) for group in strangers}

    assert groups() == set(map(frozenset, visits))
    assert pass_by(door, people[1][3], Conditions(blur=(4, 4)))["reason"] == "low_quality"
    photos.enrol("first", people[1][3])
    photos.person("DELETE", "first").expect(204)
    assert set(door.listed()) == set().union(*visits) - visits[1]

    photos.request("PATCH", "", {"network": "mobilefacenet"}).expect(200)
    assert enrol(door, {"id": min(visits[0])}, "regular").expect(201)["sightings"] == 3
    assert set(door.listed(identity="regular")) == visits[0]
    assert photos.identify(people[0][3])["identity"] == "regular"
    assert all(any(group <= own for own in visits) for group in groups())

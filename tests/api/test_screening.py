"""Quality, the checks at enrolment, and the review of what is stored."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import photos
from harness.client import Client, face_fields
from harness.data import need
from harness.drawing import face
from harness.hard_cases import Photo, enrol
from harness.photos import face_at, jpeg, need_photos, opened, scene
from harness.specification import CheckedClient
from harness.wire import multipart
from PIL import ImageDraw, ImageFilter

OTHER, MISMATCH = "face_of_other_person", "face_mismatch"


@pytest.fixture(scope="module")
def albums(daemon):
    """Four photos each of three people, with no one else in them."""
    return photos.albums(daemon.client, 3, 4)


@pytest.fixture(scope="module")
def samples(daemon):
    """Those albums, or without LFW two that each repeat one portrait."""
    return photos.albums_or_portraits(daemon.client, 3, 4)


@pytest.fixture
def door(daemon, create):
    """An empty photo collection, whose replies are held to the specification."""
    need_photos(daemon.client)
    return CheckedClient(daemon.url, daemon.key).collection(create(input="photo").name)


def key_for(collection, role):
    fields = {"role": role, "collection": collection.name}
    return collection.client.request("POST", "/v1/keys", fields).expect(201)["key"]


def attempt(collection, name, photo, **fields):
    return collection.request("POST", "/faces", {"identity": name, **face_fields(photo), **fields})


def batch(collection, *named, **fields):
    return enrol(collection, [Photo(name, file, None) for name, file in named], **fields)


def blurred(file, radius=7):
    return jpeg(opened(file).filter(ImageFilter.GaussianBlur(radius)))


def covered(file):
    picture = opened(file)
    ImageDraw.Draw(picture).ellipse((80, 122, 170, 195), (235, 235, 240))
    for x in 84, 127:
        ImageDraw.Draw(picture).ellipse((x, 99, x + 39, 127), (25, 25, 25))
    return jpeg(picture)


SPOILT = {
    "blurred": blurred,
    "dark": lambda file: jpeg(opened(file).point(lambda value: value // 9)),
    "covered": covered,
}


@pytest.mark.parametrize("flaw", SPOILT)
def test_a_poor_face_is_refused_with_what_to_change(door, samples, flaw):
    codes = []
    for photo in itertools.chain(*samples):
        reply = attempt(door, "new", SPOILT[flaw](photo))
        codes.append(reply.status != 201 and reply.refusal[1])
        assert codes[-1] != "low_quality" or (reply.status == 422 and flaw in reply.message)
        door.person("DELETE", "new").expect(404 if codes[-1] else 204)
    assert codes.count("low_quality") >= len(codes) * (4 if flaw == "covered" else 10) / 12


@pytest.mark.parametrize("name", ["Hernan_Diaz", "Peter_Mugyeni"])
def test_a_profile_is_refused_as_turned_away(door, name):
    photo = need(f"data/lfw/{name}/{name}_0001.jpg").read_bytes()
    reply = attempt(door, name, photo, face="central")
    assert reply.refusal == (422, "low_quality") and "turned away" in reply.message


def test_quality_and_reasons_are_reported(door, samples):
    alice, bob = samples[:2]
    assert attempt(door, "alice", alice[0]).expect(201)["quality"] > 0.8
    named = door.identify(alice[1])
    assert named["identity"] == "alice" and named["quality"] > 0.8 and "reason" not in named
    assert door.identify(bob[0])["reason"] == door.verify("alice", bob[0])["reason"] == "stranger"
    poor = door.identify(blurred(bob[0]))
    assert poor["reason"] == "low_quality" and poor["quality"] < 0.5
    tiny = door.identify(jpeg(scene((100, 100), (opened(alice[1]), 50, 50, 24))))
    assert (tiny["reason"], tiny["quality"]) == ("too_small", 0)


def test_only_an_admin_is_told_whose_a_face_is_or_may_force_it(door, albums):
    alice, bob, carol = albums
    door.enrol("alice", alice[0])
    door.enrol("bob", bob[0])
    clerk = door.client.with_key(key_for(door, "enroll")).collection(door.name)
    for name, photo, refusal in [
        ("new", alice[1], (409, OTHER)),
        ("bob", alice[2], (409, OTHER)),
        ("bob", carol[0], (409, MISMATCH)),
        ("bob", blurred(bob[1]), (422, "low_quality")),
    ]:
        theirs, admins = attempt(clerk, name, photo), attempt(door, name, photo)
        assert theirs.refusal == admins.refusal == refusal
        assert "alice" not in theirs.message
        assert ("alice" in admins.message) == (refusal[1] == OTHER)
        assert attempt(clerk, name, photo, force=True).refusal == (403, "forbidden")
        item = {"identity": name, **face_fields(photo), "force": True}
        results = clerk.request("POST", "/faces/batch", {"faces": [item]}).expect(200)["results"]
        assert results[0]["error"]["code"] == "forbidden"
        assert door.names() == ["alice", "bob"] and door.info()["faces"] == 2

        forced = attempt(door, name, photo, force=True).expect(201)["id"]
        assert attempt(clerk, name, photo).expect(200)["id"] == forced
        door.request("DELETE", f"/faces/{forced}").expect(204)
        door.person("DELETE", "new")
    attempt(clerk, "bob", bob[1]).expect(201)


def test_crops_are_not_checked(create):
    crops = create()
    crops.enrol_all([("a", face(0)), ("a", face(1)), ("b", face(0, 1))])
    assert "quality" not in crops.identify(face(0, 2))
    assert crops.request("GET", "/conflicts").expect(200) == {"conflicts": [], "next_cursor": None}


def test_in_a_batch_the_majority_decides(door, albums):
    alice, bob, carol = albums
    codes = batch(
        door,
        ("alice", carol[0]),
        ("robert", bob[0]),
        *[("alice", photo) for photo in alice[:2]],
        *[("bob", photo) for photo in bob[1:3]],
    )
    assert codes == [MISMATCH, OTHER, None, None, None, None]
    assert door.names() == ["alice", "bob"]
    assert batch(door, *[("alice", photo) for photo in carol]) == [MISMATCH] * 4
    assert batch(door, ("carol", bob[3]), ("carol", carol[0])) == [OTHER, None]


def test_a_tie_enrols_no_one_unless_it_is_forced(door, samples):
    tied = [("x", samples[0][0]), ("x", samples[1][0])]
    assert batch(door, *tied) == [MISMATCH] * 2
    assert batch(door, *tied, force=True) == [None] * 2


@pytest.mark.threads
def test_parallel_enrolments_see_each_other(door, samples):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda n: attempt(door, str(n), samples[0][n]), range(4)))
    assert sorted(reply.status for reply in replies) == [201, 409, 409, 409]


def test_a_face_that_two_people_match_is_given_to_neither(door, albums):
    alice, bob, _ = albums
    batch(door, ("alice", alice[0]), ("twin", alice[1]), ("bob", bob[0]), force=True)
    verdict = door.identify(alice[2], top_k=3)
    assert (verdict["identity"], verdict["reason"]) == (None, "ambiguous")
    assert all(candidate["score"] < 0.5 for candidate in verdict["candidates"])
    assert door.verify("alice", alice[2])["match"]
    assert door.identify(bob[1])["identity"] == "bob"


def test_on_comprefaces_routes_an_admin_passes_the_checks_of_identity(door, samples):
    def add(role, photo):
        headers = {
            "x-api-key": key_for(door, role),
            "Content-Type": "multipart/form-data; boundary=XyZ",
        }
        path, body = "/api/v1/recognition/faces?subject=new", multipart({"file": photo})
        return plain.request("POST", path, body=body, headers=headers)

    plain = Client(door.client.url)
    door.enrol("alice", samples[0][0])
    refused = add("enroll", samples[0][1])
    assert refused.status == 409 and "alice" not in refused.json["message"]
    poor = add("admin", blurred(samples[1][0]))
    assert (poor.status, poor.json["code"]) == (400, 28) and "blurred" in poor.json["message"]
    add("admin", samples[0][1]).expect(201)
    add("admin", samples[1][0]).expect(201)


def conflicts(collection, **query):
    return collection.client.pages(f"{collection.path}/conflicts", "conflicts", **query)


def test_conflicts_are_found_and_settled(door, albums):
    alice, bob, carol = albums
    door.enrol_all([("alice", alice[0]), ("alice", alice[1]), ("bob", bob[0]), ("bob", bob[1])])
    assert conflicts(door) == []
    misfiled = door.enrol("alice", bob[2], force=True)
    stray = door.enrol("bob", carol[0], force=True)
    poor = door.enrol("alice", blurred(alice[2]), force=True)
    door.enrol("alicia", alice[3], force=True)

    found = {conflict["kind"]: conflict for conflict in conflicts(door)}
    assert len(conflicts(door)) == len(found) == 4
    assert {conflict["kind"] for conflict in conflicts(door, limit=1)} == set(found)
    assert (found[OTHER]["face"], found[OTHER]["other_identity"]) == (misfiled, "bob")
    assert (found[MISMATCH]["face"], found[MISMATCH]["identity"]) == (stray, "bob")
    assert found["low_quality"]["face"] == poor and "blurred" in found["low_quality"]["message"]
    pair = found["same_person"]
    assert {pair["identity"], pair["other_identity"]} == {"alice", "alicia"}

    for face_id, name in (misfiled, "bob"), (stray, "carol"):
        door.request("PATCH", f"/faces/{face_id}", {"identity": name}).expect(200)
    door.request("DELETE", f"/faces/{poor}").expect(204)
    door.person("PATCH", "alicia", {"name": "alice", "merge": True}).expect(200)
    assert conflicts(door) == []
    named = [door.identify(album[-2])["identity"] for album in albums]
    assert named == ["alice", "bob", "carol"]


def test_a_moved_face_keeps_all_but_its_name(start, tmp_path):
    daemon = start(folder=tmp_path)
    crops = daemon.client.create("kiosk", input="crop")
    crops.enrol_all((f"p{person}", face(person, shot)) for person in range(9) for shot in range(3))
    crops.settle()
    moved = crops.enrol("p0", face(20))
    before = crops.request("GET", f"/faces/{moved}").json
    picture = crops.request("GET", f"/faces/{moved}/image").body
    for name in "p1", "p1", "p0", "José":
        reply = crops.request("PATCH", f"/faces/{moved}", {"identity": name})
        assert reply.expect(200) == before | {"identity": name}
        nearest = crops.nearest(face(20))
        assert (nearest["identity"], nearest["face"]) == (name, moved)
    assert crops.request("PATCH", f"/faces/{moved}", {"identity": " "}).status == 400
    assert crops.request("PATCH", "/faces/0", {"identity": "a"}).refusal == (404, "face_not_found")
    events = daemon.client.pages("/v1/audit", "events")
    assert [event["subject"] for event in events if event["action"] == "move_face"] == [moved] * 3
    crops.person("DELETE", "p0").expect(204)
    daemon.stop()

    crops = start(folder=tmp_path).client.collection("kiosk")
    assert crops.nearest(face(20))["identity"] == "José"
    assert crops.enrol("José", face(20)) == moved
    assert crops.request("GET", f"/faces/{moved}/image").body == picture
    assert crops.train()["trained_faces"] == crops.info()["faces"] == 25


def folder_of(path):
    return [(file.parent.name, file.read_bytes()) for file in sorted(need(path).glob("*/*"))]


def test_blurred_enrolments_name_no_blurred_strangers(door):
    batch(door, *folder_of("data/field/blur/people"), force=True)
    assert door.info()["identities"] == 2
    for path in need("data/field/blur/strangers").iterdir():
        verdict = face_at(door.identify_all(path.read_bytes()))
        assert verdict["identity"] is None and verdict["candidates"][0]["score"] < 0.5


def test_smeared_enrolments_cost_sharp_faces_nothing(door):
    def named():
        probes = sorted(need("data/field/smear/probes").iterdir())
        return [face_at(door.identify_all(path.read_bytes()))["identity"] for path in probes]

    batch(door, *folder_of("data/field/smear/people"))
    before = named()
    batch(door, *folder_of("data/field/smear/extra"), force=True)
    assert named() == before and None not in before

"""A person's record: display name, groups, suspension, expiry and single fields of metadata."""

import random
import time

import numpy as np
import pytest
from harness.client import eventually, face_fields, in_seconds
from harness.drawing import face

DAY = 86400


def axis(n, lean=0.0):
    """Far from every other axis, unless it leans on the first."""
    vector = np.eye(8)[n]
    vector[0] += lean
    return vector


@pytest.fixture
def vectors(create):
    collection = create(input="matrix", size=8, threshold=0.5)
    collection.enrol_all((f"p{n}", axis(n)) for n in range(4))
    return collection


def patch(collection, who, **fields):
    return collection.person("PATCH", who, fields).expect(200)


def test_each_field_changes_alone(vectors):
    record = {"display_name": "Zoë", "groups": ["a", "b"], "enabled": False}
    record |= {"expires_at": "2040-01-01T00:00:00Z", "metadata": {"floor": 3}}
    person = vectors.person("PUT", "new", record).expect(201)
    assert person.items() >= record.items()
    for field, value in {"display_name": None, "groups": [], "enabled": True}.items():
        assert patch(vectors, "new", **{field: value}) == (person := person | {field: value})
    assert patch(vectors, "new", expires_at=None) == person | {"expires_at": None}
    # A PUT that suspends must not pass for done while it changes nothing.
    again = vectors.person("PUT", "new", {"enabled": False, "metadata": {}}).expect(200)
    assert (again["enabled"], again["metadata"]) == (False, {"floor": 3})


def test_times_are_read_in_any_zone_and_nothing_else_is(vectors):
    for text in (
        "2040-03-01T01:30:00+01:30",
        "2040-02-29t19:00:00.75-05:00",
        "2040-03-01 00:00:00z",
    ):
        assert patch(vectors, "p0", expires_at=text)["expires_at"] == "2040-03-01T00:00:00Z"
    assert patch(vectors, "p0", expires_at="0001-01-01T00:00:00Z")["expires_at"][:5] == "0001-"
    wrong = [
        "2040-03-01",
        "2040-03-01T00:00:00",
        "2041-02-29T00:00:00Z",
        "2040-3-1T00:00:00Z",
        5,
        "",
    ]
    wrong += ["2040-03-01T24:00:00Z", "2040-03-01T00:00:00+24:00", "9999-12-31T23:59:59-01:00"]
    for text in wrong:
        reply = vectors.person("PATCH", "p0", {"expires_at": text})
        assert reply.refusal == (400, "invalid_field") and "such as" in reply.message


@pytest.mark.parametrize(
    "fields",
    [
        {"groups": "a"},
        {"groups": [1]},
        {"groups": [""]},
        {"groups": ["a "]},
        {"groups": ["a\nb"]},
        {"groups": ["é" * 33]},
        {"groups": [str(n) for n in range(65)]},
        {"display_name": "a\tb"},
        {"metadata_patch": [1]},
    ],
)
def test_a_bad_field_changes_nothing(vectors, fields):
    before = vectors.person("GET", "p0").json
    assert vectors.person("PATCH", "p0", fields | {"enabled": False}).status == 400
    assert vectors.person("GET", "p0").json == before


def merge_patch(target, change):
    """RFC 7396."""
    if not isinstance(change, dict):
        return change
    kept = target if isinstance(target, dict) else {}
    merged = kept | {key: merge_patch(kept.get(key), value) for key, value in change.items()}
    return {key: value for key, value in merged.items() if change.get(key, key) is not None}


def test_metadata_is_patched_as_the_rfc_says(vectors):
    draw = random.Random(1)

    def document(depth):
        leaves = [None, 0.1 + 0.2, 2**53 - 1, "x", [None, {"a": None}], True]
        return {
            key: document(depth - 1) if depth and draw.random() < 0.4 else draw.choice(leaves)
            for key in draw.sample("abAc", draw.randint(0, 3))
        }

    expected = None
    for _ in range(40):
        change = document(2)
        expected = merge_patch(expected, change)
        assert patch(vectors, "p0", metadata_patch=change)["metadata"] == expected
    patch(vectors, "p0", metadata={"a": "x" * 9000})
    reply = vectors.person("PATCH", "p0", {"metadata_patch": {"b": "x" * 9000}})
    assert reply.refusal == (413, "metadata_too_large")


def test_lists_filter_and_sort_across_pages(create):
    crops, draw, people = create(), random.Random(2), []
    for n in draw.sample(range(24), 24):
        record = {
            "display_name": draw.choice([None, "Ärger", "ärger", "Straße", "a_b", "Zed"]),
            "groups": draw.sample(["north", "north-east", "%"], draw.randint(0, 2)),
            "enabled": draw.random() < 0.8,
            "expires_at": draw.choice([None, "1960-01-01T00:00:00Z", "2090-01-01T00:00:00Z"]),
        }
        people.append(crops.person("PUT", f"e{n:02}", record).expect(201))

    def expired(person):
        return (person["expires_at"] or "9") < "2000"

    def active(person):
        return person["enabled"] and not expired(person)

    assert any(expired(person) and not person["enabled"] for person in people)
    orders = {
        "name": sorted(people, key=lambda p: p["name"]),
        "display_name": sorted(people, key=lambda p: (p["display_name"] or p["name"]).casefold()),
        "newest": people[::-1],
        "expires_at": sorted(people, key=lambda p: p["expires_at"] or "9"),
    }
    filters = [
        ({}, lambda p: True),
        ({"search": "STRASSE"}, lambda p: p["display_name"] == "Straße"),
        ({"search": "_"}, lambda p: p["display_name"] == "a_b"),
        ({"group": "north"}, lambda p: "north" in p["groups"]),
        ({"group": "%", "state": "active"}, lambda p: "%" in p["groups"] and active(p)),
        ({"state": "expired"}, expired),
        ({"state": "disabled"}, lambda p: not p["enabled"]),
    ]
    for sort, ordered in orders.items():
        for query, keeps in filters:
            expected = [person["name"] for person in ordered if keeps(person)]
            assert expected and crops.names(sort=sort, limit=3, **query) == expected, (sort, query)
    assert crops.request("GET", "/groups").json["groups"] == [
        {"name": name, "identities": sum(name in person["groups"] for person in people)}
        for name in ("%", "north", "north-east")
    ]


@pytest.mark.parametrize(
    "reason, bar, lift",
    [
        ("disabled", {"enabled": False}, {"enabled": True}),
        ("expired", {"expires_at": "2001-01-01T00:00:00Z"}, {"expires_at": None}),
    ],
)
def test_a_barred_person_is_neither_named_nor_taken_for_another(client, vectors, reason, bar, lift):
    vectors.enrol("twin", axis(0, 0.2))
    (own_face,) = vectors.faces(identity="p0")
    patch(vectors, "p0", **bar)
    door = client.with_new_key(role="identify", collection=vectors.name)
    for caller in (vectors, door.collection(vectors.name)):
        verdict = caller.identify(axis(0), top_k=5)
        assert (verdict["identity"], verdict["reason"], verdict["candidates"]) == (None, reason, [])
        claim = caller.verify("p0", axis(0))
        assert (claim["match"], claim["reason"], claim["score"]) == (False, reason, 0)
        assert caller.verify("p0", axis(1))["reason"] == "stranger"
        twin = caller.identify(axis(0, 0.2), top_k=5)
        assert twin["identity"] == "twin" and "p0" not in str(twin)

    patch(vectors, "twin", groups=["north"])
    assert vectors.identify(axis(0), group="north")["reason"] == reason
    assert vectors.identify(axis(0, 0.2), group="north")["identity"] == "twin"

    def compreface(path):
        fields, header = {"embeddings": [list(axis(0))]}, {"x-api-key": door.key}
        reply = client.request(
            "POST", f"/api/v1/recognition/embeddings{path}", fields, headers=header
        )
        return reply.expect(200)["result"][0]

    assert compreface("/recognize")["similarities"] == [{"subject": "unknown", "similarity": 0}]
    assert compreface(f"/faces/{own_face['id']}/verify")["similarity"] == 0
    merge = vectors.person("PATCH", "p0", {"name": "twin", "merge": True})
    assert merge.refusal == (409, "identity_barred")
    patch(vectors, "p0", **lift)
    assert vectors.identify(axis(0))["identity"] == "p0"
    assert compreface(f"/faces/{own_face['id']}/verify")["similarity"] > 0.5


def test_comprefaces_check_of_an_example_does_not_name_a_suspended_person(client, create):
    crops = create()
    path = f"/api/v1/recognition/faces/{crops.enrol('a', face(0))}/verify"
    header = {"x-api-key": client.with_new_key(role="identify", collection=crops.name).key}
    for enabled, subject in ((True, "a"), (False, "unknown")):
        patch(crops, "a", enabled=enabled)
        reply = client.request(
            "POST", path, {"file": face_fields(face(0))["image"]}, headers=header
        )
        assert reply.expect(200)["result"][0]["subject"] == subject


def test_a_person_and_a_key_expire_with_no_write(client, vectors):
    soon = in_seconds(2)
    door = client.with_new_key(role="identify", expires_at=soon)
    patch(vectors, "p0", expires_at=soon)
    eventually(lambda: vectors.identify(axis(0)).get("reason") == "expired")
    assert in_seconds(0) >= soon
    assert door.request("GET", "/v1/key").refusal == (401, "key_expired")


def test_a_key_cannot_outlive_the_key_that_made_it(client):
    end = in_seconds(DAY)
    heir = client.with_new_key(role="admin", expires_at=end).with_new_key(role="admin")
    assert heir.request("GET", "/v1/key").json["expires_at"] == end


def test_a_door_key_learns_the_display_name_and_only_on_request_the_metadata(client, vectors):
    patch(vectors, "p0", display_name="Pat", metadata={"department": "Stores"})
    plain = client.with_new_key(role="identify").collection(vectors.name)
    told = client.with_new_key(role="identify", metadata=True).collection(vectors.name)
    for ask in (lambda door, face: door.identify(face), lambda door, face: door.verify("p0", face)):
        assert ask(plain, axis(0))["display_name"] == "Pat"
        assert "metadata" not in ask(plain, axis(0))
        assert ask(told, axis(0))["metadata"] == {"department": "Stores"}
        assert not {"metadata", "display_name"} & ask(told, axis(7)).keys()
    assert told.identify(axis(1)).items() >= {"display_name": None, "metadata": None}.items()


def test_a_group_key_finds_and_enrols_only_its_members(client, vectors):
    patch(vectors, "p0", groups=["north"])
    north = client.with_new_key(role="enroll", collection=vectors.name, group="north")
    door = north.collection(vectors.name)
    assert [door.identify(axis(n))["identity"] for n in (0, 1)] == ["p0", None]
    assert door.request("POST", "/identify", face_fields(axis(1)), group="south").status == 403
    outsider = {"identity": "p1", **face_fields(axis(1))}
    assert door.request("POST", "/verify", outsider).refusal == (404, "identity_not_found")
    assert door.request("POST", "/faces", outsider).refusal == (403, "forbidden")
    (theirs,) = vectors.faces(identity="p1")
    path = f"/api/v1/recognition/embeddings/faces/{theirs['id']}/verify"
    fields = {"embeddings": [list(axis(1))]}
    assert client.request("POST", path, fields, headers={"x-api-key": north.key}).status == 404
    door.enrol("new", axis(5))
    assert door.identify(axis(5))["identity"] == "new"
    assert client.request("POST", "/v1/keys", {"role": "admin", "group": "north"}).status == 400


def test_groups_follow_every_change_and_outlast_training_and_a_restart(start):
    daemon, draw, points = start(), random.Random(3), np.random.default_rng(3)
    vectors = daemon.client.create("v", input="matrix", size=6, auto_train=False)
    faces, groups = {}, {}

    def check():
        for group in "abc":
            probe = points.normal(size=6)
            members = [name for name in faces if group in groups[name] and faces[name]]
            members.sort(key=lambda name: min(np.linalg.norm(probe - f) for f in faces[name]))
            found = vectors.identify(probe, group=group, top_k=100)["candidates"]
            assert [candidate["identity"] for candidate in found] == members

    for step in range(120):
        name, other = (f"p{n}" for n in draw.sample(range(12), 2))
        action = draw.choice(["enrol", "enrol", "join", "join", "merge", "delete"])
        if action in ("enrol", "join"):
            faces.setdefault(name, [])
            groups.setdefault(name, [])
        if action == "enrol":
            faces[name].append(points.normal(size=6))
            vectors.enrol(name, faces[name][-1])
        elif action == "join":
            groups[name] = draw.sample("abc", draw.randint(0, 3))
            vectors.person("PUT", name, {"groups": groups[name]}).expect(200, 201)
        elif name in faces and action == "merge" and other in faces:
            patch(vectors, name, name=other, merge=True)
            faces[other] += faces.pop(name)
            del groups[name]
        elif name in faces:
            vectors.person("DELETE", name).expect(204)
            del faces[name], groups[name]
        if step == 60:
            vectors.train()
        if step == 90:
            daemon.kill()
            vectors = daemon.start().client.collection("v")
        check()


def test_expired_people_are_erased_after_the_set_time(client, vectors):
    for name, days in (("p0", -3), ("p1", -1), ("p2", 1)):
        patch(vectors, name, expires_at=in_seconds(days * DAY))
    vectors.request("PATCH", "", {"erase_expired_days": 2}).expect(200)
    eventually(lambda: "p0" not in vectors.names())
    assert vectors.names() == ["p1", "p2", "p3"]
    event = client.pages("/v1/audit", "events", collection=vectors.name)[0]
    assert (event["action"], event["actor"]) == ("delete_identity", "automatic")
    # A client that makes sure of its collection need not know of the setting.
    settings = {"input": "matrix", "size": 8, "threshold": 0.5}
    assert vectors.request("PUT", "", settings).expect(200)["erase_expired_days"] == 2
    assert vectors.request("PUT", "", settings | {"erase_expired_days": 3}).status == 409


@pytest.mark.sqlite
def test_an_erasure_leaves_nothing_of_the_record(start):
    daemon = start()
    vectors = daemon.client.create("v", input="matrix", size=8)
    marks = {"display_name": "first-mark", "groups": ["second-mark"], "metadata": {"third-mark": 1}}
    vectors.person("PUT", "fourth-mark", marks | {"expires_at": in_seconds(-time.time())})
    assert b"second-mark" in b"".join(path.read_bytes() for path in daemon.data.iterdir())
    vectors.request("PATCH", "", {"erase_expired_days": 0}).expect(200)
    eventually(lambda: not any(b"-mark" in path.read_bytes() for path in daemon.data.iterdir()))

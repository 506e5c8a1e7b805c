import re
import stat
import uuid

import numpy as np
import pytest
from harness.daemon import StartFailed
from harness.drawing import face
from harness.specification import operations

ROLES = ["identify", "enroll", "admin"]


def new_key(client, **fields):
    return client.request("POST", "/v1/keys", fields).expect(201)


def test_every_route_gives_each_key_its_promised_status(start):
    client = start().client
    client.create("mine", input="crop")
    callers = [(None, None, client.with_key(None))]
    for role in ROLES:
        for confined in (None, "mine"):
            key = new_key(client, role=role, collection=confined)["key"]
            callers.append((role, confined, client.with_key(key)))

    for (method, template), operation in operations().items():
        for name in ("mine", "other"):
            path = re.sub(r"\{\w+\}", "0", template.replace("{collection}", name))
            for role, confined, caller in callers:
                # The unknown field keeps a request that is let in from changing anything.
                status = caller.request(method, path, stray="1").status
                elsewhere = operation.get("x-unconfined") or f"/{name}" in path and name != confined
                if operation.get("security") == []:
                    assert status in (200, 404), (method, path)
                elif not role:
                    assert status == 401, (method, path)
                elif "x-role" not in operation:
                    assert status == 403, (method, path, "is for invitations")
                elif ROLES.index(role) < ROLES.index(operation["x-role"]) or confined and elsewhere:
                    assert status == 403, (method, path, role, confined)
                else:
                    assert status in (200, 400, 404), (method, path, role, confined)


def test_a_key_works_until_it_is_revoked(client, create):
    crops = create()
    key = new_key(client, role="enroll", label="kiosk")
    assert uuid.UUID(key["key"]).version == 4
    theirs = client.with_key(key["key"]).collection(crops.name)
    face_id = theirs.enrol("a", face(0))
    assert crops.request("GET", f"/faces/{face_id}").json["enrolled_by"] == key["id"]
    (listed,) = [item for item in client.pages("/v1/keys", "keys") if item["id"] == key["id"]]
    assert listed["label"] == "kiosk" and "key" not in listed
    client.request("DELETE", f"/v1/keys/{key['id']}").expect(204)
    assert theirs.request("POST", "/identify", body=face(0)).refusal == (401, "invalid_key")
    assert client.request("DELETE", f"/v1/keys/{key['id']}").refusal == (404, "key_not_found")


def test_a_confined_admin_sees_and_grants_only_its_collection(client, create):
    mine, other = create(), create()
    outsider = new_key(client, role="identify", collection=other.name)
    admin = client.with_key(new_key(client, role="admin", collection=mine.name)["key"])
    assert [item["name"] for item in admin.pages("/v1/collections", "collections")] == [mine.name]
    for elsewhere in (None, other.name):
        wider = {"role": "identify", "collection": elsewhere}
        assert admin.request("POST", "/v1/keys", wider).refusal == (403, "forbidden")
    new_key(admin, role="enroll", collection=mine.name)
    assert [key["collection"] for key in admin.pages("/v1/keys", "keys", limit=1)] == [
        mine.name
    ] * 2
    assert {event["collection"] for event in admin.pages("/v1/audit", "events")} == {mine.name}
    assert admin.request("DELETE", f"/v1/keys/{outsider['id']}").status == 404


def test_keys_go_with_their_collection(client, create):
    crops = create()
    admin = client.with_key(new_key(client, role="admin", collection=crops.name)["key"])
    crops.request("DELETE").expect(204)
    client.create(crops.name, input="crop")
    assert admin.request("GET", crops.path).status == 401


def test_wrong_keys_do_not_lock_out_a_right_one(start):
    client = start().client
    for attempt in range(13):
        assert client.with_key(f"guess-{attempt}").request("GET", "/v1/keys").status == 401
        client.request("GET", "/v1/keys").expect(200)


def test_no_key_is_stored_or_logged(start):
    daemon = start(env={"FACED_ADMIN_KEY": "chosen-by-the-operator"})
    key = new_key(daemon.client, role="admin")["key"]
    daemon.client.with_key(key).request("GET", "/v1/keys").expect(200)
    files = b"".join(path.read_bytes() for path in [*daemon.data.iterdir(), daemon.log_path])
    for secret in (key.encode(), uuid.UUID(key).bytes, b"chosen-by-the-operator"):
        assert secret not in files


def test_the_data_folder_is_private_and_has_one_daemon(start, tmp_path):
    daemon = start(folder=tmp_path)
    daemon.client.create("crops", input="crop").enrol("a", face(0))
    for path in [daemon.data, *daemon.data.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    with pytest.raises(StartFailed, match="Another faced"):
        start(folder=tmp_path)
    key = daemon.key
    daemon.stop()
    assert daemon.start().key == key


def test_a_weak_admin_key_stops_the_start(start):
    with pytest.raises(StartFailed, match="admin key"):
        start(env={"FACED_ADMIN_KEY": "abc"})


@pytest.mark.parametrize("key", ["abcdefghij klm", "k" * 257])
def test_the_key_file_is_never_cut_to_fit(start, tmp_path, key):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/admin.key").write_text(key)
    with pytest.raises(StartFailed, match="admin key must have"):
        start(folder=tmp_path)


def test_the_audit_trail_says_who_did_what_and_forgets_the_erased(client, create):
    vectors = create(input="matrix", size=2, auto_train=False)
    key = new_key(client, role="admin", collection=vectors.name)
    theirs = client.with_key(key["key"])
    collection = theirs.collection(vectors.name)
    collection.enrol("leaves", [0, 1])
    collection.enrol("stays", [1, 0])
    collection.train()
    assert theirs.pages("/v1/audit", "events")[2]["identity"] == "leaves"
    collection.person("DELETE", "leaves").expect(204)
    events = reversed(theirs.pages("/v1/audit", "events", limit=2))
    assert [(event["actor"], event["action"], event["identity"]) for event in events] == [
        ("admin", "create_collection", None),
        ("admin", "create_key", None),
        (key["id"], "enroll", None),
        (key["id"], "enroll", "stays"),
        (key["id"], "train", None),
        (key["id"], "delete_identity", None),
    ]


@pytest.mark.parametrize("role", ["identify", "enroll"])
def test_a_key_sees_only_who_matches_and_no_exact_number(client, create, role):
    size, random = 128, np.random.default_rng(1)
    vectors = create(input="matrix", size=size)
    people = random.normal(size=(30, size))
    vectors.enrol_all((f"p{n}", vector) for n, vector in enumerate(people))
    vectors.settle()
    theirs = client.with_key(new_key(client, role=role)["key"]).collection(vectors.name)

    stranger = random.normal(size=size)
    assert len(vectors.identify(stranger, top_k=100)["candidates"]) == 30
    assert theirs.identify(stranger, top_k=100)["candidates"] == []
    refused = theirs.verify("p0", stranger)
    assert [refused[key] for key in ("match", "face", "distance", "score")] == [
        False,
        None,
        None,
        0,
    ]

    # Whoever holds a matching input learns no more of the template from the distances around it.
    start = people[0] + random.normal(size=size) / 2
    probes = [start, *(start + 4 * step for step in np.eye(size))]

    def rebuilt(collection):
        distances = np.array([collection.nearest(probe)["distance"] for probe in probes])
        return start + (16 + distances[0] ** 2 - distances[1:] ** 2) / 8

    assert np.linalg.norm(rebuilt(vectors) - people[0]) < 0.01
    assert np.linalg.norm(rebuilt(theirs) - people[0]) > np.linalg.norm(start - people[0]) / 2
    (only,) = theirs.identify(start, top_k=100)["candidates"]
    assert only["identity"] == "p0" and theirs.verify("p0", start)["match"]
    assert only["score"] == pytest.approx(vectors.nearest(start)["score"], abs=0.025)

"""Sightings: what is kept and for how long, the lists, the stream and CSV."""

import base64
import csv
import io
import socket
import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from harness.client import eventually, in_seconds
from harness.door import (
    ALICE,
    BOB,
    DOOR,
    OTHER_STRANGER,
    STRANGER,
    Door,
    picture,
    stream,
    until_ended,
)
from harness.many_sightings import add_sightings
from harness.stored import run_sql


@pytest.fixture
def door(create):
    return Door(create(**DOOR, sighting_days=1))


def test_a_visit_is_one_sighting_with_its_best_face(door):
    crops = door.collection
    crops.person("PATCH", "alice", {"display_name": "Alice A."}).expect(200)
    door.feed.now = datetime(2020, 2, 29, 23, 59, 59, 823000, UTC)
    visit = door.show(ALICE, 2)
    door.stored(visit, ended=False)
    assert door.show(ALICE, 3) == visit
    door.clear()
    sighting = door.stored(visit, ended=True)
    assert crops.sightings() == [sighting] and sighting.pop("score") > 0.5
    assert sighting == {
        "id": visit,
        "identity": "alice",
        "display_name": "Alice A.",
        "reason": None,
        "source": "door",
        "first_seen": "2020-02-29T23:59:59.923Z",
        "last_seen": "2020-03-01T00:00:00.323Z",
        "liveness": None,
        "quality": None,
        "has_face": True,
        "ended": True,
    }
    enrolled = crops.request("GET", f"/faces/{crops.faces(identity='alice')[0]['id']}/image")
    assert crops.request("GET", f"/sightings/{visit}/image").body == enrolled.body
    (exported,) = crops.request("GET", "/identities/alice/export").json["sightings"]
    assert exported["image"].endswith(base64.b64encode(enrolled.body).decode())
    assert crops.request("GET", "/identities/bob/export").json["sightings"] == []


def test_nothing_is_kept_unless_the_collection_asks_and_a_source_is_named(create, door):
    forgetful = Door(create(**DOOR))
    elsewhere = forgetful.visit(ALICE)
    door.collection.identify(picture(BOB))
    assert door.visits(ALICE) == door.listed() and forgetful.listed() == []
    path = f"/sightings/{door.listed()[0]}"
    assert forgetful.collection.request("GET", path).refusal == (404, "sighting_not_found")
    assert door.collection.request("DELETE", f"/sightings/{elsewhere}").status == 404


def test_lists_filter_and_page(door):
    front = door.visits(ALICE, STRANGER, BOB, ALICE)
    back = door.visits(STRANGER, ALICE, source="back")
    times = [door.stored(visit)["first_seen"] for visit in front]
    for query, expected in [
        ({}, front + back),
        ({"identity": "alice"}, [front[0], front[3], back[1]]),
        ({"identity": "alice", "source": "back"}, back[1:]),
        ({"identity": "alice", "known": "false"}, []),
        ({"source": "back"}, back),
        ({"source": "nowhere"}, []),
        ({"known": "false"}, [front[1], back[0]]),
        ({"known": "true", "source": "door"}, [front[0], *front[2:]]),
        ({"since": times[1], "until": times[3]}, front[1:3]),
    ]:
        assert door.listed(**query) == door.listed(**query, limit=1) == expected, query
    crops = door.collection
    sources = crops.client.pages(f"{crops.path}/sources", "sources", limit=1)
    assert [(source["name"], source["last_seen"]) for source in sources] == [
        ("back", door.stored(back[1])["last_seen"]),
        ("door", times[3]),
    ]
    for path, query in ("", {}), ("", {"format": "csv"}), ("/stream", {}):
        assert crops.request("GET", f"/sightings{path}", identity="x", **query).status == 404
    for wrong in {"since": "today"}, {"source": "x" * 65}, {"cursor": "x"}, {"format": "xml"}:
        assert crops.request("GET", "/sightings", **wrong).status == 400


def test_sightings_follow_renames_merges_and_new_models(door):
    crops = door.collection
    visits = door.visits(ALICE, BOB, STRANGER, STRANGER)
    crops.person("PATCH", "alice", {"name": "carol"}).expect(200)
    assert door.stored(visits[0])["identity"] == "carol"
    crops.person("PATCH", "bob", {"name": "carol", "merge": True}).expect(200)
    assert door.listed(identity="carol") == visits[:2]
    crops.request("PATCH", "", {"descriptor": "pixels", "threshold": 0.01}).expect(200)
    reply = crops.request("POST", f"/sightings/{visits[2]}/enroll", {"identity": "dave"})
    assert reply.expect(201)["sightings"] == 2
    assert crops.identify(picture(STRANGER))["identity"] == "dave"


def test_a_stranger_is_named_once(door):
    crops = door.collection
    regular = door.visits(STRANGER, STRANGER)
    other = door.visits(OTHER_STRANGER, ALICE, OTHER_STRANGER)
    regular.append(door.show(STRANGER))
    door.stored(regular[2])
    groups = crops.client.pages(f"{crops.path}/strangers", "strangers", limit=1)
    assert [[item["id"] for item in group["sightings"]] for group in groups] == [
        regular[::-1],
        other[::-2],
    ]
    path = f"/sightings/{groups[0]['id']}/enroll"
    first = crops.request("POST", path, {"identity": "postman"}).expect(201)
    assert first["sightings"] == 3
    assert crops.request("POST", path, {"identity": "postman"}).expect(200)["id"] == first["id"]
    door.clear()
    door.stored(regular[2], ended=True, identity="postman", reason=None, score=None)
    assert door.listed(identity="postman") == regular

    path = f"/sightings/{other[0]}/enroll"
    assert crops.request("POST", path, {"identity": "x", "sightings": ["y"]}).status == 400
    chosen = {"identity": "neighbour", "sightings": [other[1]]}
    assert crops.request("POST", path, chosen).expect(201)["sightings"] == 1
    assert door.listed(known="false") == other[2:] and door.listed(identity="alice") == [other[1]]


def test_the_visit_of_someone_who_was_barred_is_no_strangers(door):
    door.collection.person("PATCH", "bob", {"enabled": False}).expect(200)
    (visit,) = door.visits(BOB)
    door.stored(visit, identity=None, reason="disabled")
    assert door.collection.request("GET", "/strangers").json["strangers"] == []
    door.collection.person("DELETE", "bob").expect(204)
    assert door.listed() == []


def test_sightings_expire_and_lowering_the_days_deletes(start, tmp_path):
    daemon = start(folder=tmp_path)
    door = Door(daemon.client.create("door", **DOOR, sighting_days=10))
    for source in "older", "old", "new":
        door.visits(ALICE, STRANGER, source=source)
    daemon.stop()
    age = "UPDATE sightings SET stored_at = stored_at - {} WHERE source = '{}';".format
    run_sql(daemon, age(11 * 86400000, "older") + age(5 * 86400000, "old"))
    crops = daemon.start().client.collection("door")

    def sources():
        return {sighting["source"] for sighting in crops.sightings()}

    eventually(lambda: sources() == {"old", "new"})
    crops.request("PATCH", "", {"sighting_days": 4.5}).expect(200)
    assert sources() == {"new"}
    crops.request("PATCH", "", {"sighting_days": 0}).expect(200)
    assert not sources()


def test_csv_keeps_names_as_text(create):
    door = Door(create(**DOOR, sighting_days=1), enrols=False)
    names = ["=1+1", "-2", "@x", "007", 'a,"b"', "＝1", "Zoë", "'", "€5", "−1", "TRUE", "李"]
    for person, name in enumerate(names):
        door.collection.enrol(name, picture(person))
        door.visits(person, source=name)
    reply = door.collection.request("GET", "/sightings", format="csv")
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    rows = list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"))))[::-1]
    expected = ["'=1+1", "'-2", "'@x", "'007", 'a,"b"', "'＝1", "Zoë", "''"]
    expected += ["'€5", "'−1", "'TRUE", "李"]
    assert [row["identity"] for row in rows] == [row["source"] for row in rows] == expected
    assert [row["id"] for row in rows] == door.listed()


def test_long_replies_are_whole_and_a_reader_that_stalls_holds_nothing_up(start, tmp_path):
    daemon = start(folder=tmp_path)
    settings = {"input": "matrix", "size": 16, "metric": "euclidean", "sighting_days": 1}
    vectors = daemon.client.create("v", **settings, auto_train=False, threshold=0.5)
    vectors.enrol_all((f"p{n}", [n + 9] * 16) for n in range(100))
    daemon.stop()
    add_sightings(daemon, 6000)
    vectors = daemon.start().client.collection("v")
    lines = vectors.request("GET", "/sightings", format="csv").body.splitlines()
    assert len(set(lines)) == len(lines) == 6001
    exported = vectors.request("GET", "/identities/p7/export").json["sightings"]
    assert len(exported) == 40
    assert exported == [item | {"matrix": [0] * 16} for item in vectors.sightings(identity="p7")]

    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        reader.connect(("127.0.0.1", urlsplit(daemon.url).port))
        head = f"GET {vectors.path}/sightings/stream HTTP/1.1\r\nHost: a\r\nLast-Event-ID: 0\r\n"
        reader.sendall(f"{head}Authorization: Bearer {daemon.key}\r\n\r\n".encode())
        assert reader.recv(12) == b"HTTP/1.1 200"
        vectors.person("DELETE", "p7").expect(204)
        assert len(vectors.sightings(known="false", limit=1000)) == 2000
        vectors.request("DELETE").expect(204)


@pytest.mark.threads
def test_the_stream_tells_of_visits_and_goes_on_where_it_was_left(door):
    crops = door.collection
    door.visits(BOB)
    with stream(crops) as everything, stream(crops, known="false", source="door") as unknown:
        visit = door.show(ALICE)
        number, first = next(everything)
        assert (first["id"], first["identity"], first["ended"]) == (visit, "alice", False)
        door.clear()
        door.visit(STRANGER, source="back")
        last = door.visit(STRANGER)
        assert {sighting["id"] for sighting in until_ended(unknown, last)} == {last}
    with stream(crops, {"Last-Event-ID": number}, seconds=0) as missed:
        assert [sighting["id"] for _, sighting in missed] == door.listed()[1:]


@pytest.mark.threads
def test_a_stream_ends_with_its_key_its_collection_or_the_daemon(start):
    daemon = start("--request-seconds", 1)
    client = daemon.client
    kept, doomed = (client.create(name, **DOOR, sighting_days=1) for name in ("kept", "doomed"))
    key = client.request("POST", "/v1/keys", {"role": "admin"}).json
    with (
        stream(client.with_key(key["key"]).collection("kept")) as revoked,
        stream(doomed) as deleted,
        stream(kept) as stopped,
    ):
        client.request("DELETE", f"/v1/keys/{key['id']}").expect(204)
        doomed.request("DELETE").expect(204)
        with stream(kept, seconds=1.5) as brief:  # which outlasts the time for a request
            assert not list(brief)
        visit = Door(kept).show(ALICE)
        assert list(revoked) == list(deleted) == []
        assert next(stopped)[1]["id"] == visit
        daemon.stop()
        assert len(list(stopped)) <= 1
    assert daemon.start().client.collection("kept").sightings()[0]["ended"]


def test_erasing_a_person_takes_their_sightings_and_the_unknown_ones_of_them(door):
    crops = door.collection
    gone = door.visits(STRANGER)
    kept = door.visits(BOB, OTHER_STRANGER)
    going_on = door.show(STRANGER, source="back")
    door.stored(going_on, identity=None)
    crops.enrol("carol", picture(STRANGER))
    gone += door.visits(STRANGER)
    assert door.listed(identity="carol") == gone[1:]
    door.show(STRANGER, source="side")
    crops.person("DELETE", "carol").expect(204)
    assert door.listed() == kept
    for door.feed.source in "back", "side":
        door.clear()
    kept += door.visits(BOB)
    assert door.listed() == kept


def test_a_deleted_sighting_does_not_come_back_while_its_visit_goes_on(door):
    visit = door.show(STRANGER)
    door.stored(visit)
    door.collection.request("DELETE", f"/sightings/{visit}").expect(204)
    assert door.visit(STRANGER, 3) == visit
    assert door.visits(BOB) == door.listed()


def test_people_who_expire_or_are_all_deleted_take_their_sightings(client, create):
    door = Door(create(**DOOR, sighting_days=1, erase_expired_days=0), enrols=False)
    crops = door.collection
    visits = door.visits(*range(12))
    crops.enrol_all((f"p{person}", picture(person)) for person in range(11))
    door.visits(0, 1)
    crops.person("PATCH", "p0", {"expires_at": in_seconds(-5)}).expect(200)
    eventually(lambda: "p0" not in crops.names())
    assert len(door.listed()) == 12 and visits[0] not in door.listed()
    key = client.with_new_key(role="admin", collection=crops.name).key
    everyone = "/api/v1/recognition/subjects"
    client.with_key(None).request("DELETE", everyone, headers={"x-api-key": key}).expect(200)
    assert door.listed() == visits[11:]


@pytest.mark.sqlite
@pytest.mark.parametrize("erasure", ["person", "collection", "days", "sighting"])
def test_nothing_of_an_erased_sighting_is_left_in_the_files(start, erasure):
    daemon = start()
    door = Door(daemon.client.create("door", **DOOR, sighting_days=1), enrols=False)
    crops = door.collection
    (visit,) = door.visits(STRANGER, source="a-telling-place")
    crops.enrol("carol", picture(STRANGER))

    def traces():
        files = b"".join(path.read_bytes() for path in daemon.data.iterdir())
        return [b"a-telling-place" in files, bytes.fromhex(visit.replace("-", "")) in files]

    assert all(traces())
    request = {
        "person": ("DELETE", "/identities/carol"),
        "collection": ("DELETE",),
        "days": ("PATCH", "", {"sighting_days": 0}),
        "sighting": ("DELETE", f"/sightings/{visit}"),
    }
    crops.request(*request[erasure]).expect(200, 204)
    assert not any(traces())


@pytest.mark.threads
def test_no_sighting_of_a_person_outlives_an_erasure_amid_their_visits(create):
    crops = create(**DOOR, sighting_days=1)
    done = threading.Event()

    def pass_by(source):
        door = Door(crops, enrols=False)
        while not done.wait(0.01):
            door.visit(ALICE, 2, source)

    cameras = [threading.Thread(target=pass_by, args=[f"camera-{n}"]) for n in range(3)]
    for camera in cameras:
        camera.start()
    try:
        for _ in range(5):
            crops.enrol("alice", picture(ALICE))
            eventually(lambda: crops.sightings(identity="alice"))
            before = {sighting["id"] for sighting in crops.sightings()}
            crops.person("DELETE", "alice").expect(204)
            after = crops.sightings()
            assert not before & {sighting["id"] for sighting in after}
            assert all(sighting["reason"] for sighting in after)
    finally:
        done.set()
        for camera in cameras:
            camera.join()

"""What earlier releases stored opens whole, however the first start on it ends."""

import contextlib
import gzip
import itertools
import json
import shutil
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import BINARY, ON_POSTGRES, ROOT, Daemon, StartFailed
from harness.data import need
from harness.drawing import face, gallery
from harness.photos import face_at, need_photos
from harness.postgres import shared_postgres
from harness.stored import run_sql

FORMATS = sorted((ROOT / "tests/stored").glob("format-*"))
assert FORMATS
every_format = pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
KILLED = 4  # a fault of tests/faults/inject.c
WAITING_FOR_A_LOCK = """SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'advisory'"""


def restore(stored, folder):
    """Gives the daemon of `folder` that data, and returns what is expected of it."""
    (folder / "data").mkdir(parents=True)
    if ON_POSTGRES:
        (path,) = stored.glob("postgres.sql*")
        dump = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        shared_postgres().restore(shared_postgres().database(folder / "data"), dump.decode())
    elif (stored / "faced.db").exists():
        shutil.copyfile(stored / "faced.db", folder / "data/faced.db")
    else:
        with contextlib.closing(sqlite3.connect(folder / "data/faced.db")) as database:
            database.executescript((stored / "sqlite.sql").read_text())
    return json.loads((stored / "expected.json").read_text())


def assert_people(client, expected):
    for name, people in expected["people"].items():
        found = client.pages(f"/v1/collections/{name}/identities", "identities")
        # A later release may say more of a person.
        assert [{field: person[field] for field in people[0]} for person in found] == people


def assert_key(client, key, collection, fields):
    """It may identify in that collection, and no more."""
    confined = client.with_key(key).collection(collection)
    confined.request("POST", "/identify", fields).expect(200)
    confined.request("GET", "/identities").expect(403)


def assert_whole(client, expected):
    assert_people(client, expected)
    for question in expected["identify"]:
        fields = {name: question[name] for name in ("image", "matrix") if name in question}
        reply = client.collection(question["collection"]).request("POST", "/identify", fields)
        (verdict,) = reply.expect(200)["faces"]
        assert verdict["identity"] == question["identity"]
        if question["nearest"]:
            assert verdict["candidates"][0]["identity"] == question["nearest"]
    assert_key(client, expected["key"], "vectors", face_fields([0] * 6))
    client.with_key(expected["key"]).collection("fixed").request("POST", "/identify").expect(403)
    client.with_key(expected["revoked_key"]).request("GET", "/v1/collections").expect(401)


@every_format
def test_stored_data_opens_whole_and_can_be_changed(start, tmp_path, stored):
    expected = restore(stored, tmp_path)
    daemon = start(folder=tmp_path)
    assert_whole(daemon.client, expected)
    daemon.kill()
    assert_whole(daemon.start().client, expected)

    vectors, trained = (daemon.client.collection(name) for name in ("vectors", "trained"))
    vectors.enrol("late", [0, 0, 0, 0, 0, 1])
    assert vectors.identify([0, 0, 0, 0, 0, 1])["identity"] == "late"
    trained.person("DELETE", "person-01").expect(204)
    trained.train(method="pca", dims=3)
    assert trained.model()["trained_identities"] == 3


def assert_holds(found, expected):
    """A later release may say more of anything."""
    if isinstance(expected, dict):
        for field, value in expected.items():
            assert_holds(found[field], value)
    elif isinstance(expected, list):
        for item, value in zip(found, expected, strict=True):
            assert_holds(item, value)
    else:
        assert found == expected


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1]


@pytest.mark.parametrize("stored", FORMATS[1:], ids=lambda path: path.name)
def test_stored_records_sightings_and_events_open_whole(start, tmp_path, stored, closed_port):
    whole = restore(stored, tmp_path)
    expected, age = whole["door"], int(time.time()) - whole["made_at"]
    # An erasure calls even a disabled broker, and the stored port may be another program's.
    url = expected["receiver"]["url"] = f"mqtt://127.0.0.1:{closed_port}"
    # What would have expired by now is made as young as it was.
    run_sql(
        Daemon(tmp_path),
        f"""UPDATE invitations SET expires_at = expires_at + {age};
        UPDATE sightings SET stored_at = stored_at + {1000 * age};
        UPDATE outbox SET created_at = created_at + {1000 * age};
        UPDATE receivers SET url = '{url}'""",
    )
    client = start(folder=tmp_path).client
    door, receiver = client.collection("door"), f"/v1/receivers/{expected['receiver']['id']}"
    assert_holds(door.sightings(), expected["sightings"])
    for name, export in expected["exports"].items():
        assert_holds(door.request("GET", f"/identities/{name}/export").json, export)
    assert_holds(client.request("GET", receiver).json, expected["receiver"])

    limited = client.with_key(expected["key"]).collection("door")
    verdict = limited.identify([1, 0, 0, 0, 0, 0])
    assert (verdict["display_name"], verdict["metadata"]) == ("Dörte", {"room": 4})
    assert limited.identify([0, 0, 1, 0, 0, 0])["identity"] is None
    invited = client.with_key(expected["invitation"]).collection("door")
    invited.request("POST", "/faces", face_fields([0, 0, 1, 0.1, 0, 0])).expect(201)
    door.person("DELETE", "d1").expect(204)  # who is suspended
    assert (len(door.sightings()), client.request("GET", receiver).json["waiting"]) == (2, 4)


@pytest.mark.sqlite
@every_format
def test_a_first_start_may_be_killed_at_any_write(start, tmp_path, stored):
    expected = restore(stored, tmp_path / "original")
    # As a backup is, so that the start has something to write even without a migration.
    with contextlib.closing(sqlite3.connect(tmp_path / "original/data/faced.db")) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    plan = np.memmap(tmp_path / "plan", np.int32, "w+", shape=4)
    faulty = {"binary": BINARY.with_name("faced-faulty"), "env": {"FAULTS_FILE": plan.filename}}
    # Each of the first few, then ever fewer.
    for writes in itertools.accumulate(itertools.count(), lambda n, _: n + 1 + n // 8):
        folder = shutil.copytree(tmp_path / "original", tmp_path / str(writes))
        plan[:] = KILLED, writes, 0, 0
        with contextlib.suppress(StartFailed):
            Daemon(folder, **faulty).start().kill()
        daemon = start(folder=folder)
        assert_whole(daemon.client, expected)
        daemon.stop()
        if not plan[3]:
            break
    assert writes > 0


@pytest.mark.postgres
@every_format
def test_a_first_start_may_be_killed_in_its_transaction(start, tmp_path, stored):
    expected = restore(stored, tmp_path)
    server = shared_postgres()
    url = server.database(tmp_path / "data")
    first = Daemon(tmp_path)
    # Migrating takes this lock.
    with ThreadPoolExecutor(1) as pool, server.holding(url, 0):
        starting = pool.submit(first.start)
        eventually(lambda: server.sql(url, WAITING_FOR_A_LOCK))
        first.process.kill()
        assert isinstance(starting.exception(), StartFailed)
    assert_whole(start(folder=tmp_path).client, expected)


def test_real_faces_that_the_first_release_stored_get_the_same_answers(start, client, tmp_path):
    expected = restore(need("data/format-1"), tmp_path)
    need_photos(client)
    client = start(folder=tmp_path).client
    assert_people(client, expected)
    for question in expected["identify"]:
        probe = question.get("matrix") or need(f"data/{question['image']}").read_bytes()
        faces = client.collection(question["collection"]).identify_all(probe)
        verdict = face_at(faces) if len(faces) > 1 else faces[0]
        assert verdict["identity"] == question["identity"], question
    photo = need(f"data/{expected['identify'][0]['image']}").read_bytes()
    assert_key(client, expected["key"], "door", face_fields(photo))


@pytest.mark.parametrize(
    "spoil",
    [
        "UPDATE recognizers SET encoded = {other_version} WHERE {spoilt}",
        "UPDATE recognizers SET encoded = substr(encoded, 1, 400) WHERE {spoilt}",
        "DELETE FROM recognizers WHERE {spoilt}",
    ],
    ids=["another version", "cut short", "missing"],
)
def test_a_stored_model_that_cannot_be_read_is_trained_anew(start, spoil):
    daemon = start()
    for name in "spoilt", "sound":
        crops = daemon.client.create(name, input="crop", auto_train=False)
        crops.enrol_all(gallery(4, 3))
        crops.train(method="2dpca", dims=3)
        crops.request("PATCH", "", {"threshold": 9}).expect(200)
    daemon.stop()
    spoilt = "collection_id = (SELECT id FROM collections WHERE name = 'spoilt')"
    other_version = r"'\x63000000'::bytea" if ON_POSTGRES else "x'63000000'"
    run_sql(daemon, spoil.format(spoilt=spoilt, other_version=other_version))

    client = daemon.start().client
    eventually(lambda: "error" not in client.collection("spoilt").model())
    for name, version, threshold in ("spoilt", 2, None), ("sound", 1, 9):
        crops = client.collection(name)
        assert (crops.model()["model"], crops.model()["method"]) == (version, "2dpca")
        assert crops.info()["threshold"] == threshold
        assert crops.nearest(face(2, 3))["identity"] == "person-02"


@pytest.mark.parametrize("floats", ["0000803f", "0000803f0000c07f"], ids=["too short", "NaN"])
def test_damaged_features_are_made_anew_from_the_stored_faces(start, floats):
    daemon = start()
    for name in "spoilt", "sound", "also-spoilt":
        vectors = daemon.client.create(name, input="matrix", size=2, auto_train=False)
        vectors.enrol_all([("a", [1, 0]), ("b", [0, 1]), ("c", [-1, 0])])
        vectors.request("PATCH", "", {"threshold": 0.25}).expect(200)
    daemon.stop()
    blob = rf"'\x{floats}'::bytea" if ON_POSTGRES else f"x'{floats}'"
    run_sql(
        daemon,
        f"""UPDATE features SET floats = {blob} WHERE face_id IN (SELECT f.id FROM faces f
        JOIN people p ON p.id = f.person_id JOIN collections c ON c.id = f.collection_id
        WHERE p.name = 'b' AND c.name <> 'sound')""",
    )

    client = daemon.start().client
    assert "error" not in client.collection("sound").model()
    for name, version in ("spoilt", 1), ("sound", 0), ("also-spoilt", 1):
        vectors = client.collection(name)
        eventually(lambda vectors=vectors: "error" not in vectors.model())
        assert (vectors.model()["model"], vectors.info()["faces"]) == (version, 3)
        assert vectors.info()["threshold"] == 0.25
        assert vectors.nearest([0, 1])["identity"] == "b"
    daemon.stop()
    assert daemon.start().client.collection("spoilt").nearest([0, 1])["identity"] == "b"


@pytest.mark.sqlite
def test_a_damaged_face_is_not_taken_for_damaged_features(start):
    daemon = start()
    daemon.client.create("vectors", input="matrix", size=2).enrol("a", [1, 0])
    daemon.stop()
    run_sql(daemon, "UPDATE faces SET uuid = x'00'")
    with pytest.raises(StartFailed, match="Restore a backup"):
        daemon.start()


@pytest.mark.postgres
def test_a_model_of_a_newer_encoding_stays_while_a_replica_reads_it(start):
    daemon = start()
    vectors = daemon.client.create("vectors", input="matrix", size=2, auto_train=False)
    vectors.enrol("a", [1, 0])
    server = shared_postgres()
    url = server.database(daemon.data)
    # A replica claims the version that it reads with this lock.
    claim = "hashtext('/encoding'), hashtext('{}')".format
    eventually(lambda: server.sql(url, f"SELECT 1 WHERE NOT pg_try_advisory_lock({claim(1)})"))
    daemon.stop()
    run_sql(daemon, r"UPDATE recognizers SET encoded = '\x63000000'::bytea")
    with server.holding(url, claim(99)):
        vectors = daemon.start().client.collection("vectors")
        time.sleep(6)  # longer than a replica waits for others' claims
        assert vectors.model()["error"]["code"] == "invalid_model"
    eventually(lambda: "error" not in vectors.model())
    assert vectors.nearest([1, 0])["identity"] == "a"


def test_the_defaults_mend_a_model_whose_method_no_longer_fits(start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    crops.enrol_all(gallery(4, 3))
    crops.train(method="2dpca", dims=3)
    daemon.stop()
    run_sql(daemon, "DELETE FROM recognizers; UPDATE models SET method = 'withdrawn'")
    crops = daemon.start().client.collection("crops")
    eventually(lambda: "error" not in crops.model())
    assert crops.nearest(face(2, 3))["identity"] == "person-02"


def test_the_batches_of_format_1_join_their_peoples_trails(start, tmp_path):
    expected = restore(ROOT / "tests/stored/format-1", tmp_path)
    client = start(folder=tmp_path).client
    batches = [
        e for e in client.pages("/v1/audit", "events", collection="trained") if e["faces"] > 4
    ]
    assert batches and not any(event["identity"] for event in batches)
    for person in expected["people"]["trained"]:
        trail = client.pages("/v1/audit", "events", collection="trained", identity=person["name"])
        assert sum(e["faces"] for e in trail if e["action"] == "enroll") == person["faces"] > 0

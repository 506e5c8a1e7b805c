"""Writes a folder of what a release stores of some drawn faces, in both databases, and answers.

Run it once for each format, with the program of a release that writes that format:

    FACED_BINARY=path/to/faced PYTHONPATH=tests python3 tests/stored/make.py tests/stored/format-N

What it wrote then never changes. tests/api/test_upgrades.py opens every such folder.
"""

import contextlib
import json
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.client import eventually, face_fields, in_seconds
from harness.daemon import BINARY, Daemon
from harness.drawing import draw, encode, person_name
from harness.postgres import Postgres

SIZE = [28, 24]
PEOPLE, SHOTS = 4, 2
FAR_AWAY = "2999-01-01T00:00:00Z"
DOOR = {"input": "matrix", "size": 6, "threshold": 0.5, "auto_train": False}
DOOR |= {"sighting_days": 30, "consent_text": "I agree."}
EXPORTED = ["identity", "consents", "sightings"]


def small_face(person, shot):
    return encode(draw(person, shot).resize(SIZE[::-1]))


def unit_matrix(index, noise=0.0):
    return [(index == position) + noise for position in range(6)]


def fill(client):
    """Makes collections of each kind, and gives the questions to ask of each collection."""
    fixed = client.create("fixed", input="crop", size=SIZE, auto_train=False)
    fixed.enrol_all((person_name(person), small_face(person, 0)) for person in range(2))

    trained = client.create(
        "trained", input="crop", descriptor="pixels", size=SIZE, auto_train=False
    )
    trained.enrol_all(
        (person_name(p), small_face(p, shot)) for p in range(PEOPLE) for shot in range(SHOTS)
    )
    trained.train(method="glram", dims=[6, 5])

    vectors = client.create("vectors", input="matrix", size=[3, 2], threshold=0.5)
    vectors.enrol_all((f"v{index}", unit_matrix(index)) for index in range(5))
    metadata = {"badge": 17, "note": "it's José"}
    vectors.person("PATCH", "v0", {"name": "Zoë", "metadata": metadata}).expect(200)
    vectors.person("PATCH", "v1", {"name": "v2", "merge": True}).expect(200)
    vectors.person("DELETE", "v3").expect(204)
    vectors.person("PUT", "no faces", {}).expect(201)
    return {
        fixed: [small_face(0, 0), small_face(1, 0), small_face(9, 0)],
        trained: [small_face(0, 0), small_face(3, 1), small_face(9, 0)],
        vectors: [unit_matrix(index, 0.01) for index in range(5)],
    }


def add_key(client, **fields):
    return client.request("POST", "/v1/keys", fields).expect(201)


def fill_door(client):
    """Records, groups, keys, invitations, sightings and events. Gives what to expect of them."""
    door = client.create("door", **DOOR)
    door.enrol_all((f"d{index}", unit_matrix(index)) for index in range(3))
    record = {"display_name": "Dörte", "groups": ["staff", "night"], "expires_at": FAR_AWAY}
    door.person("PATCH", "d0", record | {"metadata": {"room": 4}}).expect(200)
    door.person("PATCH", "d1", {"enabled": False}).expect(200)
    limits = {"collection": "door", "group": "staff", "metadata": True, "expires_at": FAR_AWAY}
    key = add_key(client, role="identify", **limits)
    fields = {"expires_at": in_seconds(3600)}
    invitation = door.request("POST", "/identities/d2/invitations", fields).expect(201)["key"]
    agreed = {"text": DOOR["consent_text"]}
    client.with_key(invitation).request("POST", "/v1/invitation/consent", agreed).expect(204)

    # Nothing listens on a port that is only bound, so the events wait.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fields = {"url": f"mqtt://127.0.0.1:{closed.getsockname()[1]}", "username": "faced"}
        receiver = client.request("POST", "/v1/receivers", fields).expect(201)["id"]
        for index in 0, 1, 5:
            door.identify(unit_matrix(index), source=f"camera-{index}")
        eventually(lambda: [sighting["ended"] for sighting in door.sightings()] == [True] * 3)
        client.request("PATCH", f"/v1/receivers/{receiver}", {"enabled": False}).expect(200)
    exports = {
        name: door.request("GET", f"/identities/{name}/export").json for name in door.names()
    }
    return {
        "key": key["key"],
        "invitation": invitation,
        "exports": {
            name: {part: whole[part] for part in EXPORTED} for name, whole in exports.items()
        },
        "sightings": door.sightings(),
        "receiver": client.request("GET", f"/v1/receivers/{receiver}").expect(200),
    }


def answer(collection, face):
    """With so few people, even an enrolled face may not be named. It is still the nearest."""
    verdict = collection.identify(face)
    nearest = verdict["candidates"][0]
    return {
        "collection": collection.name,
        **face_fields(face),
        "identity": verdict["identity"],
        "nearest": nearest["identity"] if nearest["distance"] < 0.1 else None,
    }


def expectations(client):
    questions = fill(client)
    key = add_key(client, role="identify", collection="vectors")
    revoked = add_key(client, role="admin")
    client.request("DELETE", f"/v1/keys/{revoked['id']}").expect(204)
    return {
        "key": key["key"],
        "revoked_key": revoked["key"],
        "people": {c.name: client.pages(f"{c.path}/identities", "identities") for c in questions},
        "identify": [answer(c, face) for c, faces in questions.items() for face in faces],
        "door": fill_door(client),
        "made_at": int(time.time()),
    }


def dump_sqlite(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        pragmas = [
            f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version", "journal_mode")
        ]
        return "\n".join([*pragmas, *database.iterdump(), ""])


def dump_postgres(data):
    with Postgres() as server:
        url = server.database("dump")
        subprocess.run([BINARY, "copy", "--data", data, "--database", url], check=True)
        lines = server.run("pg_dump", "--no-owner", "--inserts", url).splitlines()
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(("--", "\\")))


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with Daemon(scratch) as daemon:
            expected = expectations(daemon.client)
        (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
        (folder / "sqlite.sql").write_text(dump_sqlite(daemon.data / "faced.db"))
        (folder / "postgres.sql").write_text(dump_postgres(daemon.data))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

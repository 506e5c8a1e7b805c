"""SQLite's files are moved, removed, rewritten by other programs, or left without room."""

import contextlib
import itertools
import shutil
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness.client import face_fields

pytestmark = pytest.mark.sqlite

REPLACED, FULL = (503, "database_replaced"), (507, "disk_full")


def create(daemon, size=8):
    return daemon.client.create("vectors", input="matrix", size=size, auto_train=False)


def reopen(daemon):
    return daemon.start().client.collection("vectors")


def try_to_enrol(vectors, name, vector):
    return vectors.request("POST", "/faces", {"identity": name, **face_fields(vector)})


def strangers(count, size=8):
    """Names of many lengths make rows move between pages."""
    random = np.random.default_rng(count)
    return {
        random.bytes(random.integers(8, 100)).hex(): random.normal(size=size).astype("<f4")
        for _ in range(count)
    }


def run_sql(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [database.execute(statement).fetchall() for statement in sql.split(";")][-1]


def assert_refuses(daemon, vectors):
    assert daemon.client.request("GET", "/readyz").refusal == (503, "not_ready")
    assert try_to_enrol(vectors, "late", [3] * 8).refusal == REPLACED
    assert vectors.person("DELETE", "alice").refusal == REPLACED
    assert daemon.client.request("GET", "/v1/backup").refusal == REPLACED
    daemon.client.request("GET", "/healthz").expect(200)


@pytest.mark.parametrize("lost", ["folder", "database"])
def test_no_write_is_acknowledged_once_the_database_is_removed(start, lost):
    daemon = start()
    vectors = create(daemon)
    vectors.enrol("alice", [1] * 8)
    if lost == "folder":
        shutil.rmtree(daemon.data)
    else:
        (daemon.data / "faced.db").unlink()
    assert_refuses(daemon, vectors)
    daemon.stop()
    assert not (daemon.data / "faced.db").exists()


def test_a_removed_log_loses_nothing_once_it_is_noticed(start):
    daemon = start()
    vectors = create(daemon)
    vectors.enrol("alice", [1] * 8)
    (daemon.data / "faced.db-wal").unlink()
    assert_refuses(daemon, vectors)
    daemon.kill()
    assert reopen(daemon).names() == ["alice"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("noticed", [True, False], ids=["noticed", "unnoticed"])
@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile], ids=["moved", "copied"])
def test_a_backup_put_in_place_of_the_database_stays_whole(start, tmp_path, put, noticed, ending):
    daemon = start()
    vectors = create(daemon)
    vectors.enrol("alice", [1] * 8)
    backup = daemon.client.request("GET", "/v1/backup").body
    # This leaves the daemon no checkpoint to make by itself.
    vectors.person("DELETE", "alice").expect(204)
    vectors.enrol("alice", [2] * 8)
    vectors.enrol_all(strangers(100).items())
    (tmp_path / "backup").write_bytes(backup)
    put(tmp_path / "backup", daemon.data / "faced.db")
    if noticed:
        assert_refuses(daemon, vectors)
    getattr(daemon, ending)()
    assert (daemon.data / "faced.db").read_bytes() == backup
    assert reopen(daemon).names() == ["alice"]


def test_an_older_file_moved_in_and_the_one_moved_out_both_stay_whole(start, tmp_path):
    daemon = start()
    create(daemon).enrol("alice", [1] * 8)
    daemon.stop()
    database = daemon.data / "faced.db"
    shutil.copyfile(database, tmp_path / "older")
    vectors = reopen(daemon)
    vectors.enrol("bob", [2] * 8)
    database.rename(tmp_path / "newer")
    (tmp_path / "older").rename(database)
    assert_refuses(daemon, vectors)
    daemon.kill()
    assert reopen(daemon).names() == ["alice"]
    assert run_sql(tmp_path / "newer", "SELECT count(*) FROM people") == [(2,)]


def test_the_database_may_be_a_link(start, tmp_path):
    daemon = start()
    create(daemon)
    daemon.stop()
    (daemon.data / "faced.db").rename(tmp_path / "elsewhere")
    (daemon.data / "faced.db").symlink_to(tmp_path / "elsewhere")
    reopen(daemon).enrol("alice", [1] * 8)
    daemon.kill()
    assert reopen(daemon).names() == ["alice"]


def reserve_bytes(path, count):
    """SQL cannot ask for them, but an empty file's header can, and VACUUM keeps them."""
    run_sql(path, "PRAGMA user_version = 0")
    page = bytearray(path.read_bytes())
    page[20] = count
    page[105:107] = (len(page) - count).to_bytes(2)  # where its cells would end
    path.write_bytes(page)


@pytest.mark.parametrize(
    "reserved, pragmas",
    [
        (0, "auto_vacuum = FULL"),
        (0, "page_size = 512; PRAGMA auto_vacuum = INCREMENTAL"),
        (0, "page_size = 65536"),
        (40, "page_size = 1024; PRAGMA auto_vacuum = FULL"),
        (0, "journal_mode = PERSIST"),
    ],
)
def test_a_file_of_any_layout_stays_sound_and_is_wiped(start, tmp_path, reserved, pragmas):
    database = tmp_path / "data/faced.db"
    database.parent.mkdir()
    reserve_bytes(database, reserved)
    people = list(strangers(1000).items())
    daemon = start(folder=tmp_path)
    create(daemon).enrol_all(people[:500])
    daemon.stop()
    rewrite = f"PRAGMA secure_delete = OFF; PRAGMA journal_mode = DELETE; PRAGMA {pragmas}; VACUUM"
    run_sql(database, rewrite)
    assert database.read_bytes()[20] == reserved

    vectors = reopen(daemon)
    vectors.enrol_all(people[500:])
    for name, _ in people[::5]:
        vectors.person("DELETE", name).expect(204)
    files = b"".join(path.read_bytes() for path in daemon.data.iterdir())
    assert [n for n, v in people[::5] if n[-16:].encode() in files or v.tobytes() in files] == []
    daemon.stop()
    assert run_sql(database, "PRAGMA integrity_check") == [("ok",)]
    assert set(reopen(daemon).names()) == dict(people).keys() - dict(people[::5]).keys()


def test_pointer_maps_are_not_taken_for_pages_of_rows(start):
    daemon = start()
    create(daemon, 600)
    daemon.stop()
    run_sql(daemon.data / "faced.db", "PRAGMA auto_vacuum = FULL; VACUUM")
    # Each vector takes two pages, and every 820th page is a map.
    reopen(daemon).enrol_all(strangers(500, 600).items())
    daemon.stop()
    assert run_sql(daemon.data / "faced.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_copy_that_another_program_left_in_a_page_is_wiped(start):
    daemon = start()
    create(daemon).enrol("Left-Behind", [1] * 8)
    daemon.stop()
    run_sql(
        daemon.data / "faced.db",
        "PRAGMA secure_delete = OFF; INSERT INTO api_keys "
        "(id, uuid, hash, role, collection_id, label, created_at) VALUES "
        "(1, 'a', x'', '', NULL, 'Left-Behind', 0), (2, 'b', x'', '', NULL, 'Left-Behind', 0);"
        "DELETE FROM api_keys WHERE id > 0; COMMIT",
    )
    reopen(daemon).person("DELETE", "Left-Behind").expect(204)
    assert b"Left-Behind" not in (daemon.data / "faced.db").read_bytes()


def test_a_write_that_another_program_left_half_done_is_undone(start, tmp_path):
    daemon = start()
    create(daemon).enrol_all(strangers(300).items())
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.data / "faced.db")) as database:
        database.executescript(
            "PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN; DELETE FROM people"
        )
        shutil.copytree(daemon.data, tmp_path / "crashed/data")
    assert len(start(folder=tmp_path / "crashed").client.collection("vectors").names()) == 300


@pytest.fixture
def cramped(start, tmp_path):
    """A daemon whose data folder is a disk of 12 MB, which only it has mounted."""
    mount = 'mkdir -p "$0" && mount -t tmpfs -o size=12m tmpfs "$0" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path / "data"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no test mount a small disk")
    daemon = start(folder=tmp_path, wrapper=wrapper, env={"FACED_ADMIN_KEY": "the-admin-of-this"})
    daemon.data = Path(f"/proc/{daemon.process.pid}/root{daemon.data}")
    return daemon


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file, pytest.raises(OSError, match="space"):
        while True:
            file.write(bytes(1 << 16))


def test_people_can_be_deleted_from_a_disk_that_enrolment_has_filled(cramped):
    vectors = create(cramped, 4096)
    for count in itertools.count():
        reply = try_to_enrol(vectors, f"person-{count // 10}", [count] * 4096)
        if reply.status != 201:
            break
    assert reply.refusal == FULL
    assert (cramped.data / "faced.db").stat().st_size > 7 << 20
    assert vectors.info()["faces"] == count
    cramped.client.request("GET", "/readyz").expect(200)
    for name in vectors.names():
        vectors.person("DELETE", name).expect(204)
    vectors.enrol("late", [1] * 4096)


def test_people_can_be_deleted_from_a_disk_that_another_program_keeps_full(cramped):
    vectors = create(cramped)
    people = strangers(200)
    vectors.enrol_all(people.items())
    for name in people:
        fill(cramped.data)
        vectors.person("DELETE", name).expect(204)
    database = (cramped.data / "faced.db").read_bytes()
    assert [name for name in people if name[-16:].encode() in database] == []


def test_a_write_that_is_too_large_for_the_disk_gives_its_room_back(cramped):
    vectors = create(cramped, 16384)
    vectors.enrol("alice", [1] * 16384)
    batch = [{"identity": "bob", **face_fields([n] * 16384)} for n in range(120)]
    assert vectors.request("POST", "/faces/batch", {"faces": batch}).refusal == FULL
    assert shutil.disk_usage(cramped.data).free > 6 << 20
    vectors.person("DELETE", "alice").expect(204)


def compreface_request(vectors, method, path, fields=None):
    admin = {"role": "admin", "collection": vectors.name}
    key = vectors.client.request("POST", "/v1/keys", admin).expect(201)["key"]
    return lambda: vectors.client.request(
        method, f"/api/v1/recognition{path}", fields, headers={"x-api-key": key}
    )


# Each gives a request that deletes every face of a collection in which all are alice's.
LARGE_DELETIONS = {
    "person": lambda vectors, _: lambda: vectors.person("DELETE", "alice"),
    "everyone": lambda vectors, _: compreface_request(vectors, "DELETE", "/subjects"),
    "listed": lambda vectors, ids: compreface_request(vectors, "POST", "/faces/delete", ids),
    "collection": lambda vectors, _: lambda: vectors.request("DELETE"),
}


@pytest.mark.parametrize("deletion", LARGE_DELETIONS)
def test_more_can_be_deleted_at_once_than_the_disk_has_room_for(cramped, deletion):
    vectors = create(cramped, 4096)
    faces = list(strangers(190, 4096).values())
    ids = [vectors.enrol("alice", vector) for vector in faces]
    delete = LARGE_DELETIONS[deletion](vectors, ids)
    fill(cramped.data)
    delete().expect(200, 204)
    files = b"".join(path.read_bytes() for path in cramped.data.glob("faced.db*"))
    assert not any(vector[:8].tobytes() in files for vector in faces)


@pytest.mark.parametrize("deletion", LARGE_DELETIONS)
def test_a_deletion_that_ends_halfway_leaves_whole_faces_for_its_retry(start, deletion):
    daemon = start()
    database = daemon.data / "faced.db"
    faces = list(strangers(300).values())
    ids = create(daemon).enrol_all(("alice", vector) for vector in faces)
    daemon.stop()
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute(
            "CREATE TRIGGER halt BEFORE DELETE ON faces WHEN (SELECT count(*) FROM faces) < 100 "
            "BEGIN SELECT RAISE(ABORT, 'halfway'); END"
        )
    assert LARGE_DELETIONS[deletion](reopen(daemon), ids)().status == 500
    daemon.kill()
    run_sql(database, "DROP TRIGGER halt")

    vectors = reopen(daemon)
    left = {face["id"] for face in vectors.faces()}
    assert 100 <= len(left) < 200
    for id, vector in zip(ids, faces, strict=True):
        assert (vectors.nearest(vector)["distance"] < 1e-3) == (id in left)
    events = daemon.client.pages("/v1/audit", "events")
    assert sum(e["faces"] for e in events if e["action"] == "delete_face") == 300 - len(left)
    LARGE_DELETIONS[deletion](vectors, ids)().expect(200, 204)
    daemon.stop()
    for table in "faces", "samples", "features":
        assert run_sql(database, f"SELECT count(*) FROM {table}") == [(0,)]

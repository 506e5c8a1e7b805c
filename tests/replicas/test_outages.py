"""A replica that loses its database says so, harms no other, and comes back."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.client import eventually, face_fields
from harness.daemon import StartFailed
from harness.postgres import Postgres
from harness.traffic import SETTINGS, SIZE

ALICE, BOB = [1] * SIZE, [2] * SIZE
UNREACHABLE = 503, "database_unreachable"
END_SESSIONS = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
    WHERE application_name = 'faced' AND datname = current_database()"""


def is_ready(daemon):
    return daemon.client.request("GET", "/readyz").status == 200


def try_to_enrol(collection, name, vector):
    return collection.request("POST", "/faces", {"identity": name, **face_fields(vector)})


def test_connections_that_died_while_idle_fail_no_request(replica, postgres, url):
    collection = replica().client.create("c", **SETTINGS, auto_train=False)
    for call in (
        lambda: collection.enrol("alice", ALICE),
        lambda: collection.identify(ALICE),
        collection.names,
    ):
        assert postgres.sql(url, END_SESSIONS)
        assert call()


def test_a_replica_cut_off_in_silence_refuses_and_recovers(replica, link):
    near, far = replica(), replica(linked=True)
    near.client.create("c", **SETTINGS).enrol("alice", ALICE)
    collection = far.client.collection("c")
    assert collection.nearest(ALICE)["identity"] == "alice"
    link.silence()
    near.client.collection("c").person("DELETE", "alice").expect(204)

    started = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        ask = [
            pool.submit(collection.request, "POST", "/identify", face_fields(ALICE))
            for _ in range(8)
        ]
    assert {reply.result().status for reply in ask} == {503}
    assert not any(is_ready(far) for _ in range(20))
    assert time.monotonic() - started < 20
    far.client.request("GET", "/healthz").expect(200)

    link.mend()
    eventually(lambda: is_ready(far))
    collection.enrol("bob", BOB)
    assert collection.nearest(ALICE)["identity"] == "bob"


def test_a_replica_cut_off_amid_a_write_gives_up_its_lock(replica, link):
    near, far = replica(), replica(linked=True)
    collection = near.client.create("c", **SETTINGS, auto_train=False)
    link.silent_after = b"UPDATE 1\0"
    assert try_to_enrol(far.client.collection("c"), "alice", ALICE).refusal == UNREACHABLE
    collection.enrol("bob", BOB)
    assert collection.names() == ["bob"]


def test_a_commit_whose_answer_is_lost_is_reported_as_unknown(replica, link):
    collection = replica(linked=True).client.create("c", **SETTINGS, auto_train=False)
    link.loses_commit = True
    assert try_to_enrol(collection, "alice", ALICE).refusal == (503, "outcome_unknown")
    assert try_to_enrol(collection, "alice", ALICE).status == 200
    assert collection.info()["faces"] == 1


def test_a_write_that_fails_among_queued_statements_leaves_nothing(replica, postgres, url):
    collection = replica().client.create("c", **SETTINGS, auto_train=False)
    postgres.sql(url, "ALTER TABLE features ADD CONSTRAINT never CHECK (false)")
    assert try_to_enrol(collection, "alice", ALICE).refusal == (500, "internal")
    postgres.sql(url, "ALTER TABLE features DROP CONSTRAINT never")
    collection.enrol("bob", BOB)
    assert collection.names() == ["bob"]


def without_the_log_position(server, url):
    """The URL for a user who, like those of Amazon Aurora, cannot ask for it."""
    server.sql(
        url,
        "CREATE ROLE plain LOGIN",
        "GRANT ALL ON SCHEMA public TO plain",
        "REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC",
    )
    return url.replace("faced@", "plain@")


@pytest.mark.parametrize("withheld", [False, True], ids=["timeline", "no timeline"])
def test_after_a_failover_that_lost_writes_no_one_gets_another_name(replica, link, withheld):
    with Postgres() as primary:
        link.server, url = primary, primary.database("c")
        if withheld:
            url = without_the_log_position(primary, url)
        survivor = replica(database=url, linked=True)
        collection = survivor.client.create("c", **SETTINGS, auto_train=False)
        standby = Postgres(standby_of=primary)
        collection.enrol("alice", ALICE)
    with standby:
        assert collection.request("GET").refusal == UNREACHABLE
        assert str(link.folder.name) not in collection.request("GET").message
        url = url.replace(str(primary.folder), str(standby.folder))
        with pytest.raises(StartFailed, match="read-only"):
            replica(database=url)
        standby.sql(standby.url("postgres"), "SELECT pg_promote()")
        # These take the ids and the sequence number that the lost write had, and go beyond them.
        with replica(database=url, started_now=False) as other:
            other.client.collection("c").enrol("bob", BOB)
            other.client.collection("c").enrol("bob", [3] * SIZE)
        link.server = standby
        eventually(lambda: is_ready(survivor))
        candidates = collection.identify(ALICE, top_k=5)["candidates"]
        assert [candidate["identity"] for candidate in candidates] == ["bob"]
        assert survivor.log.count("Loading it anew") == 1
        survivor.stop()

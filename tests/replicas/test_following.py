"""What one replica acknowledges, the others answer with."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import MODELS
from harness.data import need
from harness.traffic import SETTINGS, SIZE, Traffic
from harness.wire import Wire

PROBE = [1] * SIZE


def pair(replica, **settings):
    """The same collection on two replicas, of which the second is behind the link."""
    near, far = replica(), replica(linked=True)
    return near.client.create("c", **SETTINGS | settings), far.client.collection("c")


def strangers(count, size=SIZE):
    vectors = np.random.default_rng(0).normal(size=(count, size))
    return [(f"p{number}", vector) for number, vector in enumerate(vectors)]


@pytest.mark.threads
def test_each_write_shows_at_once_on_the_other_replica(replica):
    collections = pair(replica)

    def write(seed):
        traffic = Traffic(collections[0], seed, f"w{seed}-")
        for turn in range(40):
            traffic.step()
            traffic.collection = collections[turn % 2]
            traffic.check()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))


def test_keys_come_and_go_at_once(replica):
    near, far = pair(replica)
    for _ in range(20):
        made = near.client.request("POST", "/v1/keys", {"role": "identify"}).expect(201)
        guest = far.client.with_key(made["key"]).collection("c")
        guest.identify(PROBE)
        near.client.request("DELETE", f"/v1/keys/{made['id']}").expect(204)
        reply = guest.request("POST", "/identify", face_fields(PROBE))
        assert reply.refusal == (401, "invalid_key")


def test_a_key_revoked_during_an_upload_gets_no_answer(replica):
    near, far = replica(), replica()
    collection = near.client.create("c", **SETTINGS)
    made = near.client.request("POST", "/v1/keys", {"role": "identify"}).expect(201)
    wire, body = Wire(far), json.dumps(face_fields(PROBE))
    wire.key = made["key"]
    wire.offer(f"{collection.path}/identify", body)
    near.client.request("DELETE", f"/v1/keys/{made['id']}").expect(204)
    assert wire.finish().reply().refusal == (401, "invalid_key")


def test_an_idle_replica_is_woken_by_writes(replica, link):
    """Its own heartbeat would take a second for each."""
    near, _ = pair(replica)
    started = time.monotonic()
    for number in range(20):
        near.enrol(name := f"woken-{number:02}", PROBE)
        eventually(lambda name=name: name.encode() in link.heard)
    assert time.monotonic() - started < 10


def test_an_identification_costs_one_round_trip(replica, link):
    near, far = pair(replica, auto_train=False)
    near.enrol("alice", PROBE)
    far.identify(PROBE)
    before, started = link.round_trips, time.monotonic()
    for _ in range(200):
        far.identify(PROBE)
    heartbeats = time.monotonic() - started + 2
    assert 100 < link.round_trips - before <= 200 + 10 * heartbeats


def test_a_batch_shares_its_round_trips(replica, link):
    _, far = pair(replica, auto_train=False)
    far.enrol_all(strangers(1000))
    assert link.round_trips < 500


def test_training_waits_for_the_lock_and_all_swap(replica, postgres, url):
    near, far = pair(replica, auto_train=False)
    near.enrol_all(strangers(30))
    with postgres.holding(url, postgres.sql(url, "SELECT id FROM collections")):
        near.request("POST", "/train", {"method": "pca", "dims": 3}).expect(202)
        tries = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'SELECT pg_try_advisory_lock%'"
        eventually(lambda: postgres.sql(url, f"{tries} AND datname = current_database()"))
        time.sleep(0.3)
        assert far.model()["model"] == 0
    assert near.settle()["model"] == far.model()["model"] == 1
    assert near.identify(PROBE, top_k=5) == far.identify(PROBE, top_k=5)


def test_a_change_is_trained_on_once(replica):
    near, far = pair(replica)
    near.enrol_all(strangers(30))
    assert near.settle()["trained_faces"] == far.settle()["trained_faces"] == 30
    events = near.client.pages("/v1/audit", "events")
    assert [event["action"] for event in events].count("train") == 1


HOLD_THE_SWAP = """
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(-1); RETURN NEW; END';
    CREATE TRIGGER hold BEFORE UPDATE ON recognizers FOR EACH ROW EXECUTE FUNCTION hold()"""


def test_a_new_model_is_loaded_before_it_serves(replica, postgres, url, link):
    near, far = pair(replica, auto_train=False, size=64)
    near.enrol_all(faces := strangers(2000, 64))
    far.info()
    postgres.sql(url, HOLD_THE_SWAP)
    features = len(faces) * 60 * 4
    link.heard.clear()
    with postgres.holding(url, -1):
        near.request("POST", "/train", {"method": "pca", "dims": 60}).expect(202)
        eventually(lambda: faces[-1][0].encode() in link.heard and len(link.heard) > features)
        assert far.model()["model"] == 0
        link.heard.clear()
    assert near.settle()["model"] == far.model()["model"] == 1
    assert far.nearest(faces[-1][1])["identity"] == faces[-1][0]
    assert len(link.heard) < features


def test_a_replica_with_other_network_files_refuses_that_collection(replica, tmp_path):
    photo = next(need("data/lfw").glob("*/*")).read_bytes()
    if not (MODELS / "sface.onnx").exists():
        pytest.skip("the face models are not installed")
    (other := tmp_path / "models").mkdir()
    for path in MODELS.glob("*.onnx"):
        (other / path.name).symlink_to(path)
    manifest = (MODELS / "sface.ini").read_text()
    (other / "sface.ini").write_text(manifest.replace("channels = rgb", "channels = bgr"))
    right, wrong = replica().client, replica("--models", other).client
    right.create("photos").enrol_all([("alice", photo)], face=0)
    right.create("vectors", **SETTINGS).enrol("alice", PROBE)

    for path, fields in ("/identify", {}), ("/faces", {"identity": "alice"}):
        reply = wrong.collection("photos").request("POST", path, face_fields(photo) | fields)
        assert reply.refusal == (503, "network_changed")
    assert wrong.collection("vectors").nearest(PROBE)["identity"] == "alice"
    assert right.collection("photos").identify_all(photo)[0]["identity"] == "alice"

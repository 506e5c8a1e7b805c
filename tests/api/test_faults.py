"""Failed allocations and disk accesses, in a build that tests/faults/inject.c is linked into."""

import contextlib
import http.client
import itertools
from datetime import UTC, datetime

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import BINARY, LONG
from harness.door import ALICE, BOB, DOOR, STRANGER, Door
from harness.drawing import face, gallery
from harness.receivers import Webhook

pytestmark = pytest.mark.sqlite

NO_MEMORY, IO_ERROR, DISK_FULL = 1, 2, 3


class Faulty:
    def __init__(self, start, folder):
        self.plan = np.memmap(folder / "plan", np.int32, "w+", shape=4)
        binary = BINARY.with_name("faced-faulty")
        self.daemon = start(binary=binary, env={"FAULTS_FILE": str(folder / "plan")})
        self.crops = self.daemon.client.collection("crops")

    def reset(self):
        self.crops.request("DELETE").expect(204, 404)
        self.daemon.client.create("crops", input="crop", size=[28, 24], auto_train=False)
        self.crops.enrol_all(gallery(3, 2))
        self.crops.train(method="pca", dims=2)

    @contextlib.contextmanager
    def failing(self, fault, after, lasting):
        self.plan[1:] = after, lasting, 0
        self.plan[0] = fault
        try:
            yield
        finally:
            self.plan[0] = 0

    @property
    def struck(self):
        return self.plan[3] > 0

    def state(self):
        """What the store lists, which the search must agree with."""
        if self.crops.request("GET").status == 404:
            return None
        people = sorted(item["identity"] for item in self.crops.faces())
        candidates = self.crops.identify(face(0), top_k=9)["candidates"]
        assert {candidate["identity"] for candidate in candidates} == set(people)
        assert self.crops.info()["faces"] == len(people)
        return people, self.crops.model()["method"]


@pytest.fixture
def faulty(start, tmp_path):
    return Faulty(start, tmp_path)


BATCH = {"faces": [{"identity": name, **face_fields(face(7))} for name in ("person-00", "new")]}
REQUESTS = {
    "batch": ("POST", "/faces/batch", BATCH),
    "identify": ("POST", "/identify", face_fields(face(0, 5))),
    "list": ("GET", "/identities"),
    "merge": ("PATCH", "/identities/person-00", {"name": "person-01", "merge": True}),
    "erase": ("DELETE", "/identities/person-00"),
    "train": ("POST", "/train?wait=true", {"method": "2dlda-parallel", "dims": [3, 2]}),
    "drop": ("DELETE", ""),
}


def chances():
    """Every one in the long form. Otherwise each of the first few, then ever fewer."""
    return (
        itertools.count()
        if LONG
        else itertools.accumulate(range(10**6), lambda n, _: n + 1 + n // 3)
    )


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("fault", [NO_MEMORY, IO_ERROR], ids=["memory", "disk"])
def test_a_fault_gives_an_error_and_no_half_done_write(faulty, fault, name):
    faulty.reset()
    before = faulty.state()
    faulty.crops.request(*REQUESTS[name]).expect(200, 204)
    after = state = faulty.state()
    refusals = 0
    for chance, lasting in ((chance, lasting) for chance in chances() for lasting in (False, True)):
        if state != before:
            faulty.reset()
        with faulty.failing(fault, chance, lasting):
            reply = faulty.crops.request(*REQUESTS[name])
        state = faulty.state()
        if reply.status < 400:
            assert state == after
        else:
            refusals += 1
            assert reply.refusal[0] in (500, 503), reply.body
            # An erasure may have to fall back on the fixed projection, but no face goes astray.
            assert state in (before, after) or state[0] == after[0]
        if not faulty.struck:
            break
    needs_no_disk = fault == IO_ERROR and name in ("identify", "list")
    assert refusals > 0 or needs_no_disk


def test_a_full_disk_stops_only_writes_and_only_while_it_lasts(faulty):
    faulty.reset()
    before = faulty.state()
    with faulty.failing(DISK_FULL, 0, lasting=True):
        for name in ("batch", "merge", "erase", "train"):
            assert faulty.crops.request(*REQUESTS[name]).refusal == (507, "disk_full")
        assert faulty.state() == before
        faulty.daemon.client.request("GET", "/readyz").expect(200)
    faulty.crops.enrol("new", face(7))
    assert faulty.crops.nearest(face(7))["identity"] == "new"


@pytest.mark.parametrize("fault", [DISK_FULL, IO_ERROR], ids=["full", "failing"])
def test_visits_wait_in_memory_while_the_disk_cannot_take_them(faulty, fault):
    client = faulty.daemon.client
    door = Door(client.create("door", **DOOR, sighting_days=1))
    with Webhook() as webhook:
        client.request("POST", "/v1/receivers", {"url": webhook.url}).expect(201)
        with faulty.failing(fault, 0, lasting=True):
            visits = [door.visit(person) for person in (ALICE, STRANGER, BOB)]
            eventually(lambda: "cannot be stored" in faulty.daemon.log)
            mended_at = datetime.now(UTC)
        eventually(lambda: len(webhook.taken) == 6)
    assert all(datetime.fromisoformat(event["timestamp"]) <= mended_at for event in webhook.taken)
    assert door.listed() == visits
    assert all(sighting["has_face"] for sighting in door.collection.sightings())


@pytest.mark.heavy
def test_the_faces_that_wait_for_the_disk_are_bounded(faulty):
    client = faulty.daemon.client
    size = 16384
    vectors = client.create("v", input="matrix", size=size, sighting_days=1, auto_train=False)
    with faulty.failing(DISK_FULL, 0, lasting=True):
        for source in range(520):
            vectors.identify(np.ones(size), source=str(source))
    eventually(lambda: len(vectors.sightings(limit=1000)) == 520)
    kept = sum(sighting["has_face"] for sighting in vectors.sightings(limit=1000))
    assert kept == (32 << 20) // (4 * size)
    assert b"faced_sighting_reports_dropped_total 8" in client.request("GET", "/metrics").body


def test_visits_and_events_outlast_failed_allocations(faulty):
    client = faulty.daemon.client
    door = Door(client.create("door", **DOOR, sighting_days=1))
    with Webhook() as webhook:
        client.request("POST", "/v1/receivers", {"url": webhook.url}).expect(201)
        for chance in itertools.takewhile(lambda chance: chance < 150, chances()):
            door.show(chance % 4, source=str(chance))
            with faulty.failing(NO_MEMORY, chance, lasting=False):
                for path in ("/strangers", "/sightings", "/identities/alice/export"):
                    with contextlib.suppress(http.client.IncompleteRead):
                        assert door.collection.request("GET", path).status in (200, 503)
            door.clear()
        visits = set(door.visits(BOB) + door.listed())
        eventually(lambda: len({event["id"] for event in webhook.taken}) == 2 * len(visits))

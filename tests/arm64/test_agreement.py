"""A data folder that this machine's build has filled gets the same answers from the ARM64 build,
on a processor without dot products and on one with them."""

import shutil

import numpy as np
import pytest
from harness.daemon import ROOT, Daemon
from harness.drawing import draw, encode, face, gallery
from harness.image_files import LOSSLESS, LOSSY
from harness.photos import jpeg, need_photos, scene
from harness.portraits import SOURCES, framed

NATIVE = ROOT / "build/faced"
COLLINS, HOPPER = SOURCES
VECTORS = np.random.default_rng(1).normal(size=(3020, 128))
PROBES, ENROLLED = VECTORS[:20], VECTORS[20:]


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("native"), binary=NATIVE) as daemon:
        need_photos(daemon.client)
        daemon.client.create("door").enrol(COLLINS, jpeg(framed(COLLINS), quality=60))
        vectors = daemon.client.create("vectors", input="matrix", size=128, auto_train=False)
        vectors.enrol_all((str(number), vector) for number, vector in enumerate(ENROLLED))
        crops = daemon.client.create("crops", input="crop", auto_train=False)
        crops.enrol_all(gallery(6, 3))
        crops.train()
    with daemon:
        yield daemon


@pytest.fixture(scope="module")
def emulated(processor, native, tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("emulated"), env={"QEMU_CPU": processor})
    native.stop()
    shutil.copytree(native.data, daemon.data)
    native.start()
    with daemon:
        yield daemon


@pytest.fixture
def agreed(native, emulated):
    """Identifies on both, and gives the verdicts if their candidates agree."""

    def identify(collection, probe, tolerance, **fields):
        ours, theirs = (
            daemon.client.collection(collection).identify_all(probe, **fields)
            for daemon in (emulated, native)
        )
        for one, other in zip(ours, theirs, strict=True):
            assert one["identity"] == other["identity"] and one["candidates"]
            for found, due in zip(one["candidates"], other["candidates"], strict=True):
                assert found["face"] == due["face"]
                assert found["distance"] == pytest.approx(due["distance"], abs=tolerance)
        return ours

    return identify


def test_a_photo_names_the_enrolled_and_not_the_stranger(agreed):
    both = scene((440, 220), (framed(COLLINS), 110, 110, 110), (framed(HOPPER), 330, 110, 90))
    verdicts = agreed("door", jpeg(both), 0.02)
    assert [verdict["identity"] for verdict in verdicts] == [COLLINS, None]


def test_search_finds_the_same_neighbours(agreed):
    for probe in PROBES:
        agreed("vectors", probe, 1e-4, top_k=10)


def test_every_format_is_decoded_alike(agreed):
    picture = draw(1).convert("RGB")
    for make in (LOSSLESS | LOSSY).values():
        agreed("crops", make(picture), 0.02, top_k=1)


def test_training_names_the_same_people(native, emulated):
    found = []
    for daemon in native, emulated:
        crops = daemon.client.create("trained", input="crop", auto_train=False)
        crops.enrol_all(gallery(6, 3))
        crops.train()
        found.append([crops.nearest(face(person, 4)) for person in range(6)])
        crops.request("DELETE").expect(204)
    for due, nearest in zip(*found, strict=True):
        assert nearest["identity"] == due["identity"]
        assert nearest["distance"] == pytest.approx(due["distance"], rel=0.01)


def test_a_worker_that_cannot_confine_itself_decodes_nothing(tmp_path):
    with Daemon(tmp_path, env={"QEMU_KEEP_SECCOMP": "1"}) as daemon:
        crops = daemon.client.create("crops", input="crop")
        reply = crops.request("POST", "/identify", body=encode(draw(1), "PNG"))
        assert reply.refusal == (415, "unsupported_format") and "seccomp" in reply.message
        crops.identify(encode(draw(1), "JPEG"))

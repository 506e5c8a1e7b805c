"""No client takes the memory, the queue or the time that the others need."""

import functools
import json
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import status_bytes
from harness.drawing import draw, encode, face
from harness.image_files import extent, heif_of, hevc_item
from harness.photos import need_photos, people, regulars
from harness.wire import Wire, logged, metrics
from PIL import Image

MIB = 1 << 20
IDENTIFY, BATCH = "/v1/collections/c/identify", "/v1/collections/c/faces/batch"
DESCRIBED, BUFFERED = 'faced_stage_seconds_count{stage="describe"}', "faced_buffered_bytes"


@pytest.fixture
def serve(start):
    """Starts a daemon that has the collection "c"."""

    def launch(*flags, **settings):
        daemon = start(*flags)
        settings = {"input": "crop", "auto_train": False} | settings
        daemon.collection = daemon.client.create("c", **settings)
        return daemon

    return launch


def new_key(daemon):
    return daemon.client.request("POST", "/v1/keys", {"role": "enroll"}).expect(201)["key"]


def wire_with(daemon, key):
    wire = Wire(daemon)
    wire.key = key
    return wire


def await_metric(daemon, series, check):
    eventually(lambda: check(metrics(daemon)[series]))


def peak_bytes(daemon):
    return status_bytes(daemon.process.pid, "VmHWM")


@functools.cache
def slow_image():
    """A few kilobytes that hold 24 megapixels."""
    return encode(draw(1).point(lambda grey: 255 * (grey > 128), "1").resize((6000, 4000)))


def batch_of(image, count, name="person"):
    items = [{"identity": f"{name}-{n}", **face_fields(image)} for n in range(count)]
    return json.dumps({"faces": items}).encode()


def begin_long_batch(daemon, key):
    return wire_with(daemon, key).post(BATCH, batch_of(slow_image(), 1000))


@pytest.mark.sqlite  # PostgreSQL's socket is out of reach in a user namespace
def test_the_budget_follows_the_memory_of_the_container(start):
    limit = (
        "mount -t tmpfs tmpfs /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && echo $0 | "
        "tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && "
        'exec "$@"'
    )
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", limit, str(512 * MIB)]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no test mount a cgroup's files")
    daemon = start(wrapper=wrapper)
    eventually(lambda: "Memory for requests: 128 MiB." in daemon.log)


def twelve_megapixels():
    picture = draw(1).convert("RGB").resize((4096, 3072), 0)
    tiles = [hevc_item(draw(1).convert("RGB").resize((512, 512)))] * 48
    grid = (b"grid", struct.pack(">2x2B2H", 5, 7, *picture.size), [extent(*picture.size)])
    return [
        heif_of([*tiles, grid], [(b"dimg", 49, *range(1, 49))], 49),
        encode(picture, "JPEG", progressive=True, subsampling=0),
        encode(picture.convert("L"), "GIF"),
        encode(picture, "TIFF", compression="tiff_adobe_deflate"),
        encode(picture, "WEBP", method=0),
    ]


@pytest.mark.heavy
def test_images_that_do_not_fit_together_take_turns(serve):
    daemon = serve("--max-buffered", "32M", "--threads", 8)
    files = twelve_megapixels() * 2
    before = peak_bytes(daemon)
    wires = [Wire(daemon).post(IDENTIFY, file, withheld=1) for file in files]
    most_resident = 0
    for wire in [wire.finish() for wire in wires]:
        while not wire.readable(0.005):
            most_resident = max(most_resident, daemon.resident_bytes())
        wire.reply().expect(200)
    # Each takes up to 84 MiB, in the daemon or in a worker. A worker itself takes 4 MiB.
    assert peak_bytes(daemon) - before < (32 + 84) * MIB
    assert most_resident - before < (32 + 84 + 4 * len(files)) * MIB
    await_metric(daemon, BUFFERED, lambda size: size == 0)


@pytest.mark.threads
def test_bodies_that_fill_the_budget_do_not_stop_their_own_images(serve):
    daemon = serve("--max-buffered", "8M", "--threads", 4)
    file = slow_image().ljust(MIB, b"\0")
    for wire in [Wire(daemon).post(IDENTIFY, file) for _ in range(4)]:
        wire.reply().expect(200)
    await_metric(daemon, BUFFERED, lambda size: size == 0)


@pytest.mark.heavy
def test_batches_of_tiny_files_with_large_crops_keep_to_the_budget(serve):
    daemon = serve("--max-buffered", "16M", descriptor="pixels", size=[512, 512])
    tiny = encode(draw(1).resize((8, 8)), "JPEG")
    before = peak_bytes(daemon)
    # Their crops take 100 MiB.
    for wire in [Wire(daemon).post(BATCH, batch_of(tiny, 200, name)) for name in "ab"]:
        wire.reply().expect(200)
    assert daemon.collection.info()["faces"] == 400
    assert peak_bytes(daemon) - before < 40 * MIB


def test_a_batch_that_is_put_aside_is_stored_as_it_came(serve):
    daemon = serve(size=[512, 512])
    crops = daemon.collection
    files = [face(person) for person in range(6)]
    together = crops.enrol_all(("together", file) for file in files)
    alone = [crops.enrol("alone", file) for file in files]

    def pictures(ids):
        return [crops.request("GET", f"/faces/{id}/image").body for id in ids]

    assert pictures(together) == pictures(alone)
    assert len(set(pictures(alone))) == len(files)
    assert not list(daemon.data.glob("batch*"))


def test_the_features_of_a_batch_count_as_buffered(serve):
    daemon = serve("--max-buffered", "4M", input="matrix", size=16384)
    # The body, and what is decoded from it, take 3.3 MiB.
    reply = Wire(daemon).post(BATCH, batch_of(np.ones(16384), 20)).reply()
    assert reply.refusal == (413, "body_too_large")
    assert daemon.collection.names() == []
    await_metric(daemon, BUFFERED, lambda size: size == 0)


@pytest.mark.threads
@pytest.mark.parametrize("keyless", [False, True])
def test_stalled_uploads_give_way_to_another_key(serve, keyless):
    daemon = serve("--max-buffered", "8M")
    key = new_key(daemon)
    line = "GET /healthz" if keyless else f"POST {IDENTIFY}"
    hogs = [wire_with(daemon, key).begin(line, f"Content-Length: {2 * MIB}") for _ in range(8)]
    for hog in hogs:
        hog.send(bytes(MIB + (128 << 10)))
    await_metric(daemon, BUFFERED, lambda size: size == 8 * MIB)
    Wire(daemon).post(IDENTIFY, face(1).ljust(MIB, b"\0")).reply().expect(200)
    assert 2 <= sum(hog.closed() for hog in hogs) <= 6


@pytest.mark.threads
def test_work_that_fills_the_budget_gives_way_to_another_key(serve):
    daemon = serve("--max-buffered", "16M", "--threads", 1)
    body = batch_of(slow_image().ljust(10_000, b"\0"), 500)
    hog = wire_with(daemon, new_key(daemon)).post(BATCH, body)
    await_metric(daemon, DESCRIBED, lambda count: count > 0)
    Wire(daemon).post(IDENTIFY, face(1).ljust(2 * MIB, b"\0")).reply().expect(200)
    assert hog.reply().refusal == (503, "overloaded")
    assert daemon.collection.names() == []


@pytest.mark.threads
def test_a_key_that_fills_the_queue_shuts_no_other_out(serve):
    daemon = serve("--threads", 1, "--queue-length", 4)
    key = new_key(daemon)
    hogs = [begin_long_batch(daemon, key) for _ in range(10)]
    refused = eventually(lambda: [hog for hog in hogs if hog.readable()])
    assert refused[0].reply().refusal == (503, "overloaded")
    described = metrics(daemon)[DESCRIBED]
    await_metric(daemon, DESCRIBED, lambda count: count > described + 5)
    await_metric(daemon, 'faced_queue_length{lane="large"}', lambda length: length >= 4)
    Wire(daemon).post(IDENTIFY, slow_image()).reply().expect(200)
    for hog in hogs:
        hog.close()


def test_the_waits_of_a_batch_do_not_add_up(serve):
    daemon = serve("--threads", 1, "--request-seconds", 1)
    keys = [new_key(daemon) for _ in range(4)]
    batch = Wire(daemon).post(BATCH, batch_of(slow_image(), 12))
    await_metric(daemon, DESCRIBED, lambda count: count > 0)
    rivals = [begin_long_batch(daemon, key) for key in keys]
    batch.reply().expect(200)
    assert daemon.collection.info()["faces"] == 12
    for rival in rivals:
        rival.close()


@pytest.mark.threads
@pytest.mark.parametrize("stopping", [False, True])
def test_an_abandoned_batch_stops_and_stores_nothing(serve, stopping):
    daemon = serve()
    batch = begin_long_batch(daemon, daemon.key)
    await_metric(daemon, DESCRIBED, lambda count: count > 0)
    batch.close()
    if stopping:
        daemon.stop()
        daemon.start()
    assert logged(daemon, status=499, method="POST")
    assert daemon.client.collection("c").names() == []


@pytest.mark.heavy
def test_an_abandoned_listing_of_conflicts_stops(start):
    daemon = start("--threads", 1)
    need_photos(daemon.client)
    photo = people()[regulars()[0]][0].read_bytes()
    photos = daemon.client.create("c", auto_train=False)
    photos.enrol_all(((f"twin-{n}", photo) for n in range(50)), force=True, face=0)
    # Each of its faces waits behind all of these.
    blank = batch_of(encode(Image.new("1", (1920, 1080))), 1000)
    rivals = [wire_with(daemon, new_key(daemon)).post(BATCH, blank) for _ in range(12)]
    await_metric(daemon, 'faced_queue_length{lane="photo"}', lambda length: length == 10)
    listing = Wire(daemon).begin("GET /v1/collections/c/conflicts?limit=1000")
    await_metric(daemon, 'faced_queue_length{lane="photo"}', lambda length: length == 11)
    listing.close()
    assert logged(daemon, status=499, method="GET")
    for rival in rivals:
        rival.close()


@pytest.mark.threads
def test_a_deletion_ends_however_fast_others_enrol(serve):
    daemon = serve(input="matrix", size=8)
    vectors = daemon.collection
    vectors.enrol_all((f"old-{n}", [n] * 8) for n in range(1000))
    admin = {"role": "admin", "collection": "c"}
    key = daemon.client.request("POST", "/v1/keys", admin).expect(201)["key"]
    with ThreadPoolExecutor(1) as pool:
        path, headers = "/api/v1/recognition/subjects", {"x-api-key": key}
        deletion = pool.submit(daemon.client.request, "DELETE", path, headers=headers)
        enrolled = 1000
        while not deletion.done():
            vectors.enrol_all((f"new-{enrolled + n}", [n] * 8) for n in range(250))
            enrolled += 250
    left = vectors.names()
    assert not [name for name in left if name.startswith("old")]
    assert deletion.result().expect(200)["deleted"] == enrolled - len(left)

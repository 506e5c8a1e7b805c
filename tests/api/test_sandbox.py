"""Every image but a JPEG is decoded by a confined worker, whose failure costs one request."""

import os
import re
import resource
import select
import signal
from pathlib import Path

import pytest
from harness.client import eventually
from harness.daemon import PATIENCE, status_bytes
from harness.drawing import draw, encode
from harness.image_files import heic
from harness.wire import Wire, logged, metrics

IDENTIFY = "/v1/collections/c/identify"
KEY = "an-admin-key-that-no-worker-may-see"
PNG, JPEG = encode(draw(1), "PNG"), encode(draw(1), "JPEG")


@pytest.fixture
def daemon(start):
    running = start(env={"FACED_ADMIN_KEY": KEY})
    running.client.create("c", input="crop", auto_train=False)
    return running


def identify(daemon, file, key=KEY):
    wire = Wire(daemon)
    wire.key = key
    return wire.post(IDENTIFY, file)


def status_of(pid):
    return dict(re.findall(r"(\w+):\s*(\S+)", Path(f"/proc/{pid}/status").read_text()))


def only_worker(daemon):
    identify(daemon, PNG).reply().expect(200)
    (worker,) = daemon.workers()
    return worker


def request_that_hangs(daemon):
    """Returns once the request has been handed to a worker that will never answer."""
    worker = only_worker(daemon)
    os.kill(worker, signal.SIGSTOP)
    eventually(lambda: status_of(worker)["State"] == "T")
    # The daemon sets the limit anew for each job.
    unset = 1 << 40, resource.prlimit(worker, resource.RLIMIT_DATA)[1]
    resource.prlimit(worker, resource.RLIMIT_DATA, unset)
    wire = identify(daemon, PNG)
    eventually(lambda: resource.prlimit(worker, resource.RLIMIT_DATA) != unset)
    return worker, wire


def test_only_jpeg_is_decoded_in_the_daemon(daemon):
    identify(daemon, JPEG).reply().expect(200)
    assert daemon.workers() == []
    assert identify(daemon, b"no image").reply().refusal == (415, "unsupported_format")
    assert len(daemon.workers()) == 1


def test_a_worker_is_confined_and_holds_nothing_of_the_daemon(daemon):
    folder = Path(f"/proc/{only_worker(daemon)}")
    status = status_of(folder.name)
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    for thread in (folder / "task").iterdir():
        assert status_of(thread.name)["Seccomp"] == "2"
    files = sorted(os.readlink(link).split(":")[0] for link in (folder / "fd").iterdir())
    assert files == ["/dev/null", "/dev/null", "socket"]
    assert KEY.encode() not in (folder / "environ").read_bytes()
    assert (folder / "oom_score_adj").read_text() == "1000\n"


@pytest.mark.heavy  # the sanitizers cannot run under a limit
def test_a_worker_may_take_only_the_memory_that_its_image_needs(daemon):
    worker = only_worker(daemon)
    small = resource.prlimit(worker, resource.RLIMIT_DATA)[0]
    assert small - status_bytes(worker, "VmData") < (52 + 4 * os.cpu_count()) << 20
    identify(daemon, encode(draw(1).resize((2000, 2000)), "PNG")).reply().expect(200)
    assert 2000 * 2000 * 8 < resource.prlimit(worker, resource.RLIMIT_DATA)[0] - small < 64 << 20


def test_a_worker_serves_one_key_and_few_stay_idle(daemon):
    seen = {only_worker(daemon)}
    for _ in range(10):
        key = daemon.client.request("POST", "/v1/keys", {"role": "identify"}).expect(201)["key"]
        for _ in range(2):
            identify(daemon, PNG, key).reply().expect(200)
        (new,) = set(daemon.workers()) - seen
        seen.add(new)
    assert len(daemon.workers()) == 8
    daemon.stop()
    assert not [pid for pid in seen if Path(f"/proc/{pid}").exists()]


@pytest.mark.threads
def test_a_crash_costs_one_request(daemon):
    worker, wire = request_that_hangs(daemon)
    os.kill(worker, signal.SIGKILL)
    reply = wire.reply()
    assert reply.refusal == (422, "bad_image") and "crashed" in reply.message
    assert only_worker(daemon) != worker


def test_a_worker_that_dies_while_idle_costs_none(daemon):
    worker = only_worker(daemon)
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: status_of(worker)["State"] == "Z" and status_of(worker)["Threads"] == "1")
    assert only_worker(daemon) != worker


@pytest.mark.threads
def test_a_hang_costs_one_request(daemon):
    worker, wire = request_that_hangs(daemon)
    identify(daemon, PNG).reply().expect(200)
    reply = wire.reply()
    assert reply.refusal == (422, "bad_image") and "after 5 seconds" in reply.message
    assert worker not in daemon.workers()
    eventually(lambda: metrics(daemon)["faced_buffered_bytes"] == 0)


def test_a_worker_that_cannot_start_is_the_servers_fault(start, tmp_path):
    daemon = start(env={"LD_LIBRARY_PATH": str(tmp_path)})
    crops = daemon.client.create("c", input="crop")
    (tmp_path / "libseccomp.so.2").touch()
    assert identify(daemon, PNG, daemon.key).reply().refusal == (503, "decoder_unavailable")
    (tmp_path / "libseccomp.so.2").unlink()
    crops.identify(PNG)


def test_a_large_limit_on_stacks_leaves_room_for_a_decoders_threads(start):
    daemon = start(wrapper=["prlimit", f"--stack={128 << 20}:"])
    daemon.client.create("c", input="crop").identify(heic(PNG))


def test_decoding_stops_when_the_client_leaves(daemon):
    _, wire = request_that_hangs(daemon)
    wire.close()
    assert logged(daemon, status=499, method="POST")
    assert daemon.workers() == [] and "stopped after" not in daemon.log


def test_a_worker_ends_with_a_daemon_that_is_killed(daemon):
    worker = only_worker(daemon)
    exit_notice = os.pidfd_open(worker)
    daemon.kill()
    assert select.select([exit_notice], [], [], PATIENCE)[0]
    os.close(exit_notice)

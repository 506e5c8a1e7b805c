"""Each limit refuses what is past it, and leaves other clients served."""

import json
import os
import resource
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from harness.client import eventually, face_fields
from harness.drawing import draw, encode, face
from harness.wire import Wire, logged, metrics

MIB = 1 << 20
IDENTIFY = "/v1/collections/c/identify"
TOO_LARGE = (413, "body_too_large")
OVERLOADED = (503, "overloaded")


@pytest.fixture
def serve(start):
    """Starts a daemon that has the collection "c", with alice in it."""

    def launch(*flags):
        daemon = start(*flags)
        daemon.collection = daemon.client.create("c", input="crop", auto_train=False)
        daemon.collection.enrol("alice", face(1))
        return daemon

    return launch


def padded(size):
    """A good request of exactly this size."""
    return json.dumps(face_fields(face(1, 1))).encode().ljust(size)


def identify(daemon, body):
    return daemon.client.request("POST", IDENTIFY, body=body)


def assert_serving(daemon):
    Wire(daemon).post(IDENTIFY, face(1, 1)).reply().expect(200)


def await_metric(daemon, series, check):
    eventually(lambda: check(metrics(daemon)[series]))


@contextmanager
def stalled_enrolment(daemon):
    """An enrolment that stays in its handler, waiting for a lock on the database."""
    described = 'faced_stage_seconds_count{stage="describe"}'
    before = metrics(daemon)[described]
    with closing(sqlite3.connect(daemon.data / "faced.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        wire = Wire(daemon).post("/v1/collections/c/faces?identity=bob", face(2))
        await_metric(daemon, described, lambda count: count > before)
        yield wire


def test_the_body_limit_is_exact_for_plain_and_chunked_bodies(serve):
    daemon = serve("--max-body", "100K")
    for send in (lambda body: body, lambda body: iter([body[:999], body[999:]])):
        identify(daemon, send(padded(102400))).expect(200)
        reply = identify(daemon, send(padded(102401)))
        assert reply.refusal == TOO_LARGE
        assert "102400" in reply.message


@pytest.mark.parametrize("headers", [(), ("Expect: 100-continue",)])
def test_a_declared_size_is_refused_before_the_body_is_sent(daemon, create, headers):
    wire = Wire(daemon).begin(f"POST {create().path}/faces", f"Content-Length: {10**12}", *headers)
    assert wire.socket.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
    assert wire.reply().refusal == TOO_LARGE


def test_a_client_that_sends_all_before_it_reads_gets_its_refusal(serve):
    daemon = serve("--max-body", "1M")
    body = bytes(32 * MIB)
    assert identify(daemon, body).refusal == TOO_LARGE
    assert identify(daemon, iter([body])).refusal == TOO_LARGE
    assert daemon.client.with_key(None).request("POST", IDENTIFY, body=body).status == 401
    await_metric(daemon, "faced_buffered_bytes", lambda size: size == 0)


@pytest.mark.heavy
def test_the_defaults_admit_a_50_megapixel_photo_as_base64(create):
    photo = encode(draw(1).resize((8192, 6144), 0), "JPEG").ljust(30 * MIB, b"\0")
    assert create().identify(photo)["box"]["width"] == 8192


def test_the_pixel_limit(serve):
    daemon = serve("--max-pixels", 92 * 112)
    assert identify(daemon, encode(draw(1).resize((93, 112)))).status == 413


def test_too_many_json_values_are_refused(create):
    reply = create().request("POST", "/identify", body=b'{"image":[' + b"0," * MIB + b"0]}")
    assert reply.refusal == (413, "json_too_large")


def test_parsed_json_counts_as_buffered(serve):
    daemon = serve("--max-buffered", "4M")
    identify(daemon, padded(200_000)).expect(200)
    reply = identify(daemon, b'{"image":[' + b"0," * 100_000 + b"0]}")
    assert reply.refusal == TOO_LARGE
    assert "max_buffered" in reply.message


def test_a_full_buffer_refuses_large_bodies_until_there_is_room(serve):
    daemon = serve("--max-buffered", "8M")
    hogs = [Wire(daemon).post(IDENTIFY, bytes(4 * MIB), withheld=1) for _ in range(2)]
    await_metric(daemon, "faced_buffered_bytes", lambda size: size > 7.7 * MIB)
    reply = identify(daemon, padded(MIB))
    assert reply.refusal == OVERLOADED
    assert reply.headers["Retry-After"] == "1"
    assert_serving(daemon)
    hogs.clear()
    await_metric(daemon, "faced_buffered_bytes", lambda size: size == 0)
    identify(daemon, padded(MIB)).expect(200)


def open_slow_connections(daemon, count):
    """In turn: silent, within the request line, within the headers, and within the body."""
    kinds = [
        lambda wire: wire,
        lambda wire: wire.send("GET /"),
        lambda wire: wire.send("GET / HTTP/1.1\r\nX: "),
        lambda wire: wire.begin(f"POST {IDENTIFY}", f"Content-Length: {50 * MIB}"),
    ]
    return [kinds[i % 4](Wire(daemon)) for i in range(count)]


def test_dripping_does_not_put_off_the_deadline(serve):
    daemon = serve("--request-seconds", 1, "--idle-seconds", 1)
    wires = [*open_slow_connections(daemon, 4), Wire(daemon)]
    wires[-1].begin("GET /healthz").reply().expect(200)

    def drip_until_closed():
        for wire in wires[1:]:
            wire.drip()
        return all(wire.closed() for wire in wires)

    eventually(drip_until_closed, 30)
    assert logged(daemon, status=408, method="POST")
    assert_serving(daemon)


@pytest.mark.parametrize("limit", [1024, 50])
def test_a_thousand_slow_connections_do_not_starve_a_good_client(serve, limit):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    daemon = serve("--max-connections", limit)
    wires = open_slow_connections(daemon, 1000)
    for _ in range(3):
        for wire in wires[1::4] + wires[2::4] + wires[3::4]:
            wire.drip()
        assert_serving(daemon)
    still_open = sum(not wire.closed() for wire in wires)
    assert still_open == 1000 if limit > 1000 else still_open < limit


def test_an_upload_outlasts_idle_connections_at_the_limit(serve):
    daemon = serve("--max-connections", 4)
    upload = Wire(daemon).post(IDENTIFY, face(1, 1), withheld=1)
    idle = [Wire(daemon) for _ in range(2)]
    assert not upload.readable(1.5)
    newcomers = [Wire(daemon) for _ in range(2)]
    eventually(lambda: any(wire.closed() for wire in idle))
    upload.finish().reply().expect(200)
    assert not any(wire.closed() for wire in newcomers)


@pytest.mark.sqlite
def test_a_slow_request_stalls_no_other_and_is_never_cut_off(serve):
    daemon = serve("--threads", 1, "--request-seconds", 1, "--idle-seconds", 1)
    with stalled_enrolment(daemon) as enrolment:
        assert_serving(daemon)
        assert not enrolment.readable(1.5)
    enrolment.reply().expect(201)


@pytest.mark.sqlite
def test_when_every_connection_is_at_work_a_newcomer_gets_503(serve):
    daemon = serve("--max-connections", 1)
    with closing(sqlite3.connect(daemon.data / "faced.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        enrolment = Wire(daemon).post("/v1/collections/c/faces?identity=bob", face(2))
        assert not enrolment.readable(1)
        assert Wire(daemon).begin("GET /healthz").reply().refusal == OVERLOADED
    enrolment.reply().expect(201)


@pytest.mark.threads
def test_a_full_queue_answers_503_and_small_requests_go_on(serve):
    daemon = serve("--threads", 1, "--queue-length", 1)
    large = encode(draw(1).resize((4000, 3000), 0), compress_level=1)
    wires = [Wire(daemon).post(IDENTIFY, large, withheld=1) for _ in range(12)]
    for wire in wires:
        wire.finish()
    assert_serving(daemon)
    replies = [wire.reply() for wire in wires]
    assert {reply.status for reply in replies} == {200, 503}
    assert {reply.refusal for reply in replies if reply.status == 503} == {OVERLOADED}


@pytest.mark.sqlite
def test_stopping_finishes_what_has_begun_and_refuses_the_rest(serve):
    daemon = serve()
    idle, silent, upload = Wire(daemon), Wire(daemon), Wire(daemon).offer(IDENTIFY, face(1, 1))

    def refuses_connections():
        try:
            Wire(daemon)
        except ConnectionError:
            return True

    with stalled_enrolment(daemon) as enrolment:
        daemon.process.terminate()
        eventually(refuses_connections)
        assert idle.begin("GET /healthz").reply().refusal == (503, "stopping")
        upload.finish().reply().expect(200)
    enrolment.reply().expect(201)
    assert silent.closed(60)
    daemon.stop()
    assert daemon.start().client.collection("c").names() == ["alice", "bob"]


def test_headers_past_the_limit_are_refused(daemon):
    Wire(daemon).begin("GET /healthz", "Cookie: " + "x" * 16_000).reply().expect(200)
    assert Wire(daemon).begin("GET /healthz", "Cookie: " + "x" * 33_000).reply().status == 431


@pytest.mark.heavy
def test_under_a_cap_on_memory_each_request_is_answered(serve):
    daemon = serve()
    process = Path(f"/proc/{daemon.process.pid}")
    if "san.so" in (process / "maps").read_text():
        pytest.skip("a sanitizer cannot run under a cap on memory")
    # A connection needs memory for its thread, so these come first.
    wires = [Wire(daemon) for _ in range(10)]
    for wire in wires:
        wire.post(IDENTIFY, face(1, 1)).reply().expect(200)
    # The sixth field counts private writable memory and the stack.
    used = int((process / "statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (used + 48 * MIB,) * 2)
    cases = [
        (bytes(65 * MIB), 413),
        (bytes(60 * MIB), 503),
        (b'{"image":[' + b"0," * 2_000_000 + b"0]}", 413),
        (b"[" * MIB, 400),
        (b'{"image":[' + b"0," * 1_000_000 + b"0]}", 503),
    ]
    for body, status in cases:
        assert wires.pop().post(IDENTIFY, body).reply().refusal[0] == status
    with ThreadPoolExecutor(len(wires)) as pool:
        replies = pool.map(lambda wire: wire.post(IDENTIFY, bytes(20 * MIB)).reply(), wires)
        assert {reply.refusal[0] for reply in replies} <= {415, 503}
    wires[0].post(IDENTIFY, face(1, 1)).reply().expect(200)

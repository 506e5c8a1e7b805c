"""The log, the metrics, and the headers that every reply carries."""

import fcntl
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from harness.client import eventually
from harness.daemon import ROOT
from harness.drawing import face
from harness.wire import Wire, log_lines, logged, metrics

IDENTIFY = "/v1/collections/{collection}/identify"


@pytest.mark.parametrize("path", ["/healthz", "/openapi.yaml", "/v1/keys", "/nowhere", "/%00"])
def test_every_reply_has_the_safe_headers_and_a_line_in_the_log(daemon, path):
    reply = daemon.client.with_key(None).request("GET", path)
    assert reply.headers.get_all("X-Content-Type-Options") == ["nosniff"]
    assert reply.headers.get_all("Cache-Control") == ["no-store"]
    assert reply.headers["WWW-Authenticate"] == ("Bearer" if reply.status == 401 else None)
    (line,) = logged(daemon, id=reply.headers["X-Request-Id"])
    assert (line["method"], line["status"], line["sent"]) == ("GET", reply.status, len(reply.body))
    assert (line["client"], line["level"], line["received"]) == ("127.0.0.1", "info", 0)
    written = datetime.strptime(line["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs((datetime.now(UTC) - written).total_seconds()) < 600


def test_nothing_that_a_client_wrote_reaches_the_log_or_the_metrics(start):
    daemon = start()
    collection = daemon.client.create("c", input="crop")
    collection.request("POST", "/faces", body=face(1), identity="Secret").expect(201)
    collection.person("GET", "Secret").expect(200)
    collection.request("POST", "/identify", {"Secret": 1}).expect(400)
    daemon.client.with_key("Secret").request("GET", "/v1/keys").expect(401)
    daemon.client.request("Secret", "/Secret", headers={"X-Request-Id": "Secret"}).expect(404)
    text = str(metrics(daemon))
    daemon.stop()
    assert "Secret" not in text + daemon.log
    assert daemon.key not in text + daemon.log
    routes = [line.get("route") for line in log_lines(daemon)]
    assert "/v1/collections/{collection}/identities/{name}" in routes


def test_an_abandoned_request_is_logged(daemon, create):
    Wire(daemon).post(f"{create().path}/identify", bytes(12346), withheld=1).close()
    assert logged(daemon, status=499, route=IDENTIFY)


@pytest.mark.threads
def test_concurrent_requests_are_each_logged_and_counted_once(start):
    daemon = start()
    collection = daemon.client.create(
        "c", input="matrix", size=[2, 1], metric="euclidean", threshold=1
    )
    collection.enrol("alice", [0, 1])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(collection.identify, [[0, 1]] * 150 + [[5, 5]] * 50))
    collection.request("POST", "/identify", {}).expect(400)
    timed = f'faced_request_seconds_count{{route="{IDENTIFY}"}}'
    eventually(lambda: metrics(daemon)[timed] == 201)
    expected = {
        f'faced_requests_total{{route="{IDENTIFY}",status="200"}}': 200,
        f'faced_requests_total{{route="{IDENTIFY}",status="400"}}': 1,
        f'faced_request_seconds_bucket{{route="{IDENTIFY}",le="+Inf"}}': 201,
        'faced_stage_seconds_count{stage="search"}': 200,
        "faced_matches_total": 150,
        "faced_unknowns_total": 50,
        'faced_gallery_faces{collection="c"}': 1,
    }
    eventually(lambda: expected.items() <= metrics(daemon).items())
    daemon.stop()
    ids = [line["id"] for line in log_lines(daemon) if line.get("route") == IDENTIFY]
    assert len(ids) == len(set(ids)) == 201


def test_the_metrics_are_well_formed_and_in_the_manual(daemon, create):
    create()
    manual, family = (ROOT / "docs/reference/metrics.md").read_text(), None
    for line in daemon.client.request("GET", "/metrics").body.decode().splitlines():
        if declared := re.fullmatch(r"# TYPE (\w+) (counter|gauge|histogram)", line):
            family = declared[1]
            assert f"`{family}`" in manual
        elif not line.startswith("# HELP "):
            labels = r'(\{\w+="[^"]*"(,\w+="[^"]*")*\})?'
            assert re.fullmatch(rf"{family}(_bucket|_sum|_count)?{labels} [\d.e+-]+", line)


def test_a_higher_level_leaves_good_requests_out(start):
    daemon = start("--log-level", "warning")
    daemon.client.request("GET", "/healthz").expect(200)
    daemon.stop()
    assert not [line for line in log_lines(daemon) if line["level"] == "info"]


def test_a_log_that_nobody_reads_stalls_nothing(start, tmp_path):
    os.mkfifo(tmp_path / "log")
    with open(tmp_path / "log", "r+b", buffering=0) as unread:
        fcntl.fcntl(unread, fcntl.F_SETPIPE_SZ, 4096)
        daemon = start(folder=tmp_path)
        burst = "GET /healthz HTTP/1.1\r\nHost: faced\r\n\r\n" * 200
        burst += "GET /healthz HTTP/1.0\r\n\r\n"

        def overflows():
            wire = Wire(daemon).send(burst)
            assert wire.socket.makefile("rb").read().count(b" 200 OK") == 201
            return metrics(daemon)["faced_log_lines_dropped_total"]

        eventually(overflows)
        assert daemon.end(signal.SIGTERM) == 0

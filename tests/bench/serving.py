"""A daemon with its default settings, and load on it from wrk."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness.client import face_fields
from harness.daemon import BINARY, Daemon

from bench.measure import within

JSON = {"Content-Type": "application/json"}
LONGEST_LOAD = "300s"


def scratch():
    """Not in /tmp, which may be in memory, where a sync costs nothing."""
    return tempfile.TemporaryDirectory(dir=BINARY.parent / "bench")


@contextmanager
def serving():
    with scratch() as folder, Daemon(folder) as daemon:
        yield daemon


def peak_bytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def processor_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def name_of(label):
    return f"person-{label:07}"


def batch_body(labels, faces, **fields):
    pairs = zip(labels, faces, strict=True)
    items = [{"identity": name_of(label), **face_fields(face), **fields} for label, face in pairs]
    return json.dumps({"faces": items}).encode()


def post_batch(collection, body):
    reply = collection.request("POST", "/faces/batch", body=body, headers=JSON)
    assert reply.status == 200 and b'"error"' not in reply.body, reply.body[:500]


def load(url, key, probes, connections, meanwhile):
    """Posts the probes for as long as `meanwhile` runs, and gives load.lua's summary."""
    with tempfile.NamedTemporaryFile("w") as bodies:
        bodies.writelines(json.dumps(face_fields(probe)) + "\n" for probe in probes)
        bodies.flush()
        command = ["wrk", "-t1", f"-c{connections}", "-d", LONGEST_LOAD, "--timeout", "30s"]
        command += ["-H", f"Authorization: Bearer {key}", "-s", Path(__file__).parent / "load.lua"]
        with subprocess.Popen([*command, url, bodies.name], stdout=subprocess.PIPE) as wrk:
            try:
                time.sleep(0.2)
                meanwhile()
            finally:
                wrk.send_signal(signal.SIGINT)
            summary = json.loads(wrk.stdout.readlines()[-1])
    assert summary["failures"] == 0, f"{url} failed: {summary}"
    return summary


def identify_load(collection, *arguments):
    client = collection.client
    return load(f"{client.url}{collection.path}/identify", client.key, *arguments)


def disturbed(effort, what, collection, probes, disturbances):
    """Rows of one client's 99th percentile, under each named disturbance of its collection."""
    rest = partial(time.sleep, effort.load_seconds)
    # The least of several, since one hiccup of the machine would flatter every ratio.
    usual = min(identify_load(collection, probes, 1, rest)["p99"] for _ in range(effort.rounds))
    for name, disturbance in disturbances.items():
        p99 = identify_load(collection, probes, 1, disturbance)["p99"]
        yield within(f"99th percentile of {what}, during {name}", p99, "undisturbed", usual, 3)

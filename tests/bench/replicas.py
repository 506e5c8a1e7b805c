"""What PostgreSQL costs: identification beside SQLite, and the costs behind the capacity table."""

import argparse
import itertools
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from harness.daemon import BINARY, Daemon
from harness.postgres import Postgres

from bench.measure import duration, figure, megabytes, rate, row, seconds, shared, verdict
from bench.serving import batch_body, identify_load, name_of, peak_bytes, post_batch, scratch

SIZE, BATCH, CLIENTS = 128, 1000, 8
ROUNDS, ROUND_SECONDS = 9, 3


def processor_seconds(pid):
    """Of the process and its children."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(processor_seconds, children))


class Meter:
    """The time of a block, and the processor time that the servers took for it."""

    def __init__(self, *servers):
        self.servers = servers

    def read(self):
        running = [server.process.pid for server in self.servers if server.process]
        return time.perf_counter(), sum(map(processor_seconds, running))

    def __enter__(self):
        self.start = self.read()
        return self

    def __exit__(self, *_):
        self.seconds, self.work = np.subtract(self.read(), self.start)

    def cells(self):
        return duration(self.seconds), duration(self.work)


@contextmanager
def servers():
    """PostgreSQL, a daemon on SQLite and two replicas, none of which has been started."""
    settings = {"fsync": "on", "shared_buffers": "1GB", "max_wal_size": "4GB"}
    with scratch() as folder, Postgres(**settings) as postgres:
        env = {"FACED_DATABASE": postgres.database("bench"), "FACED_ADMIN_KEY": "the-same-on-all"}
        daemons = [Daemon(f"{folder}/{i}", env=env if i else {}) for i in range(3)]
        try:
            yield postgres, *daemons
        finally:
            for daemon in daemons:
                daemon.stop()


def throughput(postgres, daemon, name, probes):
    """Seconds and processor seconds for each identification."""
    with Meter(postgres, daemon) as meter:
        wait = partial(time.sleep, ROUND_SECONDS)
        each = identify_load(daemon.client.collection(name), probes, CLIENTS, wait)["seconds_each"]
    return each, meter.work / (meter.seconds / each)


def photos(_):
    files = [path.read_bytes() for path in sorted(shared("data/lfw").glob("*/*_0001.*"))[:100]]
    vectors = np.random.default_rng(0).normal(size=(100, SIZE))
    yield row(f"Identify, {CLIENTS} clients", "SQLite", "PostgreSQL", "Kept", "Kept, by CPU time")
    yield row(*["---"] * 5)
    with servers() as (postgres, *daemons, _):
        for daemon in daemons:
            client = daemon.start().client
            named = [(name_of(label), file) for label, file in enumerate(files)]
            client.create("photos", auto_train=False).enrol_all(named, face=0, force=True)
            matrices = client.create("matrices", input="matrix", size=SIZE, auto_train=False)
            post_batch(matrices, batch_body(range(len(vectors)), vectors))
        for name, probes in ("photos", files), ("matrices", vectors):
            rounds = np.array(
                [[throughput(postgres, d, name, probes) for d in daemons] for _ in range(ROUNDS)]
            )
            kept = [f"{share:.0%}" for share in np.median(rounds[:, 0] / rounds[:, 1], axis=0)]
            if name == "photos":
                kept[0] = verdict(kept[0], int(kept[0][:-1]) >= 80)
            yield row(name, *map(rate, np.median(rounds[:, :, 0], axis=0)), *kept)
        crops = "SELECT avg(length(crop))::int FROM samples WHERE length(crop) > 0"
        size = int(postgres.sql(postgres.database("bench"), crops))
        yield f"\nA photo's stored crop takes {size:,} bytes on average."


def fill(daemon, faces):
    """One face for each person."""
    collection = daemon.client.create("large", input="matrix", size=SIZE, auto_train=False)
    looks = np.random.default_rng(0)
    for first in range(0, faces, BATCH):
        vectors = looks.normal(size=(BATCH, SIZE))
        post_batch(collection, batch_body(range(first, first + BATCH), vectors))


def single_writes(daemons, count):
    def enrol(label):
        collection = daemons[label % len(daemons)].client.collection("large")
        collection.enrol(f"late-{label}", np.random.default_rng(label).normal(size=SIZE))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(enrol, range(count)))


def longest_wait(collection, probes, work):
    """Of one client that identifies ten times a second, for as long as the work runs."""
    waits = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        for probe in itertools.takewhile(lambda _: not running.done(), itertools.cycle(probes)):
            waits.append(seconds(collection.identify, probe))
            time.sleep(0.1)
        running.result()
    return max(waits)


def copying(postgres, alone, faces):
    fill(alone.start(), faces)
    alone.stop()
    command = [BINARY, "copy", "--data", alone.data, "--database", postgres.database("copy")]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def capacity(faces):
    probes = np.random.default_rng(1).normal(size=(50, SIZE))
    yield row(f"With {faces:,} faces of {SIZE} numbers", "Measured", "CPU time")
    yield row(*["---"] * 3)
    with servers() as (postgres, alone, first, second):
        with Meter(postgres, first.start()) as meter:
            fill(first, faces)
        yield row(f"Enrol them in batches of {BATCH:,}", *meter.cells())
        size = postgres.sql(
            postgres.database("bench"), "SELECT pg_database_size(current_database())"
        )
        yield row("Size of the database", megabytes(int(size)), "")
        with Meter(postgres, second) as meter:
            second.start()
        yield row("Start a replica", *meter.cells())
        yield row("Its memory", megabytes(second.resident_bytes()), "")
        near, far = (daemon.client.collection("large") for daemon in (first, second))
        with Meter(postgres, second) as meter:
            usual = statistics.median(seconds(far.identify, probe) for probe in probes)
        yield row("Identify a stranger", duration(usual), duration(meter.work / len(probes)))
        with Meter(postgres, first, second) as meter:
            single_writes([first, second], 1000)
        yield row("Enrol 1,000 one by one, on two replicas", *meter.cells())
        with Meter(postgres, first) as meter:
            wait = longest_wait(far, probes, partial(train, near))
        yield row("Retrain", *meter.cells())
        yield row("Longest identification on the other replica meanwhile", duration(wait), "")
        yield row("That replica's most memory", megabytes(peak_bytes(second)), "")
        with Meter(postgres, first) as meter:
            near.request("DELETE").expect(204)
        yield row("Delete the collection", *meter.cells())
        copied = min(faces, 100_000)
        yield row(
            f"Copy {figure(copied)} from SQLite", duration(copying(postgres, alone, copied)), ""
        )


def train(collection):
    """Without waiting in the request, which the client would give up on."""
    collection.request("POST", "/train", {"method": "pca", "dims": SIZE}).expect(202)
    while (state := collection.model()["training"]["state"]) != "idle":
        assert state != "failed", collection.model()
        time.sleep(0.2)


def main():
    tables = {"photos": photos, "capacity": capacity}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("--faces", type=int, default=1_000_000)
    arguments = parser.parse_args()
    for name in [arguments.table] if arguments.table else tables:
        for line in tables[name](arguments.faces):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()

"""Identifying cropped faces over HTTP. The load generator shares the cores with either server."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

from harness.client import Client, face_fields

from bench.features import encoded, more_orl, orl
from bench.measure import CORES, faster, rate, take_turns, under
from bench.serving import identify_load, load, name_of, serving

CONNECTIONS = 8 * CORES
# The share of ORL's probes below which a server is broken, however fast.
LEAST_ACCURACY = 0.75


@contextmanager
def flask(*options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "--preload", "--no-control-socket", *options]
        command += [f"--workers={CORES}", f"--bind=fd://{listener.fileno()}", "--log-level=error"]
        command += ["bench.flask_peer:application()"]
        one_thread_each = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(
            command, env=one_thread_each, pass_fds=[listener.fileno()]
        ) as gunicorn:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                gunicorn.terminate()


def probes_as(extension):
    return [encoded(image, extension) for person in orl() for image in person[5:]]


def enrolled_crops(daemon, name, count, **settings):
    """Automatic training is off, so that none runs behind a measurement."""
    collection = daemon.client.create(name, input="crop", auto_train=False, **settings)
    images, labels = more_orl(count)
    pairs = zip(labels, images, strict=True)
    collection.enrol_all((name_of(label), encoded(image, ".pgm")) for label, image in pairs)
    return collection


def check_accuracy(name_in):
    right = [name_in(probe) == name_of(i // 5) for i, probe in enumerate(probes_as(".jpg"))]
    assert sum(right) >= LEAST_ACCURACY * len(right), f"only {sum(right)} probes were named"


def flask_name(url, probe):
    reply = Client(url).request("POST", "/identify", face_fields(probe))
    return name_of(reply.expect(200)["identity"])


def throughput(effort, run_load, probes):
    wait = partial(time.sleep, effort.load_seconds)
    return lambda: [run_load(probes, CONNECTIONS, wait)["seconds_each"]]


def identify(effort):
    """Flask gets the better of gunicorn's two kinds of worker."""
    orl()
    with serving() as daemon, flask() as plain, flask("--worker-class=gthread") as kept_alive:
        defaults = enrolled_crops(daemon, "defaults", 200)
        defaults.train()
        check_accuracy(lambda probe: defaults.nearest(probe)["identity"])
        yield under("Memory with 200 crops, trained", daemon.resident_bytes(), 30e6)
        pixels = enrolled_crops(daemon, "pixels", 200, descriptor="pixels")
        pixels.train()
        check_accuracy(lambda probe: pixels.nearest(probe)["identity"])
        loads = [partial(identify_load, pixels), partial(identify_load, defaults)]
        for url in plain, kept_alive:
            check_accuracy(partial(flask_name, url))
            loads.append(partial(load, f"{url}/identify", ""))
        for kind, extension in ("JPEG", ".jpg"), ("PGM", ".pgm"):
            sides = [throughput(effort, run_load, probes_as(extension)) for run_load in loads]
            on_pixels, by_default, *theirs = take_turns(effort.rounds, *sides)
            work = f"Identify a 92x112 {kind} crop in JSON, 200 enrolled"
            peer = "Flask + OpenCV Fisherfaces"
            yield faster(f"{work}, `pixels`", on_pixels, peer, min(theirs), 6, rate)
            yield faster(f"{work}, defaults", by_default, peer, min(theirs), 3, rate)

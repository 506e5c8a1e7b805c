"""Photos beside OpenVINO. faced is called over HTTP, and OpenVINO in process.

Each row gives OpenVINO the best of its ways to work: on one thread or all, in a process for each
core, and in batches of several sizes.
"""

import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import cv2
import numpy as np

from bench import openvino_peer
from bench.features import encoded, lfw
from bench.measure import CORES, best_of, each, faster, once, rate, seconds, take_turns
from bench.scenes import (
    LEAST_ACCURACY,
    Peer,
    decode,
    enrolled,
    faced_names,
    framed,
    opened,
    pairs_of_photos,
    scan_scale,
    shrunken,
    times,
)
from bench.serving import batch_body, identify_load, name_of, post_batch, processor_seconds, serving

PEER = "OpenVINO, 8 bits"
TARGET = 1.5
BATCHES = 1, 4, 16
GROUP_ROWS, GROUP_COLUMNS = 5, 7
BATCH_OF_PHOTOS = 192


def swapped(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def aligned_faces(image, scale, red_first=False):
    """best_of() sets OpenCV's number of threads, and OpenVINO follows it."""
    small = shrunken(image, scale)
    found = openvino_peer.find(swapped(small) if red_first else small, cv2.getNumThreads())
    faces = [openvino_peer.aligned(image, face / scale) for face in found]
    return faces if red_first else list(map(swapped, faces))


def describe(file, batch=1, decode=decode):
    return openvino_peer.describe(aligned_faces(*decode(file)), cv2.getNumThreads(), batch)


@cache
def photos():
    """The gallery, and the probes."""
    return tuple(pairs_of_photos([describe]))


def a_process_for_each_core():
    openvino_peer.quantised_sface()  # made once, before they all ask for it
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(CORES, context, initializer=cv2.setNumThreads, initargs=(1,))


def identify_for(duration, gallery, probes):
    """How many photos one process identifies, and the processor time that they take."""
    names = Peer(describe, gallery).names
    count, start, end = 0, time.process_time(), time.monotonic() + duration
    while time.monotonic() < end:
        names(probes[count % len(probes)])
        count += 1
    return count, time.process_time() - start


def all_cores(effort):
    gallery, probes = photos()
    with serving() as daemon, a_process_for_each_core() as processes:
        collection = enrolled(daemon, "default", gallery)
        spent = {"faced": [], "peer": []}

        def ours():
            start, wait = processor_seconds(daemon), partial(time.sleep, effort.load_seconds)
            summary = identify_load(collection, probes, 4 * CORES, wait)
            spent["faced"].append((processor_seconds(daemon) - start) / summary["requests"])
            return [summary["seconds_each"]]

        def theirs(duration=effort.load_seconds):
            runs = [processes.submit(identify_for, duration, gallery, probes) for _ in range(CORES)]
            count, processor = np.sum([run.result() for run in runs], axis=0)
            spent["peer"].append(processor / count)
            return [duration / count]

        theirs(0.5)  # starts the processes
        by_faced, by_peer = take_turns(effort.rounds, ours, theirs)
    work = "Identify 250x250 photos"
    yield faster(f"{work}, all cores", by_faced, PEER, by_peer, TARGET, rate)
    yield faster(f"{work}, processor time for each", min(spent["faced"]), PEER, min(spent["peer"]))


def decode_in_full(file):
    image = opened(file)
    return image, scan_scale(*image.shape[1::-1])


def alone(effort):
    """A small face needs all of its pixels. OpenVINO is told that, but faced has to find it out."""
    gallery, probes = photos()
    known = Peer(describe, gallery)
    near, far = ([framed(file, 1920, 1080, side) for file in probes[:10]] for side in (None, 250))
    with serving() as daemon:
        ours = partial(faced_names, enrolled(daemon, "default", gallery))
        for what, files, decoder in (
            ("a 250x250 photo", probes[: effort.queries], decode),
            ("a 1080p frame", near, decode),
            ("a 1080p frame with a small face", far, decode_in_full),
        ):
            peer = partial(known.names, decode=decoder)
            by_faced, by_peer = times(effort, files, [ours], [peer])
            yield faster(f"Identify {what}", by_faced, PEER, by_peer, TARGET)


def group(effort):
    gallery, probes = photos()
    count = GROUP_ROWS * GROUP_COLUMNS
    rows = np.split(np.array([opened(file) for file in probes[:count]]), GROUP_ROWS)
    photo = encoded(np.vstack([np.hstack(row) for row in rows]), ".jpg")
    peers = [Peer(partial(describe, batch=batch), gallery).names for batch in (*BATCHES, count)]
    with serving() as daemon:
        ours = partial(faced_names, enrolled(daemon, "default", gallery))
        for names in ours, *peers:
            right = set(names(photo)) & set(map(name_of, range(count)))
            assert len(right) >= LEAST_ACCURACY * count, f"{names} named {len(right)} of {count}"
        sides = ([each(names, 3 * [photo]) for names in some] for some in ([ours], peers))
        by_faced, *by_peers = best_of(effort.rounds, *sides)
    yield faster(f"Identify a photo of {count} faces", by_faced, PEER, min(by_peers), TARGET)


def describe_largest(files, batch):
    faces = [face for file in files for face in aligned_faces(*decode(file))[:1]]
    return len(openvino_peer.describe(faces, 1, batch))


def enrol(effort):
    """faced also checks the faces and stores them durably. OpenVINO only describes them."""
    files = (path.read_bytes() for (path,) in lfw(1))
    files = list(itertools.islice((f for f in files if len(describe(f)) == 1), BATCH_OF_PHOTOS))
    shares = [files[core::CORES] for core in range(CORES)]
    body = batch_body(range(len(files)), files, face=0, force=True)
    with serving() as daemon, a_process_for_each_core() as processes:
        numbers = itertools.count()

        def ours():
            return [seconds(post_batch, enrolled(daemon, f"c{next(numbers)}", []), body)]

        def theirs(batch):
            assert sum(processes.map(describe_largest, shares, CORES * [batch])) == len(files)

        sides = [ours, *(once(partial(theirs, batch)) for batch in BATCHES)]
        take_turns(1, *sides)  # compiles the networks
        by_faced, *by_peers = take_turns(effort.rounds, *sides)
    yield faster(f"Enrol {len(files)} photos at once", by_faced, PEER, min(by_peers), TARGET)

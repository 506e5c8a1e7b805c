"""Eight 1080p cameras, beside OpenCV treating every frame with the same networks."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
from harness.clips import RATE, Camera, Conditions, Feed
from harness.daemon import MODELS

from bench.features import lfw
from bench.measure import Absent, faster, figure, row
from bench.scenes import ENROLLED, decode, enrolled, opened, shrunken
from bench.serving import name_of, processor_seconds, serving
from bench.two_networks import TwoNetworks

CAMERAS, SECONDS, IN_VIEW = 8, 12, 4
# Frames of about 230 kB, with faces of 100 to 240 pixels.
CONDITIONS = Conditions(height=(100, 240), blur=(0, 1.8), light=(0.6, 1.15))


def film(number, path):
    """Someone walks by for a third of the time, at another moment on each camera."""
    camera = Camera((1920, 1080), CONDITIONS, seed=number)
    empty = [camera.frame() for _ in range((SECONDS - IN_VIEW) * RATE)]
    arrival = number * len(empty) // CAMERAS
    return empty[:arrival] + camera.visit(path.read_bytes(), IN_VIEW * RATE) + empty[arrival:]


def watch(collection, number, frames):
    """Sends them in real time, and gives the names that came back."""
    feed, names, start = Feed(collection, f"camera-{number}"), set(), time.monotonic()
    for index, frame in enumerate(frames):
        time.sleep(max(start + (index + number / CAMERAS) / RATE - time.monotonic(), 0))
        names |= {face["identity"] for face in feed.send(frame)["faces"]}
    return names - {None}


def with_opencv(frames, shrink):
    """The processor time for a frame, on one thread, where that is least."""
    cv2.setNumThreads(1)
    networks, start = TwoNetworks(MODELS / "sface.onnx"), None
    for file in [frames[0], *frames]:
        image, scale = decode(file) if shrink else (opened(file), 1)
        for face in networks.find(shrunken(image, scale) if shrink else image):
            networks.describe(image, face / scale)
        start = start or time.process_time()  # after the first, which warms it up
    return (time.process_time() - start) / len(frames)


def eight(effort):
    if not (MODELS / "sface.onnx").exists():
        raise Absent("needs `make test-models`")
    albums = lfw(2)[:ENROLLED]
    films = [film(number, albums[number][1]) for number in range(CAMERAS)]
    frames = [frame for each in films for frame in each]
    with serving() as daemon, ThreadPoolExecutor(CAMERAS) as threads:
        gallery = [paths[0].read_bytes() for paths in albums]
        collection = enrolled(daemon, "door", gallery, sighting_days=1)
        before = processor_seconds(daemon)
        seen = list(threads.map(watch, [collection] * CAMERAS, range(CAMERAS), films))
        ours = (processor_seconds(daemon) - before) / len(frames)
    assert all(names <= {name_of(number)} for number, names in enumerate(seen)), seen
    assert sum(map(len, seen)) >= CAMERAS * 3 / 4, seen

    work = "Processor time for a frame of eight 1080p cameras"
    sides = ("shrunk as faced does", True, 7), ("at full size", False, 29)
    for manner, shrink, step in sides:
        theirs = with_opencv(frames[::step], shrink)
        yield faster(work, ours, f"OpenCV, every frame {manner}", theirs, 5)
    yield row("Such cameras on one core", figure(1 / (ours * RATE)), "", "", "")

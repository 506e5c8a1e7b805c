"""Timing side by side, and the rows of the table."""

import os
import statistics
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.daemon import BINARY

CORES = len(os.sched_getaffinity(0))
SHARED = Path(os.environ.get("FACED_TEST_DATA", "../shared"))


class Absent(Exception):
    """A group of rows cannot run, because its data is not here."""


def shared(name):
    """The path of a face set or a model file."""
    path = SHARED / name
    if not path.exists():
        raise Absent(f"needs {name} in $FACED_TEST_DATA")
    return path


def cached(name, write):
    """The path of a file that is slow to make. `write` makes it there the first time."""
    path = BINARY.parent / "bench" / name
    if not path.exists():
        write(path)
    return path


@dataclass
class Effort:
    """How long to measure."""

    rounds: int
    queries: int
    load_seconds: int
    faces: int  # in the daemon's large collection
    patience: int  # the least seconds that OpenCV may train for


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def take_turns(rounds, *sides):
    """Each side returns a list of figures. Taking turns shares the machine's moods among them."""
    figures = [[] for _ in sides]
    for _ in range(rounds):
        for side, own in zip(sides, figures, strict=True):
            own += side()
    return [statistics.median(own) for own in figures]


def each(work, inputs):
    """A side that times `work` on each input."""
    return lambda: [seconds(work, one) for one in inputs]


def once(work):
    """A side that times one call."""
    return lambda: [seconds(work)]


def best_of(rounds, ours, peers, threads=CORES):
    """Our medians, then each peer's on the better of one thread and `threads`."""
    # Here, so that benchmarks without peers run on the system's Python.
    import cv2
    from threadpoolctl import threadpool_limits

    def limited(side, count):
        cv2.setNumThreads(count)
        with threadpool_limits(count):
            figures = side()
        if count > 1:
            time.sleep(0.15)  # lets the libraries' threads stop spinning
        return figures

    counts = {1, threads}
    sides = [partial(limited, peer, count) for peer in peers for count in counts]
    medians = take_turns(rounds, *ours, *sides)
    starts = range(len(ours), len(medians), len(counts))
    return medians[: len(ours)] + [min(medians[at : at + len(counts)]) for at in starts]


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def duration(value):
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{figure(value * scale)} {unit}"


def rate(seconds_each):
    return f"{figure(1 / seconds_each)}/s"


def megabytes(size):
    return f"{figure(size / 1e6)} MB"


def row(*cells):
    return "| " + " | ".join(cells) + " |"


def verdict(target, met):
    return target if met else f"{target}: **missed**"


def faster(work, ours, peer, theirs, target=None, show=duration):
    """A row where faced should take 1 / `target` of the peer's time, or less."""
    ratio = theirs / ours
    goal = verdict(f"{target:g}x", ratio >= target) if target else ""
    return row(work, show(ours), f"{peer}: {show(theirs)}", f"{ratio:.1f}x as fast", goal)


def within(work, ours, base, theirs, limit=None, show=duration):
    """A row where faced's figure should be at most `limit` times another."""
    ratio = ours / theirs
    goal = verdict(f"at most {limit:g}x", ratio <= limit) if limit else ""
    return row(work, show(ours), f"{base}: {show(theirs)}", f"{ratio:.2f}x as much", goal)


def under(work, size, limit):
    """A row of memory."""
    return row(work, megabytes(size), "", "", verdict(f"under {megabytes(limit)}", size < limit))

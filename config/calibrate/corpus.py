"""The network's outputs for folders of photos, as they are and degraded."""

import io
import os
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from degrade import Floats, degrade
from numpy.typing import NDArray
from PIL import Image, ImageOps

# The columns of a record from describe.c.
LENGTH, LANDMARKS, OUTPUT = 0, slice(1, 11), slice(11, None)
PART_PEOPLE = 100
MAX_SIDE = 500  # larger photos cost more and tell no more


@dataclass
class Corpus:
    """A row for each photo in which a face was found."""

    outputs: Floats  # at unit length, not centred
    lengths: Floats
    people: NDArray[np.int64]
    originals: Floats  # the output for the photo before it was degraded
    spoilers: list[list[str]]

    @property
    def clean(self) -> NDArray[np.bool_]:
        return np.array([not names for names in self.spoilers])

    def where(self, kept: NDArray[np.bool_]) -> "Corpus":
        arrays = self.outputs[kept], self.lengths[kept], self.people[kept], self.originals[kept]
        return Corpus(*arrays, [self.spoilers[row] for row in np.flatnonzero(kept)])

    def __add__(self, other: "Corpus") -> "Corpus":
        return joined([self, other], [0, self.people.max() + 1])


def joined(parts: Sequence[Corpus], first_people: Iterable[int]) -> Corpus:
    return Corpus(
        np.concatenate([part.outputs for part in parts]),
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.people + n for part, n in zip(parts, first_people, strict=True)]),
        np.concatenate([part.originals for part in parts]),
        [names for part in parts for names in part.spoilers],
    )


def open_photo(path: Path) -> Image.Image:
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    return picture


def lossless(path: Path) -> bytes:
    file = io.BytesIO()
    open_photo(path).save(file, "PPM")
    return file.getvalue()


@dataclass
class Describer:
    program: str
    models: Path
    network: str  # a manifest without a calibration

    def records(self, files: Iterable[bytes]) -> Floats:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
            for model in self.models.iterdir():
                Path(folder, model.name).symlink_to(model.resolve())
            Path(folder, "uncalibrated.ini").write_text(self.network)
            command, count = [self.program, folder, "uncalibrated"], 0
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process:
                assert process.stdin
                for file in files:
                    process.stdin.write(struct.pack("<I", len(file)) + file)
                    count += 1
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            output.seek(0)
            return np.frombuffer(output.read(), np.float32).reshape(count, -1)

    def part(self, people: Sequence[Sequence[Path]], degraded_each: int, seed: int) -> Corpus:
        paths = [path for photos in people for path in photos]
        owners = np.array([n for n, photos in enumerate(people) for _ in photos])
        clean = self.records(map(lossless, paths))
        found = np.flatnonzero(clean[:, LENGTH])
        sources, spoilers = list(found), [list[str]() for _ in found]
        random = np.random.default_rng(seed)

        def degraded() -> Iterator[bytes]:
            for person in np.unique(owners[found]):
                for row in random.choice(found[owners[found] == person], degraded_each):
                    landmarks = clean[row, LANDMARKS].reshape(-1, 2)
                    file, names = degrade(open_photo(paths[row]), landmarks, random)
                    sources.append(row)
                    spoilers.append(names)
                    yield file

        rows = clean[found]
        if degraded_each and len(found):
            rows = np.concatenate([rows, self.records(degraded())])
        originals = clean[sources, OUTPUT]
        corpus = Corpus(rows[:, OUTPUT], rows[:, LENGTH], owners[sources], originals, spoilers)
        return corpus.where(corpus.lengths > 0)

    def corpus(self, people: Sequence[Sequence[Path]], degraded_each: int) -> Corpus:
        """Takes each person's photos. The result is the same on any number of cores."""
        starts = range(0, len(people), PART_PEOPLE)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            parts = pool.map(
                lambda start: self.part(people[start : start + PART_PEOPLE], degraded_each, start),
                starts,
            )
        return joined(list(parts), starts)

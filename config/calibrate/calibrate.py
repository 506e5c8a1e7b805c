"""Usage: calibrate.py DESCRIBE MODELS MANIFEST FACES [MORE]

Writes the [calibration] section of a manifest, and the network's statistics beside it. FACES has a
folder for each person. MORE has loose photos of whomever FACES lacks, such as children. Two thirds
of FACES and a quarter of MORE are left out of the fit, so that it can be checked on them.

The section serves where the statistics do not. The chance that two strangers are nearer than a
small distance d follows a power law, as the lower tail of a distance does:

    rate(d) = 0.001 (d / distance) ^ exponent

It is fitted where there are enough pairs, and then made stricter, since the pairs beyond the
data's reach include relatives and other look-alikes.
"""

import configparser
import math
import struct
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpus import Corpus, Describer
from degrade import Floats
from mixture import SHARPNESS, fit_mixture
from PIL import Image

STATED_RATE = 1e-3
FITTED_RATES = np.geomspace(3e-3, 5e-5, 12)
MIN_PEOPLE = 100
RATE_MARGIN, EXPONENT_MARGIN = 0.5, 0.9
SECTION = "\n[calibration]\n"
# How many degraded photos are made of FACES and of MORE, and at most of one person.
DEGRADED, MORE_DEGRADED, MOST_EACH = 13_000, 7_000, 17
# The shares of degraded photos that count as unrecognisable, and of good ones that are refused.
UNRECOGNISABLE, REFUSED = 0.15, 0.004
# No one is named at a recognisability far under this, so such faces would only waste kinds.
FITTED_RECOGNISABILITY = -3


def photos_in(folder: Path) -> list[Path]:
    known = Image.registered_extensions()
    paths = (path for path in folder.iterdir() if path.suffix.lower() in known)
    return sorted(path for path in paths if not path.name.startswith("."))


def split_people(faces: Path) -> tuple[list[list[Path]], list[list[Path]]]:
    """The photos of each person to fit on, and of each to check on."""
    folders = sorted(path for path in faces.iterdir() if path.is_dir())
    people = [photos for photos in map(photos_in, folders) if photos]
    return people[::3], [photos for position, photos in enumerate(people) if position % 3]


def fitted_part(loose: list[Path]) -> list[Path]:
    return [path for position, path in enumerate(loose) if position % 4 < 3]


def degraded_corpus(describer: Describer, people: Sequence[Sequence[Path]], total: int) -> Corpus:
    return describer.corpus(people, min(math.ceil(total / len(people)), MOST_EACH))


def centred(outputs: Floats, centre: Floats) -> Floats:
    return (outputs - centre) / np.linalg.norm(outputs - centre, axis=1, keepdims=True)


def pair_distances(corpus: Corpus, centre: Floats) -> tuple[Floats, Floats]:
    """Those between photos of two people, and those between photos of one."""
    faces = centred(corpus.outputs, centre)
    first, second = np.triu_indices(len(faces), 1)
    distances = np.sqrt(np.maximum(2 - 2 * (faces @ faces.T)[first, second], 0))
    same = corpus.people[first] == corpus.people[second]
    return distances[~same], distances[same]


def fit_centre(good: Corpus, manifest: str) -> Floats:
    """Keeps the manifest's if that is as good, since a new one outdates every stored feature."""
    means = [good.outputs[good.people == n].mean(axis=0) for n in np.unique(good.people)]
    centre = np.mean(means, axis=0).round(4)
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(manifest)
    old = np.array(parser.get("calibration", "centre", fallback="").split(), np.float32)
    return old if old.shape == centre.shape and np.linalg.norm(old - centre) < 0.05 else centre


def fit_power_law(strangers: Floats) -> tuple[float, float]:
    tail = np.log(np.quantile(strangers, FITTED_RATES))
    slope, intercept = np.polyfit(np.log(FITTED_RATES / STATED_RATE), tail, 1)
    return np.exp(intercept) * RATE_MARGIN**slope, EXPONENT_MARGIN / slope


def fit_recognisability(corpus: Corpus, centre: Floats) -> tuple[Floats, Floats]:
    """A logistic regression on 1, the length and X: its weights, and each face's log-odds."""
    faces = centred(corpus.outputs, centre)
    kept = (faces * centred(corpus.originals, centre)).sum(axis=1)
    recognisable = kept > np.quantile(kept[~corpus.clean], UNRECOGNISABLE)
    inputs = np.column_stack([np.ones(len(faces)), corpus.lengths, faces])
    # Some networks give every output the same length, which then counts for nothing.
    penalty = np.diag([0, 1e-2 * corpus.lengths.mean() ** 2, *[3] * faces.shape[1]])
    weights = np.zeros(inputs.shape[1])
    for _ in range(12):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chance * (1 - chance)) @ inputs + penalty
        weights += np.linalg.solve(curvature, (recognisable - chance) @ inputs - penalty @ weights)
    weights[0] -= np.quantile(inputs[corpus.clean] @ weights, REFUSED)
    return weights.astype(np.float32), (inputs @ weights).astype(np.float32)


def fit_statistics(corpus: Corpus, centre: Floats, strangers: Floats) -> bytes:
    """The file that core/face/statistics.c reads."""
    weights, recognisability = fit_recognisability(corpus, centre)
    usable = corpus.where(recognisability > FITTED_RECOGNISABILITY)
    mixture = fit_mixture(centred(usable.outputs, centre), usable.people)
    kinds, rank, dimensions = mixture.axes.shape
    cosines = 1 - np.square(strangers) / 2
    numbers = SHARPNESS, cosines.mean(), cosines.std(), *weights[:2], corpus.lengths.mean()
    header = struct.pack("<8s3I6f", b"faced-s1", dimensions, kinds, rank, *numbers)
    arrays = (
        centre,
        weights[2:],
        mixture.log_weights,
        mixture.rest,
        mixture.variances,
        mixture.means,
    )
    floats = b"".join(array.astype("<f4").tobytes() for array in arrays)
    return header + floats + np.round(mixture.axes * 32767).astype("<i2").tobytes()


def check(others: Corpus, centre: Floats, distance: float, exponent: float) -> None:
    strangers, mates = pair_distances(others, centre)
    print(f"Other people: {len(strangers)} pairs of strangers, {len(mates)} pairs of one person")
    print("rate asked  threshold  strangers matched  one person matched")
    for rate in 1e-3, 1e-4, 1e-5, 1e-6:
        limit = distance * (rate / STATED_RATE) ** (1 / exponent)
        matched = np.mean(strangers < limit), np.sum(mates < limit) / max(len(mates), 1)
        print(f"{rate:10.0e}  {limit:9.3f}  {matched[0]:17.1e}  {matched[1]:18.1%}")


def main(program: str, models: str, manifest: str, faces: str, more: str = "") -> None:
    old = Path(manifest).read_text()
    describer = Describer(program, Path(models), old.partition(SECTION)[0])
    fitted, others = split_people(Path(faces))
    if len(fitted) < MIN_PEOPLE:
        sys.exit(f"{faces} needs folders of {3 * MIN_PEOPLE} people, and better of 2,000 or more.")
    loose = [[path] for path in fitted_part(photos_in(Path(more)))] if more else []
    if more and not loose:
        sys.exit(f"{more} holds no photos.")
    corpus = degraded_corpus(describer, fitted, DEGRADED)
    good = corpus.where(corpus.clean)
    centre = fit_centre(good, old)
    strangers, _ = pair_distances(good, centre)
    distance, exponent = fit_power_law(strangers)
    if loose:
        corpus += degraded_corpus(describer, loose, MORE_DEGRADED)
    Path(manifest).with_suffix(".statistics").write_bytes(fit_statistics(corpus, centre, strangers))
    numbers = "centre = " + " ".join(f"{value:.4f}" for value in centre)
    Path(manifest).write_text(
        f"{describer.network}{SECTION}# Written by `make calibrate`, from {len(fitted)} people.\n"
        f"distance = {distance:.4f}\nexponent = {exponent:.1f}\n"
        f"{textwrap.fill(numbers, 100, subsequent_indent='    ')}\n"
    )
    check(describer.corpus(others, 0), centre, distance, exponent)


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])

"""Usage: calibrate.py DESCRIBE MODELS MANIFEST FACES

Fits the [calibration] section of a manifest to every third person in FACES, which has a folder
for each, and checks it on the others.

The chance that two strangers are nearer than a small distance d follows a power law, as the
lower tail of a distance does:

    rate(d) = 0.001 (d / distance) ^ exponent

It is fitted where there are enough pairs, and then made stricter, since the pairs beyond the
data's reach include relatives and other look-alikes.
"""

import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

STATED_RATE = 1e-3
FITTED_RATES = np.geomspace(3e-3, 5e-5, 12)
MIN_PAIRS = 200_000
RATE_MARGIN, EXPONENT_MARGIN = 0.5, 0.9
SECTION = "\n[calibration]\n"


def split_people(faces):
    """The folders of the people to fit on, and those of the people to check on."""
    people = sorted(path for path in Path(faces).iterdir() if path.is_dir())
    return people[::3], [person for position, person in enumerate(people) if position % 3]


def describe(program, models, network, people):
    """The uncentred outputs for these people's photos, and whose each is."""
    photos = [(n, photo) for n, person in enumerate(people) for photo in sorted(person.iterdir())]
    with tempfile.TemporaryDirectory() as folder:
        for model in Path(models).glob("*.onnx"):
            Path(folder, model.name).symlink_to(model.resolve())
        Path(folder, "uncalibrated.ini").write_text(network)
        paths = "".join(f"{photo}\n" for _, photo in photos).encode()
        command = [program, folder, "uncalibrated"]
        values = subprocess.run(command, input=paths, stdout=subprocess.PIPE, check=True).stdout
    outputs = np.frombuffer(values, np.float32).reshape(len(photos), -1)
    usable = outputs.any(axis=1)
    return outputs[usable], np.array([n for n, _ in photos])[usable]


def pair_distances(outputs, owners, centre):
    """Those between photos of two people, and those between photos of one."""
    centred = outputs - centre
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    first, second = np.triu_indices(len(owners), 1)
    distances = np.sqrt(np.maximum(2 - 2 * (centred @ centred.T)[first, second], 0))
    same = owners[first] == owners[second]
    return distances[~same], distances[same]


def fit(outputs, owners):
    centre = np.mean([outputs[owners == n].mean(axis=0) for n in np.unique(owners)], axis=0)
    strangers, _ = pair_distances(outputs, owners, centre)
    if len(strangers) < MIN_PAIRS:
        sys.exit(f"Only {len(strangers)} pairs to fit on. Give it 2,000 people or more.")
    tail = np.log(np.quantile(strangers, FITTED_RATES))
    slope, intercept = np.polyfit(np.log(FITTED_RATES / STATED_RATE), tail, 1)
    return centre, np.exp(intercept) * RATE_MARGIN**slope, EXPONENT_MARGIN / slope


def check(outputs, owners, centre, distance, exponent):
    strangers, mates = pair_distances(outputs, owners, centre)
    print(f"Other people: {len(strangers)} pairs of strangers, {len(mates)} pairs of one person")
    print("rate asked  threshold  strangers matched  one person matched")
    for rate in 1e-3, 1e-4, 1e-5, 1e-6:
        limit = distance * (rate / STATED_RATE) ** (1 / exponent)
        matched = np.mean(strangers < limit), np.mean(mates < limit)
        print(f"{rate:10.0e}  {limit:9.3f}  {matched[0]:17.1e}  {matched[1]:18.1%}")


def main(program, models, manifest, faces):
    network = Path(manifest).read_text().partition(SECTION)[0]
    fitted, others = split_people(faces)
    centre, distance, exponent = fit(*describe(program, models, network, fitted))
    numbers = "centre = " + " ".join(f"{value:.4f}" for value in centre)
    Path(manifest).write_text(
        f"{network}{SECTION}# Written by `make calibrate`, from {len(fitted)} people.\n"
        f"distance = {distance:.4f}\nexponent = {exponent:.1f}\n"
        f"{textwrap.fill(numbers, 100, subsequent_indent='    ')}\n"
    )
    check(*describe(program, models, network, others), centre, distance, exponent)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Usage: photo_rates.py DESCRIBE CACHE [checks] [groups] [CONDITION...]

Measures the tables of docs/internals/decision.md through the API. The statistics are fitted
anew for each row, without its kind of degradation or its people. CACHE keeps the outputs that
they are fitted to.
"""

import io
import pickle
import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import calibrate
import numpy as np
from corpus import LENGTH, OUTPUT, Describer
from harness import hard_cases as cases
from harness.daemon import MODELS, Daemon
from harness.data import need
from harness.drawing import encode
from PIL import Image

# The spoilers of config/calibrate/degrade.py that are left out for each condition.
LEFT_OUT = {
    (): ["clean"],
    ("blur",): ["blur2", "blur4", "blur6"],
    ("motion",): ["motion15"],
    ("resolution",): ["small", "up16", "up24"],
    ("compression",): ["jpeg8"],
    ("dark",): ["dark"],
    ("bright",): ["bright"],
    ("colour",): ["infrared"],
    ("mask",): ["mask"],
    ("glasses",): ["sunglasses"],
    ("border",): ["half"],
    ("lens",): ["upside", "rot90"],
    ("motion", "resolution", "colour"): ["door"],
}
FEW, MANY = (1, 2, 5), 300
# MobileFaceNet takes two faces for one person above these cosines, where its strangers thin out.
REPEATS = defaultdict(lambda: 0.5, infants=0.78, children=0.65, teenagers=0.55)


def percent(count, total):
    return f"{100 * count / total:.2f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Fitting:
    def __init__(self, program, cache):
        manifest = (MODELS / "sface.ini").read_text()
        self.program, self.utk = program, calibrate.photos_in(need("data/utkface"))
        if not Path(cache).exists():
            describer = Describer(program, MODELS, manifest.partition(calibrate.SECTION)[0])
            lfw, _ = calibrate.split_people(need("data/lfw"))
            loose = [[path] for path in calibrate.fitted_part(self.utk)]
            corpora = (
                calibrate.degraded_corpus(describer, lfw, calibrate.DEGRADED),
                calibrate.degraded_corpus(describer, loose, calibrate.MORE_DEGRADED),
            )
            Path(cache).write_bytes(pickle.dumps(corpora))
        self.labelled, self.loose = pickle.loads(Path(cache).read_bytes())
        good = self.labelled.where(self.labelled.clean)
        self.centre = calibrate.fit_centre(good, manifest)
        self.strangers, _ = calibrate.pair_distances(good, self.centre)

    @contextmanager
    def client(self, corpus):
        with tempfile.TemporaryDirectory() as folder:
            for name in "yunet_n_dynamic.onnx", "sface.onnx", "sface.ini":
                Path(folder, name).symlink_to(MODELS / name)
            statistics = calibrate.fit_statistics(corpus, self.centre, self.strangers)
            Path(folder, "sface.statistics").write_bytes(statistics)
            with Daemon(folder, "--models", folder, "--log-level", "warning") as daemon:
                yield daemon.client


def measure_condition(client, condition, good, clean_gallery):
    poor, known, strangers = (cases.degraded(client, condition, p) for p in cases.lfw_cast(MANY))
    cells, some = [], strangers[::2]
    for photos in poor, cases.a_tenth_of(poor, good, condition):
        few = (cases.strangers_named_by_few(client, photos, size, some, 10) for size in FEW)
        rates = [percent(named, len(some)) for named in few]
        with cases.gallery_of(client, photos) as many:
            rates.append(percent(cases.strangers_named(many, strangers), len(strangers)))
            if photos is poor:
                alike = percent(cases.known_named(many, known), len(known))
                enrolled = percent(many.info()["faces"], len(poor))
        cells.append(" / ".join(rates))
    row(
        condition,
        *cells,
        enrolled,
        percent(cases.known_named(clean_gallery, known), len(known)),
        alike,
    )


def measure_conditions(fitting, wanted):
    row("Condition", "Strangers, all poor", "A tenth poor", "Enrolled", "Known, on good", "On poor")
    corpus = fitting.labelled + fitting.loose
    for spoilers, conditions in LEFT_OUT.items():
        if not (conditions := [name for name in conditions if not wanted or name in wanted]):
            continue
        kept = np.array([set(spoilers).isdisjoint(names) for names in corpus.spoilers])
        with fitting.client(corpus.where(kept)) as client:
            good = cases.degraded(client, "clean", cases.lfw_cast(MANY)[0])
            with cases.gallery_of(client, good) as clean_gallery:
                for condition in conditions:
                    measure_condition(client, condition, good, clean_gallery)


def distinct_people(fitting, held_out):
    """Those of the held-out photos who are in no photo before them, nor in any that is fitted."""
    describer = Describer(fitting.program, MODELS, (MODELS / "mobilefacenet.ini").read_text())
    records = describer.records(path.read_bytes() for path in fitting.utk)
    limits = np.array([REPEATS[cases.utk_group(path)] for path in fitting.utk])
    repeats = records[:, OUTPUT] @ records[:, OUTPUT].T > np.maximum.outer(limits, limits)
    for fold in held_out:
        taken = np.array([path not in fold for path in fitting.utk])
        for n in np.flatnonzero(~taken & (records[:, LENGTH] > 0)):
            taken[n] = not (repeats[n] & taken).any()
        yield [path for path, kept in zip(fitting.utk, taken, strict=True) if kept and path in fold]


def measure_group(client, members, others, counts):
    """Adds to the counts of strangers, of those named in each size of gallery, and of refusals."""
    counts["faces"] += len(members)
    for size in FEW:
        # Each half of the group is strange to galleries drawn from the other.
        for drawn, strangers in (members[::2], members[1::2]), (members[1::2], members[::2]):
            galleries = min(len(drawn) // size, 10)
            counts[size] += cases.strangers_named_by_few(client, drawn, size, strangers, galleries)
    with cases.gallery_of(client, [*members, *others][: MANY + 1], force=True) as many:
        for stranger in members:
            was_enrolled = many.person("DELETE", stranger.name).status == 204
            counts[MANY] += bool(cases.name_of(many, stranger))
            counts["refused"] += cases.refused(many, stranger.name, stranger)
            if was_enrolled:
                cases.enrol(many, [stranger], force=True)


def measure_groups(fitting):
    """In two folds: the statistics are fitted to one and tried on the other."""
    fitted = calibrate.fitted_part(fitting.utk)
    spare = sorted(set(fitting.utk) - set(fitted))
    folds = [{*fitted[n::2], *spare[n::2]} for n in (0, 1)]
    counts = defaultdict(Counter)
    for n, paths in enumerate(distinct_people(fitting, folds)):
        loose = fitting.loose.where(fitting.loose.people % 2 != n)
        with fitting.client(fitting.labelled + loose) as client:
            for group in sorted(set(map(cases.utk_group, paths))):
                members = [cases.utk_photo(p) for p in paths if cases.utk_group(p) == group]
                others = [cases.utk_photo(p) for p in paths[::4] if cases.utk_group(p) != group]
                measure_group(client, members, others, counts[group])
    row("Group", "Strangers", "Named", "Enrolled")
    for group, count in counts.items():
        rates = " / ".join(percent(count[size], count["faces"]) for size in (*FEW, MANY))
        row(
            group, count["faces"], rates, percent(count["faces"] - count["refused"], count["faces"])
        )


def turned(photo, degrees):
    picture = Image.open(io.BytesIO(photo.file)).rotate(degrees)
    return cases.Photo(photo.name, encode(picture, "JPEG", quality=92), (125, 125))


def measure_checks(client):
    enrolled, known, strangers = (cases.degraded(client, "clean", p) for p in cases.lfw_cast(MANY))
    firsts = list({photo.name: photo for photo in reversed(enrolled)}.values())
    names = [photo.name for photo in firsts]
    shifted = [names[(names.index(photo.name) + 1) % MANY] for photo in known]
    trials = {
        "Right photos refused": [(photo.name, photo) for photo in known],
        "New people refused": [(photo.name, photo) for photo in strangers[:600]],
        "Strangers under a known name refused": list(zip(names * 2, strangers, strict=False)),
        "Known people under another's name refused": list(zip(shifted, known, strict=True)),
        "Known people under a new name refused": [("double", photo) for photo in known],
    }
    for each, photos in (3, enrolled), (1, firsts):
        with cases.gallery_of(client, photos) as many:
            row(each, "Batch enrolled", many.info()["faces"], len(photos))
            row(each, "Known named", cases.known_named(many, known), len(known))
            for title, attempts in trials.items():
                row(each, title, sum(cases.refused(many, *one) for one in attempts), len(attempts))
            for degrees in 90, 180, 270:
                named = cases.known_named(many, [turned(photo, degrees) for photo in known])
                row(each, f"Named when turned by {degrees}", named, len(known))


def measure_one_camera(client):
    """Yale B's people share a camera and harsh lights, which the statistics have not seen."""
    draw, counts = random.Random(1), Counter()
    albums = [
        [cases.Photo(folder.name, path.read_bytes(), (84, 96)) for path in sorted(folder.iterdir())]
        for folder in sorted(need("data/yaleb").iterdir())
    ]
    for _ in range(30):
        first, second, *others = draw.sample(albums, len(albums))
        with cases.gallery_of(client, draw.sample(first, 5) + draw.sample(second, 5)) as pair:
            counts["faces"] += pair.info()["faces"]
            strangers = [photo for album in others for photo in draw.sample(album, 5)]
            counts["named"] += cases.strangers_named(pair, strangers)
    row("Yale B, faces enrolled", counts["faces"], 300)
    row("Yale B, strangers named", counts["named"], 1500)


def main(program, cache, *wanted):
    conditions = set(wanted) - {"checks", "groups"}
    if not wanted or "checks" in wanted:
        with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
            measure_checks(daemon.client)
            measure_one_camera(daemon.client)
    if not wanted or "groups" in wanted:
        measure_groups(Fitting(program, cache))
    if not wanted or conditions:
        measure_conditions(Fitting(program, cache), conditions)


if __name__ == "__main__":
    main(*sys.argv[1:])

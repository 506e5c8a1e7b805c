"""`faced eval`, on folders of drawn faces."""

import base64
import csv
import html.parser
import io
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from harness.daemon import BINARY, MODELS, clean_environment
from harness.data import need
from harness.drawing import encode, face, person_name
from harness.specification import specification
from PIL import Image

PEOPLE, SHOTS = 8, 5
SMALL = ("--descriptor=pixels", "--size=28x23")


def run(folder, *flags, status=0, stderr=subprocess.PIPE):
    command = [BINARY, "eval", folder, *flags]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=clean_environment()
    )
    assert done.returncode == status, done.stderr
    return done


def evaluate(folder, *flags):
    return json.loads(run(folder, "--format=json", *flags).stdout)


def figures(folder, *flags):
    """The results without their times."""
    results = evaluate(folder, *SMALL, *flags)["results"]
    return [{k: v for k, v in result.items() if "seconds" not in k} for result in results]


def fill(folder, picture=face, people=PEOPLE, name=person_name):
    for person in range(people):
        (folder / name(person)).mkdir(parents=True)
        for shot in range(SHOTS):
            (folder / name(person) / f"{shot}.png").write_bytes(picture(person, shot))
    return folder


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("faces"))


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Labels that say nothing about their images."""
    random = np.random.default_rng(1)

    def picture(*_):
        return encode(Image.fromarray(random.integers(0, 256, (28, 23), np.uint8)))

    return fill(tmp_path_factory.mktemp("noise"), picture)


def test_with_no_flags_it_tabulates_every_method(faces):
    done = run(faces)
    summary, table = done.stdout.split("\n\n")
    assert summary.startswith("40 faces of 8 people; crop input, gradients descriptor")
    heading, *rows = table.splitlines()
    methods = specification()["components"]["schemas"]["Training"]["properties"]["method"]["enum"]
    assert "Rank 1" in heading and len(rows) == len(["default", *methods])
    assert all(row.count("%") == 4 and len(row) == len(heading) for row in rows)
    assert done.stderr == ""


def test_it_measures_accuracy_strangers_and_time(faces):
    (result,) = evaluate(faces, "--methods=default", "--enroll=3")["results"]
    assert result["accuracy"] > 0.9
    assert 0 < result["known_named"] <= result["accuracy"]
    assert result["strangers_named"] < 0.2
    assert result["train_seconds"] > 0 and result["probe_seconds"] > 0
    curve = [point["known_named"] for point in result["trade_off"]]
    assert curve == sorted(curve) and curve[-1] == pytest.approx(result["accuracy"])


@pytest.mark.parametrize("protocol", ["--folds=5", "--enroll=3"])
def test_probes_are_never_trained_on(noise, protocol):
    results = figures(noise, "--methods=lda,2dlda", "--strangers=0", "--repeats=5", protocol)
    assert [result["accuracy"] < 0.3 for result in results] == [True, True]
    assert results[0]["known_named"] is None


def test_leaving_one_out_agrees_with_a_plain_computation(noise):
    paths = sorted(noise.glob("*/*"))
    pixels = np.array([np.asarray(Image.open(path), float).ravel() for path in paths])
    distances = np.linalg.norm(pixels[:, None] - pixels, axis=2) + np.diag([np.inf] * len(paths))
    expected = np.mean(distances.argmin(1) // SHOTS == np.arange(len(paths)) // SHOTS)
    # With every column kept, 2dpca only rotates.
    (result,) = figures(noise, "--methods=2dpca:dims=23", "--strangers=0", "--folds=40")
    assert result["accuracy"] == pytest.approx(expected) and expected > 0


def test_the_seed_decides_the_splits(noise):
    first, again, other = (figures(noise, "--methods=pca,lica", f"--seed={s}") for s in (1, 1, 2))
    assert first == again != other


def test_nested_dims_score_as_they_do_alone(noise):
    flags = ("--methods=pca,lda,2dpca,2dlda,2dlda-parallel", "--strangers=0", "--metric=cosine")
    assert figures(noise, *flags, "--dims=3,5")[::2] == figures(noise, *flags, "--dims=3")


def test_dims_fit_each_kind_of_method(faces):
    results = figures(faces, "--methods=pca,2dpca,glram,lica:pca:dims=6", "--dims=2,4x3")
    assert [(r["method"], r["rows"], r["columns"]) for r in results] == [
        ("pca", 2, 1),
        ("pca", 12, 1),
        ("2dpca", 28, 2),
        ("2dpca", 28, 3),
        ("glram", 2, 2),
        ("glram", 4, 3),
        ("lica:pca", 6, 1),
    ]


def test_a_row_that_cannot_train_says_why_and_spares_the_rest(faces):
    good, bad = figures(faces, "--methods=lda", "--dims=4,20", "--strangers=0")
    assert good["accuracy"] > 0.8
    assert bad["accuracy"] is None and bad["error"]["code"] == "too_many_dims"
    assert "at most" in run(faces, *SMALL, "--methods=lda", "--dims=20", status=1).stderr


def test_unusable_and_repeated_files_are_left_out(tmp_path):
    person = fill(tmp_path / "odd [folder]*", people=3) / person_name(0)
    (person / "notes\033[2J.txt").write_text("not an image")
    (person / ".hidden").write_text("not an image")
    (person / "copy.png").write_bytes(face(0, 0))
    os.mkfifo(person / "pipe")
    done = run(person.parent, *SMALL, "--methods=pca", "--format=json")
    report = json.loads(done.stdout)
    assert [report[key] for key in ("faces", "people", "skipped", "repeated")] == [15, 3, 2, 1]
    assert r"notes\u001b[2J.txt" in done.stderr
    assert evaluate(person.parent, *SMALL, "--methods=pca", "--keep-repeats")["faces"] == 16


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


def test_the_report_stands_alone_with_plots_and_bases(faces, tmp_path):
    run(faces, *SMALL, "--methods=pca,glram", "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    plots = [svg["aria-label"] for svg in page.all("svg") if "aria-label" in svg]
    assert plots == ["Accuracy against dimension", "Error trade-off"]
    points = [(float(circle["cx"]), float(circle["cy"])) for circle in page.all("circle")]
    assert len(points) >= 12 and all(0 < x < 500 and 0 < y < 358 for x, y in points)
    sources = [
        value for _, a in page.elements for key, value in a.items() if key in ("src", "href")
    ]
    assert len(sources) >= 4
    for source in sources:
        png = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        assert np.asarray(Image.open(io.BytesIO(png))).shape == (28, 23)


def test_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = '=1+1,"<script>'
    # Each person shares a face with the next, so that the report lists misses by name.
    fill(tmp_path / folder, lambda p, s: face(p + s // 3, s), 4, lambda p: f"<b>&amp;{p}")
    done = run(folder, *SMALL, "--methods=pca:dims=4", "--format=csv", "--report=report.html")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert row["folder"] == "'" + folder and 0 < float(row["accuracy"]) < 1
    page = Page(tmp_path / "report.html")
    assert not page.all("script") and not page.all("b")
    assert folder in page.text and "<b>&amp;" in page.text


def test_a_terminal_gets_a_progress_bar(faces):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stderr:
        run(faces, *SMALL, "--methods=pca", stderr=stderr)
        shown = b""
        while not shown.endswith(b"\033[K"):
            shown += terminal.read(4096)
    assert b"Reading" in shown and b"Evaluating  [####################   " in shown


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--methods=svm", "no method"),
        ("--methods=pca:ridge=1", "does not take"),
        ("--methods=pca:depth=1", '"depth=1"'),
        ("--dims=4x", '"4x"'),
        ("--folds=1", "--folds"),
        ("--strangers=1", "--strangers"),
        ("--size=9", "--size"),
        ("--descriptor=network", "does not work on crop"),
        ("--format=xml", "table, json or csv"),
    ],
)
def test_bad_flags_are_usage_errors(faces, flag, cause):
    assert cause in run(faces, flag, status=2).stderr


def test_folders_that_cannot_be_evaluated_say_why(faces, tmp_path):
    assert "No such file" in run(tmp_path / "absent", status=1).stderr
    assert "folder of their own" in run(faces / person_name(0), status=1).stderr
    assert "at least 2 people" in run(fill(tmp_path / "one", people=1), status=1).stderr
    assert "no probe" in run(faces, "--enroll=5", status=1).stderr
    unwritable = ("--methods=pca:dims=2", "--report", tmp_path / "absent/report.html")
    assert "Cannot write" in run(faces, *SMALL, *unwritable, status=1).stderr


@pytest.mark.heavy
def test_photos_take_the_network(client, tmp_path):
    lfw, probe = need("data/lfw"), client.collection("eval-photos")
    if probe.request("PUT", "", {"input": "photo"}).status != 201:
        pytest.skip("photos need `make runtime test-models`")
    probe.request("DELETE").expect(204)
    several = (person for person in sorted(lfw.iterdir()) if len(os.listdir(person)) > 1)
    for _, person in zip(range(12), several, strict=False):
        (tmp_path / person.name).symlink_to(person)
    report = evaluate(tmp_path, "--input=photo", "--models", MODELS, "--methods=default,pca")
    assert report["descriptor"] == "network" and report["people"] == 12
    assert [result["accuracy"] > 0.9 for result in report["results"]] == [True, True]
    assert report["results"][0]["known_named"] > 0.7

"""What every way of installing must be able to do: enrol people, and then name them."""

import contextlib
import json
import os
import select
import signal
import subprocess

import pytest
from harness import drawing, photos
from harness.daemon import ANNOUNCEMENT, BINARY, MODELS, PATIENCE, Daemon, clean_environment

PEOPLE = 3


def need_models():
    if not (MODELS / "sface.onnx").exists():
        pytest.skip("run `make test-models`")


def need_runtime():
    need_models()
    if not (BINARY.parent / "runtime-name").read_text().strip():
        pytest.skip("run `make runtime`")


def try_a_network_that_needs_the_runtime(program, folder):
    """The reply to creating a collection with the makers' SFace, whose weights are quantised."""
    need_models()
    models, makers = folder / "models", "face_recognition_sface_2021dec_int8bq.onnx"
    models.mkdir()
    for name in "yunet_n_dynamic.onnx", makers:
        (models / name).symlink_to(MODELS / name)
    manifest = (MODELS / "sface.ini").read_text()
    (models / "mine.ini").write_text(manifest.replace("file = sface.onnx", f"file = {makers}"))
    with Daemon(folder, "--models", models, binary=program) as daemon:
        return daemon.client.collection("door").request("PUT", "", {"network": "mine"})


def write_images(folder, kind):
    """Fills `people`, with a folder for each, and `visitors`, with an image of each to identify.

    Without LFW there are photos of two people only, and a visitor's is the enrolled one. That is
    enough to show that an installed faced finds its models and runs them.
    """
    if not photos.HAVE_LFW and kind == "photo":
        images = [[file, file] for file in photos.portrait_files()]
    elif kind == "photo":
        names = photos.regulars()[:PEOPLE]
        images = [[path.read_bytes() for path in photos.people()[name][:3]] for name in names]
    else:
        images = [[drawing.face(person, shot) for shot in range(3)] for person in range(PEOPLE)]
    (folder / "visitors").mkdir(parents=True)
    for person, (visitor, *known) in enumerate(images):
        name = drawing.person_name(person)
        (folder / "visitors" / name).write_bytes(visitor)
        (folder / "people" / name).mkdir(parents=True)
        for number, image in enumerate(known):
            (folder / "people" / name / str(number)).write_bytes(image)


def enrol(faced, folder, kind):
    """`faced` runs the program, to which the images are in `folder`."""
    which = ["--face", "central"] if kind == "photo" else []
    faced("enroll", "door", f"{folder}/people", "--input", kind, *which)


def check_identified(faced, folder):
    results = json.loads(faced("identify", "door", f"{folder}/visitors", "--json"))
    assert len(results) == PEOPLE or (len(results) == 2 and not photos.HAVE_LFW)
    for result in results:
        assert photos.face_at(result["faces"])["identity"] == os.path.basename(result["file"])


@contextlib.contextmanager
def serving(*command, **options):
    """Runs a command that becomes the daemon, and stops it and its children afterwards."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        env=clean_environment() | options.pop("env", {}),
        start_new_session=True,
        **options,
    ) as process:
        try:
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert process.stdout.readline().startswith(ANNOUNCEMENT)
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)

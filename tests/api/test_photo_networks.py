"""Manifests, networks that the user brings, and moving a collection between networks."""

import filecmp
import os
import subprocess

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import BINARY, MODELS, ROOT
from harness.photos import HAVE_LFW, face_at, need_photos, people, portrait_files, regulars

DETECTOR = "yunet_n_dynamic.onnx"
MAKERS_SFACE = "face_recognition_sface_2021dec_int8bq.onnx"


@pytest.fixture
def models(client, tmp_path):
    """A models folder with one network of the user's, "mine": MobileFaceNet, or else SFace."""
    network, file = "mobilefacenet", "MobileFaceNet.onnx"
    if not (MODELS / file).exists():
        network, file = "sface", "sface.onnx"
    need_photos(client, network=network)
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / DETECTOR).symlink_to(MODELS / DETECTOR)
    (folder / "mine.onnx").symlink_to(MODELS / file)
    (folder / "mine.ini").write_text((MODELS / f"{network}.ini").read_text())
    edit(folder / "mine.ini", f"file = {file}", "file = mine.onnx")
    return folder


def need_runtime():
    if not (BINARY.parent / "runtime-name").read_text().strip():
        pytest.skip("run `make runtime`")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def known():
    return regulars()[:3] if HAVE_LFW else ["alice"]


def enrolled():
    """Three photos of each known person. Without LFW, one portrait."""
    if not HAVE_LFW:
        return [("alice", portrait_files()[0])]
    return [(name, path.read_bytes()) for name in known() for path in people()[name][:3]]


def probes():
    """A new photo of each known person, and a stranger's. Without LFW, the two portraits."""
    if not HAVE_LFW:
        return portrait_files()
    return [people()[name][3].read_bytes() for name in regulars()[:4]]


def enrol_known(collection):
    collection.enrol_all(enrolled(), face="central")
    collection.settle()


def verdicts(collection):
    return [face_at(collection.identify_all(photo)) for photo in probes()]


def mended(collection):
    eventually(lambda: "error" not in collection.model())
    return collection.settle()


def names(collection):
    return [verdict["identity"] for verdict in verdicts(collection)]


def distances(collection):
    return [verdict["candidates"][0]["distance"] for verdict in verdicts(collection)]


@pytest.mark.parametrize("network", ["mobilefacenet", "dlib"])
def test_a_collection_moves_to_another_network(client, create, network):
    need_photos(client, network=network)
    moved, fresh = create(input="photo"), create(input="photo", network=network)
    assert moved.info()["network"] == "sface"
    enrol_known(moved)
    enrol_known(fresh)
    before = distances(moved)
    moved.request("PATCH", "", {"network": network}).expect(200)
    moved.settle()
    assert distances(moved) == pytest.approx(distances(fresh), abs=1e-5)
    assert distances(moved) != pytest.approx(before, abs=0.01)
    assert names(moved) == [*known(), None]


def test_a_trained_projection_acts_on_the_networks_output(client, create):
    need_photos(client)
    three = regulars()[:3]
    collection = create(input="photo")
    enrol_known(collection)
    before = distances(collection)
    assert collection.train(method="pca")["method"] == "pca"
    assert distances(collection) != pytest.approx(before, abs=0.01)
    nearest = [verdict["candidates"][0]["identity"] for verdict in verdicts(collection)]
    assert nearest[:3] == three


def test_a_collection_follows_its_changed_network_by_itself(start, models, tmp_path):
    daemon = start("--models", models, folder=tmp_path / "daemon")
    old = daemon.client.create("old", network="mine", auto_train=False, threshold=1.05)
    enrol_known(old)
    before = distances(old)
    daemon.stop()

    edit(models / "mine.ini", "channels = rgb", "channels = bgr")
    client = start("--models", models, folder=tmp_path / "daemon").client
    old, new = client.collection("old"), client.create("new", network="mine")
    enrol_known(new)
    assert mended(old)["model"] == 1
    assert old.info()["threshold"] is None
    assert distances(old) == pytest.approx(distances(new), abs=1e-5)
    assert distances(old) != pytest.approx(before, abs=0.01)


def test_the_fingerprint_covers_weights_in_another_file(start, models):
    need_runtime()
    import onnx

    network = onnx.load(models / "mine.onnx")
    onnx.save(network, str(models / "split.onnx"), save_as_external_data=True, location="weights")
    edit(models / "mine.ini", "mine.onnx", "split.onnx")
    daemon = start("--models", models)
    door = daemon.client.create("door", network="mine", auto_train=False)
    enrol_known(door)
    before = distances(door)
    daemon.stop()
    assert daemon.start().client.collection("door").settle()["model"] == 0

    daemon.stop()
    weights = np.fromfile(models / "weights", "<f4")
    weights[::50] = 0
    weights.tofile(models / "weights")
    door = daemon.start().client.collection("door")
    assert mended(door)["model"] == 1
    assert distances(door) != pytest.approx(before, abs=1e-3)


def test_an_erasure_waits_for_missing_models_which_are_taken_up_when_they_return(start, models):
    first, *others = regulars()[:3]
    daemon = start("--models", models)
    fixed, learned = (daemon.client.create(n, network="mine", auto_train=False) for n in "ab")
    enrol_known(fixed)
    enrol_known(learned)
    version = learned.train(method="lica", dims=4)["model"]
    daemon.stop()
    away = models.rename(models.with_name("away"))
    fixed, learned = (daemon.start().client.collection("a"), daemon.client.collection("b"))
    fixed.person("DELETE", first).expect(204)
    assert learned.person("DELETE", first).refusal == (503, "erasure_pending")
    assert learned.model()["erasure_pending"] and first not in learned.names()

    away.rename(models)
    eventually(lambda: not learned.model()["erasure_pending"])
    model = mended(learned)
    assert (model["model"], model["trained_identities"]) == (version + 1, 2)
    assert mended(fixed)["model"] == 0
    assert names(fixed) == [None, *others, None]


def test_detection_needs_only_the_detector(start, models):
    photo = face_fields(enrolled()[0][1])
    client = start("--models", models).client
    assert client.collection("door").request("PUT").refusal == (422, "photos_unavailable")
    assert client.request("POST", "/v1/detect", photo).expect(200)["faces"]


def test_the_rewritten_sface_is_the_makers_function(start, models):
    need_runtime()
    import onnx  # which has made sface.onnx, and is not needed without it

    for name in MAKERS_SFACE, "sface.onnx", "sface.ini":
        (models / name).symlink_to(MODELS / name)
    # A node that only ONNX Runtime knows makes the copy run in floats, as the makers' file does.
    copy = onnx.load(MODELS / "sface.onnx")
    copy.graph.node.append(onnx.helper.make_node("Identity", [copy.graph.input[0].name], ["idle"]))
    onnx.save(copy, models / "floats.onnx")
    for network, file in (
        ("makers", MAKERS_SFACE),
        ("floats", "floats.onnx"),
        ("fine", "sface.onnx"),
    ):
        (models / f"{network}.ini").write_text((models / "sface.ini").read_text())
        edit(models / f"{network}.ini", "file = sface.onnx", f"file = {file}\nbits = 16")
    daemon = start("--models", models)
    found = {}
    for network in "sface", "fine", "floats", "makers":
        collection = daemon.client.create(network, network=network)
        collection.enrol_all(enrolled()[:1], face="central")
        found[network] = distances(collection)
    assert found["floats"] == pytest.approx(found["makers"], abs=1e-4)
    assert found["fine"] == pytest.approx(found["makers"], abs=3e-4)
    assert found["sface"] == pytest.approx(found["makers"], abs=0.015)  # in 8 bits
    assert found["sface"] != found["fine"]
    eventually(lambda: r"makers\" runs on ONNX Runtime" in daemon.log)


def test_a_network_without_a_calibration_needs_a_threshold(start, models):
    manifest = models / "mine.ini"
    manifest.write_text(manifest.read_text().partition("[calibration]")[0])
    collection = start("--models", models).client.create("door", network="mine")
    enrol_known(collection)
    assert names(collection) == [None] * len(probes())
    collection.request("PATCH", "", {"threshold": 1.05}).expect(200)
    assert names(collection) == [*known(), None]


def test_a_faulty_manifest_is_explained(start, models):
    need_runtime()
    (models / "text.onnx").write_text("not a network")
    (models / "folder.onnx").mkdir()
    (models / "huge.onnx").touch()
    os.truncate(models / "huge.onnx", 1 << 31)
    good = (models / "mine.ini").read_text()
    collection = start("--models", models).client.collection("door")
    for old, new, explanation in [
        ("size = 112", "size = 96", "Got: 96 Expected: 112"),
        ("size = 112", "side = 112", f"Line {good.splitlines().index('size = 112') + 1}"),
        ("mine.onnx", "absent.onnx", "absent.onnx: No such file"),
        ("mine.onnx", "text.onnx", "text.onnx"),
        ("mine.onnx", "folder.onnx", "folder.onnx: Cannot read it: Is a directory. Get"),
        ("mine.onnx", "huge.onnx", "huge.onnx: The file is over 2047 MB"),
        ("mine.onnx", DETECTOR, "first output"),
        ("centre = ", "centre = 0 ", "has 128 outputs"),
    ]:
        (models / "mine.ini").write_text(good.replace(old, new))
        reply = collection.request("PUT", "", {"network": "mine"})
        assert reply.refusal[1] == "photos_unavailable"
        assert explanation in reply.message
    (models / "mine.ini").write_text(good)
    collection.request("PUT", "", {"network": "mine"}).expect(201)


@pytest.mark.parametrize("name", ["../sface", "a/b", "sface.ini"])
def test_a_networks_name_is_no_path(client, name):
    reply = client.collection("photo-path").request("PUT", "", {"network": name})
    assert reply.refusal == (400, "invalid_network")


def install(folder, source):
    command = ["env", "PYTHON=/usr/bin/python3", ROOT / "config/models/install.sh", folder, source]
    return subprocess.run(command, capture_output=True, text=True)


def test_models_come_from_a_folder_only_if_their_checksums_fit(client, tmp_path):
    need_photos(client)
    (tmp_path / DETECTOR).write_bytes((MODELS / DETECTOR).read_bytes() + b"\0")
    refused = install(tmp_path / "models", tmp_path)
    assert refused.returncode != 0
    assert "SHA-256" in refused.stderr
    assert not list((tmp_path / "models").iterdir())

    assert install(tmp_path / "models", MODELS).returncode == 0
    for name in DETECTOR, "sface.onnx", "sface.ini":
        assert filecmp.cmp(tmp_path / "models" / name, MODELS / name, shallow=False)


# Stands in for curl. It serves the files of the folder $MAKERS by name, whatever the host.
CURL = """#!/bin/sh
while [ "$1" != --output ]; do shift; done
cp "$MAKERS/${3##*/}" "$2"
"""


@pytest.mark.parametrize("origin", ["the makers", "make models", "nowhere"])
def test_a_clone_gets_the_tests_models_as_a_user_would(client, tmp_path, origin):
    need_photos(client)
    (tmp_path / "curl").write_text(CURL)
    (tmp_path / "curl").chmod(0o755)
    folder, absent = tmp_path / "models", tmp_path / "absent"
    folder.mkdir()
    (folder / "sface.onnx").touch()  # to save rewriting it, which the test above covers
    source = MODELS if origin == "make models" else absent
    environment = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "MAKERS": MODELS if origin == "the makers" else absent,
    }
    command = [ROOT / "tests/photos/models.sh", folder, absent, source]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if origin == "nowhere":
        assert done.returncode != 0 and "make models FROM=folder" in done.stderr
    else:
        assert done.returncode == 0, done.stderr
        for name in DETECTOR, MAKERS_SFACE, "sface.ini":
            assert filecmp.cmp(folder / name, MODELS / name, shallow=False)

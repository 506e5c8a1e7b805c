"""Manifests, networks that the user brings, and moving a collection between networks."""

import filecmp
import os
import subprocess

import numpy as np
import pytest
from harness.client import eventually, face_fields
from harness.daemon import MODELS, ROOT
from harness.photos import face_at, need_photos, people, regulars

DETECTOR = "yunet_n_dynamic.onnx"


@pytest.fixture
def models(client, tmp_path):
    """A models folder with one network of the user's, called "mine"."""
    need_photos(client, network="mobilefacenet")
    folder = tmp_path / "models"
    folder.mkdir()
    for name in DETECTOR, "MobileFaceNet.onnx":
        (folder / name).symlink_to(MODELS / name)
    (folder / "mine.ini").write_text((MODELS / "mobilefacenet.ini").read_text())
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def enrol_three(collection):
    photos = [(name, path.read_bytes()) for name in regulars()[:3] for path in people()[name][:3]]
    collection.enrol_all(photos, face="central")
    collection.settle()


def verdicts(collection):
    """On new photos of those three, and on a stranger."""
    photos = [people()[name][3].read_bytes() for name in regulars()[:4]]
    return [face_at(collection.identify_all(photo)) for photo in photos]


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
    enrol_three(moved)
    enrol_three(fresh)
    before = distances(moved)
    moved.request("PATCH", "", {"network": network}).expect(200)
    moved.settle()
    assert distances(moved) == pytest.approx(distances(fresh), abs=1e-5)
    assert distances(moved) != pytest.approx(before, abs=0.01)
    assert names(moved) == [*regulars()[:3], None]


def test_a_trained_projection_acts_on_the_networks_output(client, create):
    need_photos(client)
    collection = create(input="photo")
    enrol_three(collection)
    before = distances(collection)
    assert collection.train(method="pca")["method"] == "pca"
    assert distances(collection) != pytest.approx(before, abs=0.01)
    nearest = [verdict["candidates"][0]["identity"] for verdict in verdicts(collection)]
    assert nearest[:3] == regulars()[:3]


def test_a_collection_follows_its_changed_network_by_itself(start, models, tmp_path):
    daemon = start("--models", models, folder=tmp_path / "daemon")
    old = daemon.client.create("old", network="mine", auto_train=False, threshold=1.05)
    enrol_three(old)
    before = distances(old)
    daemon.stop()

    edit(models / "mine.ini", "channels = rgb", "channels = bgr")
    client = start("--models", models, folder=tmp_path / "daemon").client
    old, new = client.collection("old"), client.create("new", network="mine")
    enrol_three(new)
    assert mended(old)["model"] == 1
    assert old.info()["threshold"] is None
    assert distances(old) == pytest.approx(distances(new), abs=1e-5)
    assert distances(old) != pytest.approx(before, abs=0.01)


def test_the_fingerprint_covers_weights_in_another_file(client, start, models):
    need_photos(client, network="dlib")  # as a sign of ONNX Runtime
    import onnx

    network = onnx.load(MODELS / "MobileFaceNet.onnx")
    onnx.save(network, str(models / "split.onnx"), save_as_external_data=True, location="weights")
    edit(models / "mine.ini", "MobileFaceNet.onnx", "split.onnx")
    daemon = start("--models", models)
    door = daemon.client.create("door", network="mine", auto_train=False)
    enrol_three(door)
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
    daemon = start("--models", models)
    fixed, learned = (daemon.client.create(n, network="mine", auto_train=False) for n in "ab")
    enrol_three(fixed)
    enrol_three(learned)
    version = learned.train(method="lica", dims=4)["model"]
    daemon.stop()
    away = models.rename(models.with_name("away"))
    fixed, learned = (daemon.start().client.collection("a"), daemon.client.collection("b"))
    first = regulars()[0]
    fixed.person("DELETE", first).expect(204)
    assert learned.person("DELETE", first).refusal == (503, "erasure_pending")
    assert learned.model()["erasure_pending"] and first not in learned.names()

    away.rename(models)
    eventually(lambda: not learned.model()["erasure_pending"])
    model = mended(learned)
    assert (model["model"], model["trained_identities"]) == (version + 1, 2)
    assert mended(fixed)["model"] == 0
    assert names(fixed) == [None, *regulars()[1:3], None]


def test_detection_needs_only_the_detector(start, models):
    photo = face_fields(people()[regulars()[0]][0].read_bytes())
    client = start("--models", models).client
    assert client.collection("door").request("PUT").refusal == (422, "photos_unavailable")
    assert client.request("POST", "/v1/detect", photo).expect(200)["faces"]


def test_the_rewritten_sface_is_the_makers_function(client, start, models):
    need_photos(client, network="dlib")  # as a sign of ONNX Runtime
    import onnx  # which has made sface.onnx, and is not needed without it

    makers = "face_recognition_sface_2021dec_int8bq.onnx"
    for name in makers, "sface.onnx", "sface.ini":
        (models / name).symlink_to(MODELS / name)
    # A node that only ONNX Runtime knows makes the copy run in floats, as the makers' file does.
    copy = onnx.load(MODELS / "sface.onnx")
    copy.graph.node.append(onnx.helper.make_node("Identity", [copy.graph.input[0].name], ["idle"]))
    onnx.save(copy, models / "floats.onnx")
    for network, file in ("makers", makers), ("floats", "floats.onnx"):
        (models / f"{network}.ini").write_text((models / "sface.ini").read_text())
        edit(models / f"{network}.ini", "file = sface.onnx", f"file = {file}")
    daemon = start("--models", models)
    found = {}
    for network in "sface", "floats", "makers":
        collection = daemon.client.create(network, network=network)
        collection.enrol_all([("alice", people()[regulars()[0]][0].read_bytes())], face="central")
        found[network] = distances(collection)
    assert found["floats"] == pytest.approx(found["makers"], abs=1e-4)
    assert found["sface"] == pytest.approx(found["makers"], abs=3e-4)  # in 16-bit integers
    eventually(lambda: r"makers\" runs on ONNX Runtime" in daemon.log)


def test_a_network_without_a_calibration_needs_a_threshold(start, models):
    manifest = models / "mine.ini"
    manifest.write_text(manifest.read_text().partition("[calibration]")[0])
    collection = start("--models", models).client.create("door", network="mine")
    enrol_three(collection)
    assert names(collection) == [None] * 4
    collection.request("PATCH", "", {"threshold": 1.05}).expect(200)
    assert names(collection) == [*regulars()[:3], None]


def test_a_faulty_manifest_is_explained(client, start, models):
    need_photos(client, network="dlib")  # as a sign of ONNX Runtime
    (models / "text.onnx").write_text("not a network")
    (models / "folder.onnx").mkdir()
    (models / "huge.onnx").touch()
    os.truncate(models / "huge.onnx", 1 << 31)
    good = (models / "mine.ini").read_text()
    collection = start("--models", models).client.collection("door")
    for old, new, explanation in [
        ("size = 112", "size = 96", "Got: 96 Expected: 112"),
        ("size = 112", "side = 112", "Line 5"),
        ("MobileFaceNet.onnx", "absent.onnx", "absent.onnx: No such file"),
        ("MobileFaceNet.onnx", "text.onnx", "text.onnx"),
        ("MobileFaceNet.onnx", "folder.onnx", "folder.onnx: Cannot read it: Is a directory. Get"),
        ("MobileFaceNet.onnx", "huge.onnx", "huge.onnx: The file is over 2047 MB"),
        ("MobileFaceNet.onnx", DETECTOR, "first output"),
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

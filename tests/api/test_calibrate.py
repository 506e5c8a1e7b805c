"""`make calibrate`, on a network that the user brings."""

import subprocess
import sys

import pytest
from harness import hard_cases as cases
from harness.daemon import BINARY, MODELS, ROOT
from harness.data import need
from harness.photos import need_photos, people, regulars

pytestmark = pytest.mark.heavy


def calibrate(models, faces):
    script, describe = ROOT / "config/calibrate/calibrate.py", BINARY.parent / "describe"
    command = [sys.executable, script, describe, models, models / "mine.ini", faces]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_calibrated_network_judges_quality_and_each_pair(client, start, tmp_path):
    need_photos(client, network="mobilefacenet")
    models, faces = tmp_path / "models", tmp_path / "faces"
    models.mkdir()
    faces.mkdir()
    for name in "yunet_n_dynamic.onnx", "MobileFaceNet.onnx":
        (models / name).symlink_to(MODELS / name)
    manifest = (MODELS / "mobilefacenet.ini").read_text()
    (models / "mine.ini").write_text(manifest.partition("\n[calibration]")[0])
    assert "300 people" in calibrate(models, faces).stderr

    others = [path for path in sorted(need("data/lfw").iterdir()) if path.name not in people()]
    for folder in others[:300]:
        (faces / folder.name).symlink_to(folder)
    done = calibrate(models, faces)
    assert done.returncode == 0, done.stderr

    daemon = start("--models", models)
    door = daemon.client.create("door", network="mine")
    assert "Each pair" in door.model()["calibration"]["reason"]
    enrolled, known, _ = (cases.degraded(client, "clean", p[:15]) for p in cases.lfw_cast(5))
    assert cases.enrol(door, enrolled) == [None] * len(enrolled)
    assert cases.known_named(door, known) >= 0.8 * len(known)
    strangers = [people()[name][0] for name in regulars()[5:35]]
    assert cases.strangers_named(door, cases.degraded(client, "clean", strangers)) == 0
    assert cases.enrol(door, cases.degraded(client, "blur6", strangers[:3])) == ["low_quality"] * 3
    daemon.stop()

    # Statistics of another centre would judge every pair wrongly.
    (models / "mine.ini").write_text(manifest)
    reply = (
        start("--models", models).client.collection("door").request("PUT", "", {"network": "mine"})
    )
    assert reply.refusal[1] == "photos_unavailable" and "mine.statistics" in reply.message

"""Replicas whose network files differ, as during an upgrade."""

import pytest
from harness.client import eventually, face_fields
from harness.daemon import MODELS
from harness.data import need


def models(folder, **channels):
    """A folder with SFace under each of these names, taking its colours in that order."""
    if not (MODELS / "sface.onnx").exists():
        pytest.skip("the face models are not installed")
    folder.mkdir()
    for path in MODELS.glob("*.onnx"):
        (folder / path.name).symlink_to(path)
    manifest = (MODELS / "sface.ini").read_text()
    for name, order in channels.items():
        (folder / f"{name}.ini").write_text(manifest.replace("= rgb", f"= {order}"))
    return folder


def test_a_collection_moves_to_other_files_only_when_no_replica_has_its_own(replica, tmp_path):
    photo = next(need("data/lfw").glob("*/*")).read_bytes()
    # Each of the two also has a collection to take over, whose files no replica has any more. By
    # the time that it has, it would have taken "door" too.
    maker = replica("--models", models(tmp_path / "maker", sface="rgb", a="rgb", b="rgb"))
    maker.client.create("door", auto_train=False).enrol_all([("alice", photo)], face=0)
    for name in "ab":
        maker.client.create(name, network=name)
    maker.stop()

    def assert_served_only_by(serving, other, version):
        assert serving.client.collection("door").identify_all(photo)[0]["identity"] == "alice"
        door = other.client.collection("door")
        reply = door.request("POST", "/identify", face_fields(photo))
        assert reply.refusal == (503, "network_changed")
        assert (door.model()["model"], door.model()["training"]["state"]) == (version, "idle")

    def await_takeover(daemon, name):
        eventually(lambda: "error" not in daemon.client.collection(name).model())

    old = replica("--models", models(tmp_path / "old", sface="rgb"))
    new = replica("--models", models(tmp_path / "new", sface="bgr", a="bgr"))
    await_takeover(new, "a")
    assert_served_only_by(old, new, 0)

    old.stop()
    await_takeover(new, "door")
    old = replica("--models", models(tmp_path / "back", sface="rgb", b="bgr"))
    await_takeover(old, "b")
    assert_served_only_by(new, old, 1)

"""Telling live faces from prints, on the NUAA Photograph Imposter Database (Tan et al. 2010)."""

import functools

import pytest
from harness import photos
from harness.client import eventually, face_fields
from harness.clips import Camera, Feed
from harness.daemon import MODELS
from harness.data import SHARED, need
from harness.photos import jpeg, opened
from harness.wire import multipart

NETWORK = "minifasnet.onnx"


@functools.cache
def nuaa(kind, person="*"):
    return [path.read_bytes() for path in sorted(need("data/nuaa").glob(f"{kind}/{person}/*"))]


@pytest.fixture
def door(client, create):
    """Knows the first person of the set, by a live photo."""
    photos.need_photos(client)
    if not (MODELS / NETWORK).exists():
        pytest.skip("run `make test-models`")
    collection = create(input="photo", liveness="require")
    collection.enrol("ann", nuaa("live", "0001")[0])
    return collection


@pytest.fixture
def live():
    return nuaa("live", "0001")[1]


@pytest.fixture
def printed():
    return nuaa("print", "0001")[0]


def test_a_print_is_named_unless_liveness_is_required(door, live, printed):
    passed, refused = door.identify(live), door.identify(printed)
    assert passed["identity"] == "ann" and passed["liveness"] > 0.5 > refused["liveness"]
    assert (refused["identity"], refused["reason"], refused["candidates"]) == (None, "not_live", [])
    assert door.verify("ann", live)["match"]
    claim = door.verify("ann", printed)
    assert (claim["match"], claim["reason"]) == (False, "not_live")

    door.request("PATCH", "", {"liveness_threshold": refused["liveness"] / 2}).expect(200)
    assert door.identify(printed)["identity"] == "ann"
    door.request("PATCH", "", {"liveness": "report", "liveness_threshold": 0.5}).expect(200)
    reported = door.identify(printed)
    assert (reported["identity"], reported["liveness"]) == ("ann", refused["liveness"])
    door.request("PATCH", "", {"liveness": "off"}).expect(200)
    assert "liveness" not in door.identify(printed) and door.verify("ann", printed)["match"]


def test_a_grey_photo_or_a_tight_crop_cannot_be_told(door, live):
    box = door.identify(live)["box"]
    tight = (
        box["x"] - 15,
        box["y"] - 15,
        box["x"] + box["width"] + 15,
        box["y"] + box["height"] + 15,
    )
    for picture in opened(live).convert("L"), opened(live).crop(tight):
        face = door.identify(jpeg(picture))
        assert (face["liveness"], face["reason"]) == (None, "not_live")


@pytest.mark.parametrize(("degrees", "scale"), [(90, 1), (180, 1), (270, 1), (0, 3)])
def test_a_photo_may_be_turned_or_large(door, live, printed, degrees, scale):
    for file, reason in (live, None), (printed, "not_live"):
        picture = opened(file).rotate(degrees, expand=True)
        picture = picture.resize((picture.width * scale, picture.height * scale))
        assert door.identify(jpeg(picture)).get("reason") == reason


def test_comprefaces_routes_refuse_a_print(door, live, printed):
    fields = {"role": "identify", "collection": door.name}
    key = door.client.request("POST", "/v1/keys", fields).expect(201)["key"]
    headers = {"x-api-key": key, "Content-Type": "multipart/form-data; boundary=XyZ"}

    def result(path, file):
        reply = door.client.with_key(None).request(
            "POST", f"/api/v1/recognition/{path}", body=multipart({"file": file}), headers=headers
        )
        return reply.expect(200)["result"][0]

    verify = f"faces/{door.faces()[0]['id']}/verify"
    assert result("recognize", live)["subjects"][0]["subject"] == "ann"
    assert result(verify, live)["similarity"] > 0.5
    for path in "recognize", "recognize?detect_faces=false":
        assert result(path, printed)["subjects"] == [{"subject": "unknown", "similarity": 0}]
    assert result(verify, printed)["similarity"] == 0


def test_a_print_and_its_person_do_not_inherit_each_others_liveness(door):
    feed, kinds = Feed(door, "door"), ["live", "print", "live"]
    first, held, again = (feed.faces(nuaa(kind, "0001")[1:6], max_faces=1) for kind in kinds)
    assert [face["identity"] for face in first] == 5 * ["ann"]
    assert [face["reason"] for face in held] == 5 * ["not_live"]
    assert (again[0]["reason"], again[-1]["identity"]) == ("not_live", "ann")
    assert len({faces[-1]["visit"] for faces in (first, held, again)}) == 3


@pytest.mark.parametrize(("lives", "name"), [(1, None), (2, None), (3, "ann")])
def test_a_sighting_is_named_only_once_several_frames_are_live(door, lives, name):
    door.request("PATCH", "", {"sighting_days": 1}).expect(200)
    frames = nuaa("live", "0001")[1 : 1 + lives] + nuaa("print", "0001")[:8]
    feed, empty = Feed(door, "door"), Camera().frame()
    faces = feed.faces(frames, max_faces=1)
    assert faces[0]["identity"] == "ann"
    feed.wait(60)
    feed.send(empty)
    path = f"/sightings/{faces[0]['visit']}"
    eventually(lambda: door.request("GET", path).json.get("ended"))
    sighting = door.request("GET", path).json
    assert (sighting["identity"], sighting["reason"]) == (name, None if name else "not_live")
    assert name or sighting["liveness"] < faces[0]["liveness"]


@pytest.mark.parametrize("ends", [False, True])
def test_a_single_live_frame_is_sighted_when_no_other_follows(door, live, ends):
    door.request("PATCH", "", {"sighting_days": 1}).expect(200)
    feed = Feed(door, "bell")
    (face,) = feed.faces([live], max_faces=1)
    assert face["identity"] == "ann"
    assert face["liveness"] == pytest.approx(door.identify(live)["liveness"], abs=0.01)
    if ends:
        feed.wait(60)
        feed.send(Camera().frame())
    (sighting,) = eventually(door.sightings)
    assert (sighting["identity"], sighting["ended"], sighting["has_face"]) == ("ann", ends, True)


def test_models_without_the_network_serve_all_but_liveness(door, live, start, tmp_path):
    (tmp_path / "models").mkdir()
    for name in "yunet_n_dynamic.onnx", "sface.onnx", "sface.ini":
        (tmp_path / "models" / name).symlink_to(MODELS / name)
    older = start("--models", tmp_path / "models").client.create("door")
    older.request("POST", "/identify", face_fields(live)).expect(200)
    refused = older.request("PATCH", "", {"liveness": "report"})
    assert refused.refusal[1] == "photos_unavailable"
    assert NETWORK in refused.message and "make models" in refused.message


def test_the_converted_network_is_the_reference_one(door):
    import onnx
    from onnx.numpy_helper import to_array

    need("models/minifasnet_v2_2.7.onnx")
    files = MODELS / NETWORK, SHARED / "models/minifasnet_v2_2.7.onnx"
    ours, theirs = (onnx.load(file).graph for file in files)
    assert [node.op_type for node in ours.node] == [node.op_type for node in theirs.node]
    for mine, other in zip(ours.node, theirs.node, strict=True):
        assert mine.op_type != "Conv" or mine.attribute == other.attribute
    for mine, other in zip(ours.initializer, theirs.initializer, strict=True):
        assert abs(to_array(mine) - to_array(other)).max() < 1e-5


@pytest.mark.heavy
def test_few_prints_pass_and_few_live_faces_are_refused(door):
    def share_live(faces):
        return sum((face["liveness"] or 0) >= 0.5 for face in faces) / len(faces)

    shares = {}
    for kind in "live", "print":
        stills = [door.identify_all(file, max_faces=1)[0] for file in nuaa(kind)]
        frames = Feed(door, kind).faces(nuaa(kind), max_faces=1)
        shares[kind] = share_live(stills), share_live(frames)
    print(f"Taken for live, as stills and as frames of visits: {shares}")
    assert max(shares["print"]) <= 0.02 and min(shares["live"]) >= 0.93

import numpy as np
import pytest
from harness.drawing import face, gallery


def test_defaults_are_shown(create):
    crops = create()
    assert crops.info() == {
        "name": crops.name,
        "input": "crop",
        "descriptor": "gradients",
        "network": None,
        "size": [112, 92],
        "normalize": "none",
        "metric": "cosine",
        "false_match_rate": 0.01,
        "threshold": None,
        "auto_train": True,
        "liveness": "off",
        "liveness_threshold": 0.5,
        "consent_text": None,
        "erase_expired_days": None,
        "sighting_days": 0,
        "identities": 0,
        "faces": 0,
        "model": 0,
    }


def test_creating_again_keeps_the_faces(create):
    crops = create()
    crops.enrol("a", face(0))
    assert crops.request("PUT", "", {"input": "crop"}).expect(200)["faces"] == 1
    other = {"input": "crop", "descriptor": "pixels"}
    assert crops.request("PUT", "", other).refusal == (409, "collection_exists")


@pytest.mark.parametrize(
    "settings, named",
    [
        ({"input": "video"}, "input"),
        ({"input": "crop", "descripter": "pixels"}, "descripter"),
        ({"input": "crop", "descriptor": "network"}, "network"),
        ({"input": "crop", "network": "dlib"}, "network"),
        ({"input": "crop", "size": [5000, 92]}, "5000"),
        ({"input": "crop", "size": 64}, "size"),
        ({"input": "crop", "false_match_rate": 2}, "false_match_rate"),
        ({"input": "crop", "threshold": -1}, "threshold"),
        ({"input": "matrix"}, "size"),
    ],
)
def test_a_bad_setting_is_named(client, settings, named):
    reply = client.request("PUT", "/v1/collections/never", settings)
    assert reply.status == 400 and named in reply.message
    assert client.request("GET", "/v1/collections/never").refusal == (404, "collection_not_found")


@pytest.mark.parametrize("name", ["a%20b", ".hidden", "a" * 65, "%C3%A9", "a%2Fb"])
def test_a_bad_name_is_refused(client, name):
    reply = client.request("PUT", f"/v1/collections/{name}", {"input": "crop"})
    assert reply.refusal == (400, "invalid_name")


def test_photos_without_models_name_both_remedies(start, tmp_path):
    reply = start("--models", tmp_path / "none").client.request("PUT", "/v1/collections/door", {})
    assert reply.refusal[1] == "photos_unavailable"
    assert "make models" in reply.message and "crop" in reply.message


def test_collections_are_paged_and_apart(create, client):
    made = [create() for _ in range(5)]
    made[0].enrol("a", face(0))
    listed = [item["name"] for item in client.pages("/v1/collections", "collections", limit=2)]
    assert listed[-5:] == [collection.name for collection in made]
    assert made[1].identify(face(0))["candidates"] == []


def test_a_deleted_collection_comes_back_empty(create, client):
    crops = create()
    crops.enrol("a", face(0))
    crops.request("DELETE").expect(204)
    assert crops.request("GET").refusal == (404, "collection_not_found")
    assert client.create(crops.name, input="crop").names() == []


def test_a_threshold_overrides_the_calibration(create):
    vectors = create(input="matrix", size=2)
    vectors.enrol("a", [0, 0])
    assert vectors.identify([0, 0])["identity"] is None
    vectors.request("PATCH", "", {"threshold": 5.5}).expect(200)
    assert vectors.model()["calibration"]["status"] == "setting"
    assert vectors.identify([3, 4])["identity"] == "a"
    assert vectors.identify([4, 4])["identity"] is None
    assert vectors.nearest([5.5, 0])["score"] == pytest.approx(0.5)
    assert vectors.request("PATCH", "", {"threshold": None}).expect(200)["threshold"] is None
    assert vectors.identify([3, 4])["identity"] is None


def test_a_new_metric_applies_to_the_enrolled(create):
    vectors = create(input="matrix", size=2, threshold=100)
    vectors.enrol_all([("near", [1, 1]), ("aligned", [50, 0])])
    assert vectors.nearest([2, 0])["identity"] == "near"
    changed = vectors.request("PATCH", "", {"metric": "cosine"}).expect(200)
    assert changed["threshold"] is None, "a distance in the old units would name everyone"
    candidates = vectors.identify([2, 0], top_k=2)["candidates"]
    assert [candidate["identity"] for candidate in candidates] == ["aligned", "near"]
    assert candidates[1]["distance"] == pytest.approx(np.sqrt(2 - np.sqrt(2)), rel=1e-5)


def test_a_new_descriptor_needs_no_new_enrolment(create):
    crops = create(descriptor="pixels")
    ids = crops.enrol_all(gallery(4, 2))
    changed = crops.request("PATCH", "", {"descriptor": "gradients"}).expect(200)
    assert (changed["descriptor"], changed["metric"]) == ("gradients", "cosine")
    nearest = crops.nearest(face(2, 1))
    assert nearest["face"] == ids[5] and nearest["distance"] < 1e-3


@pytest.mark.parametrize("change", [{"input": "matrix"}, {"size": [64, 64]}])
def test_the_stored_form_cannot_change(create, change):
    assert create().request("PATCH", "", change).refusal == (409, "setting_fixed")


@pytest.mark.parametrize("threshold", [0.123456789, 1 / 3, 1e-20, 3.4028234663852886e38])
def test_settings_that_are_read_back_can_be_put_again(create, threshold):
    vectors = create(input="matrix", size=2, threshold=threshold, false_match_rate=0.0123456789)
    info = vectors.info()
    assert (info["threshold"], info["false_match_rate"]) == (threshold, 0.0123456789)
    settings = {name: info[name] for name in ("input", "size", "threshold", "false_match_rate")}
    vectors.request("PUT", "", settings).expect(200)
    reply = vectors.request("PUT", "", settings | {"threshold": threshold * 0.999})
    assert reply.refusal == (409, "collection_exists")


def test_the_threshold_that_the_model_reports_can_be_put_again(create):
    vectors = create(input="matrix", size=2, threshold=0.123456789)
    reported = vectors.model()["calibration"]["threshold"]
    vectors.request("PUT", "", {"input": "matrix", "size": 2, "threshold": reported}).expect(200)


@pytest.mark.parametrize(
    "replace",
    [
        lambda crops: crops.train(method="pca", dims=5),
        lambda crops: crops.person("DELETE", "person-00").expect(204),
    ],
    ids=["training", "erasure"],
)
def test_a_threshold_goes_with_its_model(create, replace):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(4, 3))
    version = crops.train(method="2dpca", dims=4)["model"]
    crops.request("PATCH", "", {"threshold": 100}).expect(200)
    replace(crops)
    assert (crops.info()["model"], crops.info()["threshold"]) == (version + 1, None)
    assert crops.model()["calibration"]["status"] != "setting"


def test_a_threshold_stays_while_the_features_do(create):
    vectors = create(input="matrix", size=2, threshold=3)
    vectors.enrol_all([("a", [0, 0]), ("b", [9, 9])])
    vectors.train()
    vectors.person("DELETE", "b").expect(204)
    assert vectors.info()["threshold"] == 3
    changed = vectors.request("PATCH", "", {"metric": "euclidean", "auto_train": False})
    assert changed.expect(200)["threshold"] == 3

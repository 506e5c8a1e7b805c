import numpy as np
import pytest
from harness.client import face_fields
from harness.drawing import face


def test_an_empty_gallery_gives_a_normal_reply(create):
    reply = create().request("POST", "/identify", face_fields(face(0))).expect(200)
    box = {"x": 0, "y": 0, "width": 92, "height": 112}
    assert reply == {
        "model": 0,
        "faces": [{"box": box, "identity": None, "reason": "stranger", "candidates": []}],
    }


def test_the_first_face_is_identifiable_before_any_training(create):
    crops = create(auto_train=False)
    face_id = crops.enrol("first", face(0))
    known, stranger = crops.identify(face(0, 1)), crops.identify(face(1))
    assert known["identity"] == "first" and known["candidates"][0]["face"] == face_id
    assert stranger["identity"] is None
    assert stranger["candidates"][0]["score"] < 0.5 < known["candidates"][0]["score"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_candidates_are_those_of_a_plain_scan(create, metric):
    random = np.random.default_rng(1)
    matrices = random.normal(size=(600, 4, 6)).astype(np.float32)
    names = [f"p{person}" for person in random.integers(150, size=len(matrices))]
    collection = create(input="matrix", size=[4, 6], metric=metric)
    ids = collection.enrol_all(zip(names, matrices, strict=True))

    def features(matrix):
        return matrix / np.linalg.norm(matrix) if metric == "cosine" else matrix

    for probe in random.normal(size=(10, 4, 6)):
        distances = [np.linalg.norm(features(probe) - features(matrix)) for matrix in matrices]
        best = {}
        for position in np.argsort(distances):
            best.setdefault(names[position], position)
        expected = list(best.values())[:10]
        fields = {"matrix": probe.tolist(), "top_k": 10}
        (verdict,) = collection.request("POST", "/identify", fields).expect(200)["faces"]
        assert [candidate["face"] for candidate in verdict["candidates"]] == [
            ids[i] for i in expected
        ]
        assert [candidate["distance"] for candidate in verdict["candidates"]] == pytest.approx(
            [distances[i] for i in expected], rel=1e-5
        )


def test_ties_go_to_the_lower_face_id(create):
    vectors = create(input="matrix", size=2)
    ids = vectors.enrol_all((f"p{i}", [1, 1]) for i in range(8))
    candidates = vectors.identify([0, 0], top_k=3)["candidates"]
    assert [candidate["face"] for candidate in candidates] == sorted(ids)[:3]


def test_verify_compares_with_one_person(create):
    vectors = create(input="matrix", size=2, threshold=2)
    vectors.enrol_all([("a", [0, 0]), ("a", [10, 0]), ("b", [9, 1])])
    verdict = vectors.verify("a", [9, 1])
    assert verdict["match"] and verdict["distance"] == pytest.approx(2**0.5)
    assert not vectors.verify("b", [0, 0])["match"]
    vectors.person("PUT", "faceless").expect(201)
    for name, refusal in [
        ("c", (404, "identity_not_found")),
        ("faceless", (409, "no_enrolled_face")),
    ]:
        assert (
            vectors.request("POST", "/verify", {"identity": name, "matrix": [0, 0]}).refusal
            == refusal
        )


@pytest.mark.parametrize(
    "fields",
    [
        {"matrix": [1, 2, 3]},
        {"matrix": [1e39, 0]},
        {"image": "AAAA"},
        {"matrix": [0, 0], "top_k": 0},
    ],
)
def test_a_bad_probe_is_refused(create, fields):
    assert create(input="matrix", size=2).request("POST", "/identify", fields).status == 400

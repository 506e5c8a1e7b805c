import io
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.client import face_fields
from harness.drawing import draw, face, gallery
from PIL import Image


def test_an_enrolled_face_can_be_read_and_deleted(create):
    crops = create()
    enrolled = crops.request("POST", "/faces", {"identity": "a", **face_fields(face(0))}).expect(
        201
    )
    assert uuid.UUID(enrolled["id"]).version == 4 and enrolled["identity"] == "a"
    path = f"/faces/{enrolled['id']}"
    assert crops.request("GET", path).expect(200)["identity"] == "a"
    stored = Image.open(io.BytesIO(crops.request("GET", f"{path}/image").body))
    assert stored.tobytes() == draw(0).tobytes()
    assert create().request("GET", path).refusal == (404, "face_not_found")

    crops.request("DELETE", path).expect(204)
    assert crops.request("DELETE", path).refusal == (404, "face_not_found")
    assert crops.identify(face(0))["candidates"] == []
    assert crops.person("GET", "a").expect(200)["faces"] == 0


def test_a_retry_makes_no_second_copy(create):
    crops = create()
    fields = {"identity": "a", **face_fields(face(0))}
    first = crops.request("POST", "/faces", fields).expect(201)
    assert crops.request("POST", "/faces", fields).expect(200)["id"] == first["id"]
    assert (
        crops.request("POST", "/faces", body=face(0), identity="a").expect(200)["id"] == first["id"]
    )
    assert crops.enrol_all([("a", face(0))] * 2) == [first["id"]] * 2
    assert crops.enrol("b", face(0)) != first["id"]
    assert crops.info()["faces"] == 2


def test_a_batch_says_which_face_is_bad_and_why(create):
    crops = create()
    faces = [
        {"identity": "a", **face_fields(face(0))},
        {"identity": "b", **face_fields(face(1)[:200])},
        {"identity": "", **face_fields(face(2))},
        {"identity": "d"},
        "text",
        {"identity": "f", **face_fields(face(3))},
    ]
    results = crops.request("POST", "/faces/batch", {"faces": faces}).expect(200)["results"]
    assert ["id" in result for result in results] == [True, False, False, False, False, True]
    assert results[1]["error"]["code"] == "bad_image"
    assert results[2]["error"]["code"] == "invalid_name"
    assert "image" in results[3]["error"]["message"]
    assert crops.names() == ["a", "f"]


def test_a_batch_holds_up_to_a_thousand(create):
    vectors = create(input="matrix", size=2)
    faces = [{"identity": f"p{i % 400}", "matrix": [i, 0]} for i in range(1001)]
    assert vectors.request("POST", "/faces/batch", {"faces": faces}).refusal[0] == 413
    assert vectors.request("POST", "/faces/batch", {"faces": []}).expect(200) == {"results": []}
    results = vectors.request("POST", "/faces/batch", {"faces": faces[:-1]}).expect(200)["results"]
    assert [item["id"] for item in vectors.faces(limit=300)] == [item["id"] for item in results]
    assert len(vectors.faces(identity="p7", limit=2)) == 3
    assert vectors.info()["identities"] == 400


def test_a_batch_may_repeat_people_and_faces(create):
    vectors = create(input="matrix", size=2)
    faces = [("aA"[i % 2], [i % 5, 0]) for i in range(40)]
    ids = vectors.enrol_all(faces)
    assert ids == ids[:10] * 4 == vectors.enrol_all(faces)
    assert (vectors.info()["identities"], vectors.info()["faces"], len(set(ids))) == (2, 10, 10)


def test_a_bad_cursor_is_refused(create):
    for path in ("/faces", "/identities"):
        assert create().request("GET", path, cursor="x!").refusal == (400, "invalid_cursor")


@pytest.mark.threads
def test_parallel_enrolments_of_a_new_name_make_one_person(create):
    crops = create()
    files = [face(0, shot % 12) for shot in range(24)]
    with ThreadPoolExecutor(12) as pool:
        ids = list(pool.map(lambda file: crops.enrol("new", file), files))
    assert ids[:12] == ids[12:] and len(set(ids)) == 12
    assert crops.names() == ["new"]
    assert crops.person("GET", "new").json["faces"] == 12


@pytest.mark.threads
def test_parallel_identifications_equal_serial_ones(create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(10, 3))
    crops.train()
    probes = [face(person, 3) for person in range(12)]
    serial = [crops.identify(probe, top_k=3) for probe in probes]
    with ThreadPoolExecutor(16) as pool:
        assert (
            list(pool.map(lambda probe: crops.identify(probe, top_k=3), probes * 10)) == serial * 10
        )

"""CompreFace's API. Most of it needs no photos, and runs on a crop collection."""

import base64
import io
import os
import subprocess
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import photos
from harness.daemon import ROOT
from harness.drawing import face
from harness.wire import multipart
from PIL import Image

FORM = {"Content-Type": "multipart/form-data; boundary=XyZ"}
JSON = {"Content-Type": "application/json"}
NO_FACE = {"message": "No face is found in the given image", "code": 28}


class CompreFace:
    def __init__(self, collection, role="admin"):
        self.collection = collection
        fields = {"role": role, "collection": collection.name}
        self.key = collection.client.request("POST", "/v1/keys", fields).expect(201)["key"]
        self.client = collection.client.with_key(None)

    def request(self, method, path, fields=None, headers=None, **options):
        headers = {"x-api-key": self.key} | (headers or {})
        return self.client.request(method, f"/api/v1{path}", fields, headers=headers, **options)

    def upload(self, path, file=None, chunked=False, **parts):
        body = multipart(parts | ({"file": file} if file else {}))
        return self.request("POST", path, body=iter([body]) if chunked else body, headers=FORM)

    def add(self, subject, file):
        return self.upload(f"/recognition/faces?subject={subject}", file).expect(201)["image_id"]

    def subjects(self):
        return self.request("GET", "/recognition/subjects/").expect(200)["subjects"]


def refusal(reply):
    assert reply.json.keys() == {"message", "code"}
    return reply.status, reply.json["code"]


def as_json(file):
    return {"file": base64.b64encode(file).decode()}


@pytest.fixture
def api(create):
    return CompreFace(create(auto_train=False))


@pytest.fixture
def photo_api(client, create):
    photos.need_photos(client)
    return CompreFace(create(input="photo"))


@pytest.fixture
def portraits(client):
    """For two people, a file to enrol and one to recognise: without LFW, the same one."""
    return photos.albums_or_portraits(client, 2, 2)


def test_keys_are_ours_and_confined(api, client):
    def listing(key):
        return refusal(api.request("GET", "/recognition/subjects", headers={"x-api-key": key}))

    assert refusal(api.client.request("GET", "/api/v1/recognition/subjects")) == (400, 20)
    assert listing("secret") == (400, 26)
    assert listing("00000000-0000-0000-0000-000000000002") == (404, 10)
    assert listing(client.key) == (404, 10)
    face_id = api.add("a", face(0))
    assert api.client.request("GET", f"/api/v1/static/{api.key}/images/{face_id}").status == 404
    assert api.client.request("GET", "/api/v1/consistence/status").expect(200)["status"] == "OK"


def test_roles_apply(api):
    face_id = api.add("a", face(0))
    viewer, enroller = CompreFace(api.collection, "identify"), CompreFace(api.collection, "enroll")
    viewer.upload("/recognition/recognize", face(0)).expect(200)
    assert refusal(viewer.upload("/recognition/faces?subject=b", face(1))) == (403, 1)
    enroller.add("b", face(1))
    for path in ("subjects", "faces", f"faces/{face_id}/img"):
        assert enroller.request("GET", f"/recognition/{path}").status == 403
    assert enroller.request("DELETE", "/recognition/subjects").status == 403


@pytest.mark.parametrize("role", ["identify", "enroll"])
def test_a_lesser_key_is_shown_no_one_for_a_stranger(api, role):
    face_id = api.add("a", face(0))
    api.add("b", face(1))
    lesser = CompreFace(api.collection, role)

    def result(path, file):
        return lesser.upload(f"/recognition/{path}", file).expect(200)["result"][0]

    # Viseron and Double Take read the first subject, and cut at a similarity of 0.5 or more.
    unknown = [{"subject": "unknown", "similarity": 0}]
    stranger = result("recognize?prediction_count=100&face_plugins=calculator", face(2))
    assert stranger["subjects"] == unknown
    (known,) = result("recognize?prediction_count=100", face(0, 1))["subjects"]
    assert known["subject"] == "a" and known["similarity"] in [n / 20 for n in range(13, 21)]
    assert result(f"faces/{face_id}/verify", face(2))["similarity"] == 0
    fields = {"embeddings": [stranger["embedding"]]}
    for path, key, hidden in [
        ("recognize?prediction_count=100", "similarities", unknown),
        (f"faces/{face_id}/verify", "similarity", 0),
    ]:
        reply = lesser.request("POST", f"/recognition/embeddings/{path}", fields)
        assert reply.expect(200)["result"][0][key] == hidden


def test_double_take(api):
    recognize = "/recognition/recognize?face_plugins=undefined&det_prob_threshold=0.8"
    assert api.upload(recognize, face(0), chunked=True).expect(200)["result"][0]["subjects"] == []
    added = api.upload("/recognition/faces?subject=Jos%C3%A9+a%2Bb+[x]", face(0), chunked=True)
    assert added.expect(201).keys() == {"image_id", "subject"}
    (seen,) = api.upload(recognize, face(0, 1), chunked=True).expect(200)["result"]
    assert seen["box"] == {"probability": 1, "x_min": 0, "y_min": 0, "x_max": 92, "y_max": 112}
    assert seen["subjects"][0]["subject"] == "José a+b [x]"
    assert seen["subjects"][0]["similarity"] > 0.6
    # It lower-cases the names that it was given.
    deleted = api.request("DELETE", "/recognition/faces?subject=jos%C3%A9+a%2Bb+[x]")
    assert deleted.expect(200) == {"deleted": 1} and api.subjects() == []
    unknown = api.request("DELETE", "/recognition/faces?subject=Jos%C3%A9+a%2Bb")
    assert unknown.expect(200) == {"deleted": 0}


def test_the_javascript_sdk(api):
    add = "/recognition/faces?subject=Ann%20Lee?det_prob_threshold=0.8"
    added = api.request("POST", add, as_json(face(0))).expect(201)
    assert added["subject"] == "Ann Lee"
    other = api.upload("/recognition/faces?subject=a+b?", face(1)).expect(201)
    assert other["subject"] == "a b?"
    verify = f"/recognition/faces/{added['image_id']}/verify?det_prob_threshold=0.8?status=true"
    verified = api.request("POST", verify, as_json(face(0, 1))).expect(200)
    assert verified["result"][0]["similarity"] > 0.5 and "execution_time" in verified["result"][0]
    assert "plugins_versions" in verified

    first = f"/recognition/faces/{added['image_id']}"
    assert api.request("DELETE", f"{first}/{other['image_id']}", headers=JSON).status == 404
    assert api.request("DELETE", first, headers=JSON).expect(200) == added
    assert refusal(api.request("DELETE", first, headers=JSON)) == (404, 44)
    listed = [str(uuid.uuid4()), other["image_id"], "junk"]
    assert api.request("POST", "/recognition/faces/delete", listed).expect(200) == [other]
    assert api.subjects() == ["Ann Lee", "a b?"]


def test_only_the_one_route_wipes_the_collection(api):
    api.add("a", face(0))
    for path in ("faces", "faces/", "faces?subject=", "faces?subject=%20", "subjects/"):
        assert refusal(api.request("DELETE", f"/recognition/{path}", headers=JSON)) == (400, 26)
    api.add("b", face(1))
    assert api.request("DELETE", "/recognition/subjects").expect(200) == {"deleted": 2}
    assert api.collection.identify(face(0))["candidates"] == []


def test_subjects_match_in_any_case(api):
    def rename(old, new):
        fields = {"subject": new, "api_endpoint": old}
        return api.request("PUT", f"/recognition/subjects/{old}", fields)

    assert api.request("POST", "/recognition/subjects", {"subject": "Ann"}).expect(201)
    assert refusal(api.request("POST", "/recognition/subjects", {"subject": "ANN"})) == (400, 43)
    assert refusal(api.request("POST", "/recognition/subjects", {"subject": " "})) == (400, 26)
    api.add("ann", face(0))
    api.add("Bo", face(1))
    assert rename("ann", "Ann").expect(200) == {"updated": False}
    assert rename("ann", "ANN").expect(200) == {"updated": True}
    assert rename("Bo", "ann").expect(200) == {"updated": True}
    assert api.subjects() == ["ANN"] and api.collection.info()["faces"] == 2
    assert rename("Bo", "x").json == {"message": "Subject Bo not found", "code": 42}
    assert api.request("DELETE", "/recognition/subjects/aNN").expect(200) == {"subject": "ANN"}


def test_examples_are_paged_and_their_crops_served(api):
    ids = [api.add("ab"[shot % 2], face(shot % 2, shot)) for shot in range(5)]
    assert api.request("GET", "/recognition/faces?page=1&size=3").expect(200) == {
        "faces": [{"image_id": ids[3], "subject": "b"}, {"image_id": ids[4], "subject": "a"}],
        "page_number": 1,
        "page_size": 3,
        "total_pages": 2,
        "total_elements": 5,
    }
    for subject, expected in [("b", ids[1::2]), ("B", [])]:
        page = api.request("GET", f"/recognition/faces?subject={subject}").expect(200)
        assert [example["image_id"] for example in page["faces"]] == expected
    crop = api.request("GET", f"/recognition/faces/{ids[0]}/img")
    assert Image.open(io.BytesIO(crop.body)).size == (92, 112)
    missing = api.request("GET", f"/recognition/faces/{uuid.uuid4()}/img")
    assert (missing.status, missing.body) == (200, b"")


def test_errors_have_their_numbers(api):
    recognize = "/recognition/recognize"
    assert refusal(api.upload(recognize, b"not an image")) == (400, 28)
    assert refusal(api.upload(f"{recognize}?det_prob_threshold=2", face(0))) == (400, 28)
    assert refusal(api.upload(f"{recognize}?limit=-1", face(0))) == (400, 26)
    assert refusal(api.upload(f"{recognize}?prediction_count=0", face(0))) == (400, 26)
    assert refusal(api.upload(recognize, photo=face(0))) == (400, 34)
    assert refusal(api.request("POST", recognize, {})) == (400, 5)
    assert refusal(api.request("POST", recognize, {"file": "***"})) == (400, 21)
    assert refusal(api.upload("/recognition/faces", face(0))) == (400, 33)
    assert refusal(api.upload(f"/recognition/faces/{uuid.uuid4()}/verify", face(0))) == (404, 44)
    assert refusal(api.request("GET", recognize)) == (404, 0)


def test_embeddings_stand_for_images(api):
    def embedding(file):
        reply = api.upload("/detection/detect", file, face_plugins=b"gender,calculator")
        return reply.expect(200)["result"][0]["embedding"]

    face_id = api.add("a", face(0))
    api.add("b", face(1))
    stranger, same = both = [embedding(face(2)), embedding(face(0, 1))]
    by_image = api.upload("/recognition/recognize?prediction_count=5", face(0, 1)).json["result"]
    path = "/recognition/embeddings/recognize?prediction_count=5"
    result = api.request("POST", path, {"embeddings": [same]}).expect(200)["result"]
    assert result == [{"embedding": same, "similarities": by_image[0]["subjects"]}]

    path = f"/recognition/embeddings/faces/{face_id}/verify"
    with_example = api.request("POST", path, {"embeddings": both}).expect(200)["result"]
    assert [match["embedding"] for match in with_example] == [same, stranger]
    assert with_example[0]["similarity"] > 0.85 > with_example[1]["similarity"]
    fields = {"source": embedding(face(0)), "targets": both}
    assert (
        api.request("POST", "/verification/embeddings/verify", fields).json["result"]
        == with_example
    )
    for bad in ([], [[0.1] * 512], [["x"] * len(same)]):
        assert refusal(api.request("POST", path, {"embeddings": bad})) == (400, 37)


def test_groups_and_walls(photo_api, portraits):
    known, stranger = (photos.opened(pair[1]) for pair in portraits)
    group = photos.jpeg(photos.scene((900, 500), (known, 220, 250, 190), (stranger, 680, 250, 140)))
    wall = photos.jpeg(photos.scene((300, 300)))
    photo_api.add("known", portraits[0][0])

    faces = photo_api.upload("/recognition/recognize", group).expect(200)["result"]
    similarities = [seen["subjects"][0]["similarity"] for seen in faces]
    assert len(faces) == 2 and similarities[0] > 0.85 and similarities[1] < 0.5
    assert all(seen["box"]["probability"] > 0.9 for seen in faces)
    assert len(photo_api.upload("/detection/detect?limit=1", group).json["result"]) == 1
    assert photo_api.upload("/recognition/recognize", wall).json == NO_FACE
    assert photo_api.upload("/recognition/recognize?detect_faces=false", wall).status == 200
    assert refusal(photo_api.upload("/recognition/faces?subject=x", group)) == (400, 31)
    assert photo_api.upload("/recognition/faces?subject=x", wall).json == NO_FACE

    single = portraits[0][0]
    reply = photo_api.upload("/verification/verify", source_image=single, target_image=group)
    matches = reply.expect(200)["result"][0]["face_matches"]
    assert matches[0]["similarity"] > 0.85 and matches[1]["similarity"] < 0.5
    reply = photo_api.upload("/verification/verify", source_image=group, target_image=single)
    assert refusal(reply) == (400, 31)


def test_the_pose_follows_the_head(photo_api, portraits):
    def pose(picture):
        reply = photo_api.upload("/detection/detect?face_plugins=pose", photos.jpeg(picture))
        return reply.expect(200)["result"][0]["pose"]

    # The detector understates the tilt of some faces: on the first portrait it gives 9 of the 20.
    picture = photos.opened(portraits[0 if photos.HAVE_LFW else 1][0])
    assert pose(picture.rotate(-20))["roll"] - pose(picture)["roll"] == pytest.approx(20, abs=8)
    mirrored = pose(picture.transpose(Image.FLIP_LEFT_RIGHT))
    assert mirrored["yaw"] == pytest.approx(-pose(picture)["yaw"], abs=10)


def test_the_python_sdk_runs_each_of_its_calls(photo_api, portraits, tmp_path):
    python = Path(os.environ.get("FACED_TEST_SDK", ROOT / "build/compreface-sdk/bin/python"))
    if not python.exists():
        pytest.skip("run `make compreface-sdk`")
    port = str(urlsplit(photo_api.client.url).port)
    script = ROOT / "tests/compreface_sdk_calls.py"
    paths = [tmp_path / f"{name}.jpg" for name in ("first", "second", "stranger")]
    for path, file in zip(paths, [*portraits[0], portraits[1][0]], strict=True):
        path.write_bytes(file)
    subprocess.run([python, script, port, photo_api.key, *paths], check=True)

import base64
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.client import expired_invitation, face_fields, in_seconds
from harness.daemon import StartFailed
from harness.drawing import face
from harness.photos import albums, jpeg, opened, scene
from harness.specification import operations
from PIL import ImageFilter


def invite(collection, name="new", **fields):
    """The reply, and the collection as the invitation's key sees it."""
    made = collection.request("POST", f"/identities/{name}/invitations", fields).expect(201)
    return made, collection.client.with_key(made["key"]).collection(collection.name)


def add(invited, image, **fields):
    return invited.request("POST", "/faces", face_fields(image) | fields)


def test_it_adds_a_few_faces_to_one_person(create):
    crops = create()
    crops.enrol("other", face(1))
    made, invited = invite(crops, faces=2)
    assert crops.names() == ["new", "other"]
    assert in_seconds(6 * 86400) < made["expires_at"] <= in_seconds(7 * 86400)
    for name in ("other", "third"):
        assert add(invited, face(0), identity=name).refusal == (403, "forbidden")
    assert add(invited, face(0), force=True).refusal == (403, "forbidden")
    add(invited, face(0, 0), identity="new").expect(201)
    crops.person("PATCH", "new", {"name": "renamed"}).expect(200)
    assert add(invited, face(0, 1)).expect(201)["identity"] == "renamed"
    add(invited, face(0, 1)).expect(200)
    assert add(invited, face(0, 2)).refusal == (403, "invitation_used")
    assert [each["enrolled_by"] for each in crops.faces(identity="renamed")] == [made["id"]] * 2


@pytest.mark.threads
def test_requests_at_once_add_no_more_than_it_allows(create):
    crops = create()
    _, invited = invite(crops, faces=3)
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda n: add(invited, face(0, n)).status, range(8))
    assert sorted(statuses) == [201] * 3 + [403] * 5


def test_it_can_do_nothing_else(client, create):
    crops, other = create(), create()
    made, invited = invite(crops)
    for (method, template), operation in operations().items():
        if "x-role" in operation and "x-invitation" not in operation:
            path = re.sub(r"\{\w+\}", "new", template.replace("{collection}", crops.name))
            assert invited.client.request(method, path).status == 403, (method, path)
    assert add(invited.client.collection(other.name), face(0)).status == 403
    for path in ("recognize", "faces?subject=new"):
        header = {"x-api-key": made["key"]}
        assert client.request("POST", f"/api/v1/recognition/{path}", headers=header).status == 403
    assert made["id"] not in str(client.pages("/v1/keys", "keys"))


def test_it_ends_with_its_time_its_revocation_or_its_person(create):
    crops = create()
    late = crops.client.with_key(expired_invitation(crops, "new")["key"]).collection(crops.name)
    assert add(late, face(0)).refusal == (401, "key_expired")
    _, revoked = invite(crops)
    assert len(crops.request("GET", "/identities/new/invitations").json["invitations"]) == 2
    crops.request("DELETE", "/identities/new/invitations").expect(204)
    assert add(revoked, face(0)).refusal == (401, "invalid_key")
    _, orphan = invite(crops)
    crops.person("DELETE", "new").expect(204)
    crops.person("PUT", "new").expect(201)
    assert add(orphan, face(0)).refusal == (401, "invalid_key")
    for seconds in (-1, 91 * 86400):
        fields = {"expires_at": in_seconds(seconds)}
        assert crops.request("POST", "/identities/new/invitations", fields).status == 400


def test_a_collections_text_must_be_agreed_to_as_it_stands(create):
    crops = create(consent_text="First\nwording")
    made, invited = invite(crops)

    def agree(text):
        return invited.client.request("POST", "/v1/invitation/consent", {"text": text})

    assert add(invited, face(0)).refusal == (403, "consent_required")
    assert crops.person("GET", "new").json["consented_at"] is None
    for _ in range(2):
        agree("First\nwording").expect(204)
    add(invited, face(0)).expect(201)
    crops.request("PATCH", "", {"consent_text": "Second"}).expect(200)
    assert add(invited, face(0, 1)).refusal == (403, "consent_required")
    assert agree("First\nwording").refusal == (409, "consent_text_changed")
    agree(invited.client.request("GET", "/v1/invitation").json["consent_text"]).expect(204)
    export = crops.request("GET", "/identities/new/export").json
    assert [(each["invitation"], each["text"]) for each in export["consents"]] == [
        (made["id"], "First\nwording"),
        (made["id"], "Second"),
    ]
    assert export["identity"]["consented_at"] == export["consents"][1]["time"]


def test_the_link_and_its_code_name_the_public_address(start, create, tmp_path):
    crops = create()
    made, _ = invite(crops)
    assert made["url"] == f"{crops.client.url}/invite#{made['key']}"
    proxied = {"Host": "faces.example.org", "X-Forwarded-Proto": "https"}
    made = crops.request("POST", "/identities/new/invitations", headers=proxied).json
    assert made["url"].startswith("https://faces.example.org/invite#")

    client = start("--public-url", "https://example.org/faces/").client
    made, _ = invite(client.create("crops", input="crop"))
    assert made["url"] == f"https://example.org/faces/invite#{made['key']}"
    (tmp_path / "code.png").write_bytes(base64.b64decode(made["qr_code"].split(",")[1]))
    read = subprocess.run(
        ["zbarimg", "--raw", tmp_path / "code.png"], capture_output=True, text=True
    )
    assert read.stdout.strip() == made["url"]
    with pytest.raises(StartFailed, match="public_url"):
        start("--public-url", "example.org")


def test_advice_says_what_to_change_and_keeps_nothing(client, create):
    ((file,),) = albums(client, 1, 1)
    photos, picture = create(input="photo"), opened(file)
    _, invited = invite(photos)

    def advice(image):
        fields = face_fields(jpeg(image))
        return invited.client.request("POST", "/v1/invitation/advice", fields).expect(200)

    assert advice(picture)["ready"]
    assert advice(scene((300, 300)))["reason"] == "no_face"
    pair = scene((600, 300), (picture, 150, 150, 120), (picture, 450, 150, 120))
    assert advice(pair)["reason"] == "multiple_faces"
    blurred = advice(picture.filter(ImageFilter.GaussianBlur(5)))
    assert (blurred["ready"], blurred["reason"], blurred["flaw"]) == (
        False,
        "low_quality",
        "blurred",
    )
    assert not photos.faces()


def test_it_cannot_be_used_to_try_out_who_is_enrolled(client, create):
    (first, second), (own, _) = albums(client, 2, 2)
    photos = create(input="photo")
    photos.enrol("staff", first)
    _, invited = invite(photos)
    for _ in range(10):
        reply = add(invited, second)
        assert reply.refusal == (409, "face_of_other_person") and "staff" not in reply.message
    for image in (second, own):
        assert add(invited, image).refusal == (403, "invitation_blocked")
    assert invited.client.request("GET", "/v1/invitation").refusal == (403, "invitation_blocked")
    export = photos.request("GET", "/identities/new/export").json
    assert export["invitations"][0]["blocked"]
    assert [event["action"] for event in export["audit"]].count("block_invitation") == 1


def test_where_liveness_is_required_it_takes_only_live_faces(client, create):
    ((file,),) = albums(client, 1, 1)
    photos = create(input="photo", liveness="require", liveness_threshold=0)
    _, invited = invite(photos)
    grey = jpeg(opened(file).convert("L"))
    assert add(invited, grey).refusal == (422, "not_live")
    add(invited, file).expect(201)
    photos.enrol("new", grey)

"""Boxes and names on real photos. Needs the models, and LFW in $FACED_TEST_DATA."""

import pytest
from harness.data import need
from harness.drawing import encode
from PIL import Image

EXIF_ORIENTATION, TURN_RIGHT = 0x0112, 6


@pytest.fixture(scope="module")
def albums():
    """The photos of three people."""
    folders = (sorted(folder.iterdir()) for folder in sorted(need("data/lfw").iterdir()))
    return [photos for photos in folders if len(photos) >= 4][:3]


@pytest.fixture(scope="module")
def group(albums):
    """Those three side by side, each in a photo that is not enrolled."""
    picture = Image.new("RGB", (640, 320))
    for place, photos in enumerate(albums):
        middle = Image.open(photos[0]).crop((50, 20, 200, 245))
        picture.paste(middle.resize((214, 320), Image.BICUBIC), (place * 213, 0))
    return picture


@pytest.fixture
def visitors(client, albums):
    """Has the first two of them."""
    reply = client.collection("visitors").request("PUT", "", {})
    if reply.status != 201 and reply.refusal[1] == "photos_unavailable":
        pytest.skip("photos are off")
    collection = client.collection("visitors")
    for name, photos in zip(["alice", "bob"], albums, strict=False):
        collection.enrol_all(((name, photo.read_bytes()) for photo in photos[1:3]), face="central")
    return collection


def names_from_the_left(page):
    lefts = [box["x"] for box in page.boxes(".box")]
    return [name for _, name in sorted(zip(lefts, page.texts(".tag .name"), strict=True))]


def test_boxes_lie_on_the_faces_of_a_turned_photo(page, client, visitors, group, save):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = TURN_RIGHT
    photo = encode(group.transpose(Image.ROTATE_90), "JPEG", exif=exif, quality=90)
    page.open(client, "collections/visitors/identify")
    page.drop(save("group.jpg", photo))
    page.sees("3 faces · 2 recognised")
    page.review("photo-identify")
    assert names_from_the_left(page) == ["alice", "bob", "Unknown"]
    (canvas,) = page.boxes(".scene canvas")
    scale = canvas["width"] / group.width
    for drawn, found in zip(page.boxes(".box"), visitors.identify_all(photo), strict=True):
        drawn |= {"x": drawn["x"] - canvas["x"], "y": drawn["y"] - canvas["y"]}
        assert {side: drawn[side] / scale for side in found["box"]} == pytest.approx(
            found["box"], abs=1
        )

    page.drop(save("wall.png", encode(Image.new("RGB", (320, 240), "tan"))))
    page.sees("No face was found")


def test_picking_the_face_in_a_group_photo(page, client, visitors, albums, group, save):
    key = client.request("POST", "/v1/keys", {"role": "enroll"}).expect(201)["key"]
    page.open(client.with_key(key), "collections/visitors/enrol?name=carol")
    page.expect_refusal(422)
    page.upload("Choose files", save("group.jpg", encode(group, "JPEG")))
    page.sees("more than one face")
    page.review("photo-refused")
    page.click("Pick the face")
    page.find("button", "Face 3")
    page.review("photo-pick")
    page.click("Face 3")
    page.lists(".card [role=status]", ["1 enrolled"])
    assert visitors.verify("carol", albums[2][0].read_bytes())["match"]


def test_the_live_camera_names_faces_in_a_mirror(page, client, visitors, group, film):
    film(group)
    page.open(client, "collections/visitors/identify")
    page.click("Use the camera")
    page.sees("3 faces · 2 recognised")
    page.review("photo-camera")
    assert names_from_the_left(page) == ["Unknown", "bob", "alice"]

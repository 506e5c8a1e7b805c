"""Photos as phones and cameras send them.

With LFW, each person is identified in another photo than the enrolled one. Without it there are two
people and one portrait of each, which still tests sizes, formats, orientations and boxes.
"""

import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.client import face_fields
from harness.daemon import LONG
from harness.data import need
from harness.drawing import encode
from harness.image_files import LOSSLESS, LOSSY, turned
from harness.photos import (
    FACE,
    albums,
    albums_or_portraits,
    face_at,
    jpeg,
    middle,
    need_photos,
    opened,
    scene,
)
from PIL import Image, ImageDraw, ImageFilter, ImageOps

PHONE = (3000, 4000)


def detect(client, photo, **fields):
    return client.request("POST", "/v1/detect", face_fields(photo) | fields).expect(200)["faces"]


@pytest.fixture(scope="module")
def portraits(daemon):
    """For each person, a picture to enrol and one to identify."""
    return [[opened(file) for file in pair] for pair in albums_or_portraits(daemon.client, 5, 2)]


@pytest.fixture
def five_people(client):
    albums(client, 5, 2)


@pytest.fixture(scope="module")
def door(daemon, portraits):
    """Knows the first two people, by their first photos."""
    collection = daemon.client.create("photo-door")
    collection.enrol("alice", jpeg(portraits[0][0]))
    collection.enrol("bob", jpeg(portraits[1][0]))
    collection.settle()
    yield collection
    collection.request("DELETE").expect(204)


@pytest.fixture
def alice(portraits):
    return portraits[0][1]


@pytest.fixture
def group(portraits):
    """Five faces from left to right, each smaller than the last. Without LFW, people repeat."""
    five = itertools.islice(itertools.cycle(portraits), 5)
    placed = [(pair[1], 200 + 340 * n, 300, 170 - 28 * n) for n, pair in enumerate(five)]
    return jpeg(scene((1760, 600), *placed))


def enrolment(collection, photo, **fields):
    return collection.request("POST", "/faces", {"identity": "new", **face_fields(photo), **fields})


def assert_inside(box, width, height):
    assert 0 <= box["x"] < box["x"] + box["width"] <= width
    assert 0 <= box["y"] < box["y"] + box["height"] <= height


def test_detect_gives_a_box_and_landmarks(client, alice):
    (face,) = detect(client, jpeg(scene((900, 500), (alice, 600, 200, 126))))
    assert middle(face) == pytest.approx((600, 200), abs=15)
    assert face["box"]["height"] == pytest.approx(126, rel=0.2)
    assert 0.7 <= face["confidence"] <= 1
    typical = [(579, 187), (621, 187), (600, 212), (582, 234), (618, 234)]
    assert np.array(face["landmarks"]) == pytest.approx(np.array(typical), abs=14)


def test_detect_heeds_its_limits(client, group):
    faces = detect(client, group)
    assert [round((middle(face)[0] - 200) / 340) for face in faces] == [0, 1, 2, 3, 4]
    assert detect(client, group, max_faces=2) == faces[:2]
    assert detect(client, group, min_confidence=0.99) == []


@pytest.mark.parametrize("orientation", range(1, 9))
def test_twelve_megapixels_in_every_orientation(door, alice, orientation):
    photo = scene(PHONE, (alice, 1000, 1300, 700))
    verdict = door.identify(turned(photo, "JPEG", orientation))
    assert verdict["identity"] == "alice"
    assert middle(verdict) == pytest.approx((1000, 1300), abs=80)


@pytest.mark.parametrize("kind", LOSSLESS | LOSSY)
def test_every_format_names_the_same_person(door, alice, kind):
    # Two raw pages of that size are past the default limit on a request's body.
    large = LONG and kind != "TIFF of two pages"
    photo = scene(PHONE, (alice, 1000, 1300, 700)) if large else alice
    assert door.identify((LOSSLESS | LOSSY)[kind](photo))["identity"] == "alice"


@pytest.mark.parametrize("headers", [{"Content-Type": "image/gif"}, {"Content-Type": "image/*"}])
def test_the_content_type_does_not_matter(door, alice, headers):
    reply = door.request("POST", "/identify", body=LOSSY["HEIC"](alice), headers=headers)
    assert reply.expect(200)["faces"][0]["identity"] == "alice"


def test_an_unsupported_format_is_not_taken_for_no_face(door):
    pdf = b"%PDF-1.4\n" + bytes(200)
    for reply in enrolment(door, pdf), door.request("POST", "/identify", face_fields(pdf)):
        assert reply.status == 415
        assert "PDF" in reply.message


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_small_faces_in_a_large_jpeg_lose_no_detail(door, portraits, orientation):
    """Only a part of the JPEG is decoded in detail, but all of the BMP."""
    placed = (portraits[0][1], 2611, 407, 75), (portraits[1][1], 1713, 911, 90)
    file = turned(scene((3001, 1703), *placed), "JPEG", orientation)
    whole = door.identify_all(encode(ImageOps.exif_transpose(Image.open(io.BytesIO(file))), "BMP"))
    faces = door.identify_all(file)
    assert [face["identity"] for face in faces] == ["bob", "alice"]
    for face, exact in zip(faces, whole, strict=True):
        assert middle(face) == pytest.approx(middle(exact), abs=3)
        distances = (each["candidates"][0]["distance"] for each in (face, exact))
        assert next(distances) == pytest.approx(next(distances), abs=0.04)


def test_a_small_face_in_a_4k_frame(door, portraits):
    frame = scene(
        (3840, 2160), (portraits[0][1], 3001, 507, 100), (portraits[1][1], 613, 1800, 100)
    )
    faces = door.identify_all(jpeg(frame))
    assert face_at(faces, 3001, 507)["identity"] == "alice"
    assert face_at(faces, 613, 1800)["identity"] == "bob"


def test_a_huge_photo_in_a_small_file(door, alice):
    photo = jpeg(scene((4250, 7000), (alice, 2000, 3000, 1200)), quality=40)
    assert len(photo) < 700_000
    assert door.identify(photo)["identity"] == "alice"


def noisy_phone_photo(portrait):
    grain = np.random.default_rng(1).integers(-36, 36, (*PHONE[::-1], 1), np.int16)
    pixels = np.asarray(scene(PHONE, (portrait, 1500, 2000, 900))) + grain
    return jpeg(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), quality=100)


def test_a_phone_photo_of_twelve_megabytes(door, alice):
    photo = noisy_phone_photo(alice)
    assert len(photo) > 11_000_000
    assert door.identify(photo)["identity"] == "alice"


@pytest.mark.heavy
def test_memory_is_bounded(start, portraits, alice):
    daemon = start("--threads", 2)
    daemon.client.create("kiosk", input="crop").enrol("alice", jpeg(alice))
    assert daemon.resident_bytes() < 30e6
    collection = daemon.client.create("door")
    collection.enrol("alice", jpeg(portraits[0][0]))
    sizes = [(4250, 7000), (3840, 2160), PHONE] + [(900 + 97 * n, 1500 - 61 * n) for n in range(16)]
    photos = [jpeg(scene(size, (alice, 400, 250, 200))) for size in sizes]
    with ThreadPoolExecutor(2) as pool:
        names = {verdict["identity"] for verdict in pool.map(collection.identify, photos)}
    assert names == {"alice"}
    assert daemon.resident_bytes() < 200e6


@pytest.mark.parametrize("height", [120, 2000])
def test_a_face_that_fills_the_frame(door, alice, height):
    size = (height * 3 // 4, height)
    verdict = door.identify(jpeg(alice.crop(FACE).resize(size, Image.BICUBIC)))
    assert verdict["identity"] == "alice"
    assert_inside(verdict["box"], *size)
    assert verdict["box"]["height"] > 0.8 * height


@pytest.mark.parametrize("kept", [(98, 0, 250, 250), (0, 0, 152, 250), (0, 90, 250, 172)])
def test_a_face_cut_by_the_border(door, alice, kept):
    photo = alice.crop(kept)
    verdict = door.identify(jpeg(photo))
    assert verdict["candidates"][0]["identity"] == "alice"
    assert_inside(verdict["box"], *photo.size)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_faces_are_found_any_way_up(door, portraits, group, degrees):
    names = ["alice", "bob", None, None, None][: len(portraits)]
    photos = [jpeg(pair[1].rotate(degrees)) for pair in portraits]
    assert [door.identify(photo)["identity"] for photo in photos[:3]] == names[:3]
    faces = door.identify_all(jpeg(Image.open(io.BytesIO(group)).rotate(degrees, expand=True)))
    assert [face["identity"] for face in faces] == (names * 3)[:5]
    assert (faces[0]["box"]["width"] > faces[0]["box"]["height"]) == (degrees != 180)


def test_a_sideways_photo_is_enrolled_upright(client, create, portraits, alice):
    collection = create(input="photo")
    face = collection.enrol("alice", jpeg(portraits[0][0].rotate(90)))
    assert collection.identify(jpeg(alice))["identity"] == "alice"
    (seen,) = detect(client, collection.request("GET", f"/faces/{face}/image").body)
    left_eye, right_eye = seen["landmarks"][:2]
    assert right_eye[0] - left_eye[0] > 2 * abs(right_eye[1] - left_eye[1])


def test_a_photo_that_a_camera_left_on_its_side(client, create):
    need_photos(client)
    collection, (enrolled,) = create(input="photo"), need("data/field/one").glob("*/*")
    collection.enrol_all([("one", enrolled.read_bytes())], face="central")
    faces = collection.identify_all(need("data/field/sideways.jpg").read_bytes())
    assert face_at(faces)["identity"] == "one"


def test_three_of_five_are_unknown(five_people, door, group):
    names = [face["identity"] for face in door.identify_all(group)]
    assert names == ["alice", "bob", None, None, None]


def ankle():
    picture = Image.new("RGB", (480, 640), (90, 80, 70))
    pen = ImageDraw.Draw(picture)
    outline = [(170, 0), (310, 0), (295, 380), (450, 540), (430, 590), (150, 590), (185, 380)]
    pen.polygon(outline, fill=(224, 172, 140))
    pen.ellipse((205, 400, 255, 455), fill=(200, 145, 115))
    return picture.filter(ImageFilter.GaussianBlur(5))


def bricks():
    picture = Image.new("RGB", (800, 600), (200, 195, 185))
    for row, column in np.ndindex(24, 14):
        x, y = 64 * column - 32 * (row % 2), 26 * row
        ImageDraw.Draw(picture).rectangle((x, y, x + 58, y + 20), fill=(150 + x % 29, 70, 50))
    return picture


NO_FACES = {
    "an ankle": ankle,
    "a wall": bricks,
    "noise": lambda: Image.fromarray(np.random.default_rng(1).integers(0, 256, (400, 400, 3), "B")),
    "one pixel": lambda: Image.new("RGB", (1, 1)),
    "a thread": lambda: Image.new("RGB", (30000, 1)),
    "a pole": lambda: Image.new("RGB", (3, 30000)),
}


@pytest.mark.parametrize("subject", NO_FACES)
def test_what_is_no_face(door, subject):
    photo = jpeg(NO_FACES[subject]())
    assert door.identify_all(photo) == []
    assert enrolment(door, photo).refusal == (422, "no_face")


def test_a_tiny_face_is_never_named(door, alice):
    speck, small = (
        encode(scene((100, 100), (alice, 50, 50, height)), "PNG") for height in (12, 24)
    )
    assert all(face["identity"] is None for face in door.identify_all(speck))
    assert enrolment(door, speck).refusal[1] in ("no_face", "face_too_small")
    verdict = door.identify(small)
    assert (verdict["identity"], verdict["candidates"]) == (None, [])
    assert enrolment(door, small).refusal == (422, "face_too_small")


def test_a_group_photo_is_enrolled_only_with_a_pick(five_people, create, portraits, group):
    collection = create(input="photo")
    assert enrolment(collection, group).refusal == (422, "multiple_faces")
    assert enrolment(collection, group, face=5).refusal == (422, "no_face")
    for name, pick in ("left", "largest"), ("middle", "central"), ("fourth", 3):
        enrolment(collection, group, identity=name, face=pick).expect(201)
    names = [collection.identify(jpeg(pair[0]))["identity"] for pair in portraits]
    assert names == ["left", None, "middle", "fourth", None]


def test_a_tiny_bystander_does_not_stop_an_enrolment(client, create, portraits, alice):
    photo = jpeg(scene((320, 250), (alice, 125, 125, 126), (portraits[1][0], 285, 60, 26)))
    assert len(detect(client, photo)) == 2
    enrolment(create(input="photo"), photo).expect(201)


def test_a_batch_says_which_photo_is_bad(create, alice, group):
    photos = [jpeg(alice), jpeg(bricks()), group]
    batch = {"faces": [{"identity": "alice", **face_fields(photo)} for photo in photos]}
    results = create(input="photo").request("POST", "/faces/batch", batch).expect(200)["results"]
    codes = [result.get("error", {}).get("code") for result in results]
    assert codes == [None, "no_face", "multiple_faces"]


def test_an_empty_gallery_knows_no_one(create, alice):
    verdict = create(input="photo").identify(jpeg(alice))
    assert (verdict["identity"], verdict["candidates"]) == (None, [])


def test_only_the_face_is_kept(client, create, alice):
    collection = create(input="photo")
    photo = jpeg(scene((2000, 1500), (alice, 600, 700, 400)))
    face = collection.enrol("alice", photo)
    assert collection.enrol("alice", photo) == face
    stored = collection.request("GET", f"/faces/{face}/image").body
    picture = Image.open(io.BytesIO(stored))
    assert (picture.format, picture.mode, max(picture.size)) == ("JPEG", "RGB", 256)
    assert 120 < detect(client, stored)[0]["box"]["height"] < 170


def test_verify_compares_the_largest_face(door, group):
    assert door.verify("alice", group)["match"]
    assert not door.verify("bob", group)["match"]


@pytest.mark.threads
def test_parallel_identifications_equal_serial_ones(door, portraits):
    photos = [jpeg(photo) for pair in portraits for photo in pair]
    photos.append(jpeg(scene((900, 700), (portraits[0][1], 450, 350, 330)), quality=100))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(door.identify, photos)) == [door.identify(p) for p in photos]


@pytest.mark.parametrize("descriptor", ["pixels", "gradients"])
def test_other_descriptors_see_the_aligned_face(create, portraits, descriptor):
    collection = create(input="photo", descriptor=descriptor)
    collection.enrol_all((str(n), jpeg(pair[0])) for n, pair in enumerate(portraits))
    for n, pair in enumerate(portraits):
        moved = scene((900, 700), (pair[0].rotate(20, Image.BICUBIC), 600, 300, 200))
        assert collection.nearest(jpeg(moved))["identity"] == str(n)

"""Boxes and names on real photos. Needs the models, and LFW in $FACED_TEST_DATA."""

import pytest
from harness.data import need
from harness.drawing import encode
from PIL import Image
from PIL.ImageFilter import GaussianBlur

EXIF_ORIENTATION, TURN_RIGHT = 0x0112, 6
CONFLICTS = ".conflict h2"
# Holds back an empty first page until release(), and then asks for the shortest pages.
PAGE_SLOWLY = """
const real = fetch, held = new Promise((resolve) => (window.release = resolve));
window.fetch = async (address, options) => {
  if (!address.includes('/conflicts')) return real(address, options);
  if (!address.includes('cursor'))
    return held.then(() => Response.json({ conflicts: [], next_cursor: 'start' }));
  const reply = await real(`${address.replace('cursor=start', '')}&limit=1`, options);
  if (!(await reply.clone().json()).next_cursor) window.fetch = real;
  return reply;
};
"""
WITHHOLD_CANDIDATES = """
const real = fetch;
window.fetch = async (...request) => {
  window.fetch = real;
  const { faces } = await (await real(...request)).json();
  return Response.json({ faces: faces.map((face) => ({ ...face, candidates: [] })) });
};
"""


@pytest.fixture(scope="module")
def albums():
    """The photos of three people."""
    lfw = need("data/lfw", "three people, with several photos of each")
    folders = (sorted(folder.iterdir()) for folder in sorted(lfw.iterdir()))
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


def alone(path, blur=0):
    """The photo without its bystanders."""
    return encode(Image.open(path).crop((55, 35, 195, 215)).filter(GaussianBlur(blur)), "JPEG")


def force(collection, name, photo):
    return collection.enrol(name, photo, force=True)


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


def test_a_folders_majority_decides_and_an_admin_overrules(page, client, visitors, albums, save):
    visitors.person("DELETE", "bob").expect(204)
    for shot, path in enumerate([albums[1][0], *albums[2][:3]]):
        folder = save(f"carol/{shot}.jpg", alone(path)).parent
    key = client.request("POST", "/v1/keys", {"role": "enroll"}).expect(201)["key"]
    page.open(client.with_key(key), "collections/visitors/enrol?name=carol")
    page.drop(*sorted(folder.iterdir()))
    page.sees("3 enrolled · 1 refused")
    page.sees("0.jpg", ".upload:has(.bad)")
    page.sees("does not resemble", ".upload p")
    assert page.texts(".upload button") == []

    save("carol/alice.jpg", alone(albums[0][1]))
    save("carol/blurred.jpg", alone(albums[0][0], blur=4))
    page.open(client, "collections/visitors/enrol")
    page.drop(folder)
    page.sees("Enrol 1 person?")
    page.click("Enrol")
    page.sees("3 already there · 3 refused")
    page.sees('that of "alice"', ".upload p")
    assert page.texts(".upload button") == ["Enrol anyway"] * 3
    page.review("photo-enrol-anyway")
    page.click("Enrol anyway")
    page.sees("1 enrolled · 3 already there · 2 refused")
    assert len(visitors.faces(identity="carol")) == 4


def test_an_unnamed_face_has_its_reason(page, client, visitors, albums, save):
    for path in albums[0][1:3]:
        force(visitors, "twin", alone(path))
    page.open(client, "collections/visitors/identify")
    page.drop(save("twin.jpg", alone(albums[0][1])))
    page.sees("more than one person", ".verdict")
    page.review("photo-ambiguous")
    page.run(WITHHOLD_CANDIDATES)
    page.drop(save("blurred.jpg", alone(albums[0][0], blur=4)))
    page.lists(".tag", ["Unclear"])
    assert "score" not in page.texts(".card")[0]
    page.review("photo-unclear")
    page.click("Advanced")
    page.sees("Typical threshold to identify")
    page.review("photo-advanced-model")


def test_a_weaker_descriptor_is_compared_before_it_replaces_the_network(page, client, visitors):
    page.open(client, "collections/visitors/model")
    page.choose("Descriptor", "Pixels")
    page.click("Compare")
    page.sees("4 faces of 2 people", "dialog")
    page.sees("would name fewer known faces", "dialog")
    page.review("photo-advanced-worse")
    assert visitors.model()["descriptor"] == "network"
    page.click("Replace anyway")
    page.sees("is serving")
    assert visitors.model()["descriptor"] == "pixels"
    page.click("Conflicts")
    page.sees("leaves names unchecked")
    page.review("photo-conflicts-unchecked")


def test_settling_conflicts(page, client, visitors, albums):
    misfiled = force(visitors, "alice", alone(albums[1][3]))
    force(visitors, "alice", alone(albums[0][0], blur=4))
    for name, paths in {"carol": albums[2][:2], "<b>Carol</b>": albums[2][2:4]}.items():
        for path in paths:
            force(visitors, name, alone(path))
    page.open(client, "collections/visitors")
    page.run(PAGE_SLOWLY)
    page.click("Conflicts")
    page.sees("Checking every face")
    assert page.texts(".empty") == []
    page.review("photo-conflicts-checking")
    page.run("release()")
    page.lists("main [role=status]", ["3 conflicts"])
    titles = ["Probably the wrong name", "A poor picture", "Probably one person"]
    assert page.texts(CONFLICTS) == titles
    page.until(lambda: len(page.pictures(".conflict:first-child")) == 5)
    page.review("photo-conflicts")

    page.click("Move face")
    assert page.control("Move to").get_property("value") == "bob"
    page.review("photo-conflict-move")
    page.click("Move")
    page.lists(CONFLICTS, titles[1:])
    assert visitors.request("GET", f"/faces/{misfiled}").expect(200)["identity"] == "bob"
    page.click("Move face")
    page.type("Move to", "bob")
    page.click("Move")
    page.sees("This face of bob would not be enrolled")
    page.lists("main [role=status]", ["2 conflicts"])
    page.run("document.querySelector('.conflict:last-child .risky').click()")
    page.click("Delete")
    page.lists(CONFLICTS, titles[2:])
    page.sees("4 people · 9 faces")
    page.click("Delete face")
    page.click("Delete")
    page.sees("4 people · 8 faces")
    page.lists("main [role=status]", ["1 conflict"])
    page.review("photo-conflict-pair")
    page.click("Merge")
    page.click("<b>Carol</b>")
    page.review("photo-conflict-merge")
    page.click("Merge")
    page.sees("No conflicts")
    page.review("photo-conflicts-none")
    assert sorted(visitors.names()) == ["<b>Carol</b>", "alice", "bob"]


def test_deleting_one_of_two_unlike_faces_settles_both(page, client, visitors, albums):
    visitors.person("DELETE", "bob").expect(204)
    for photos in albums[1:]:
        force(visitors, "carol", alone(photos[0]))
    page.open(client, "collections/visitors/conflicts")
    page.lists(CONFLICTS, ["Perhaps someone else"] * 2)
    page.until(lambda: len(page.pictures(".conflict")) == 4)
    page.click("Delete face")
    page.click("Delete")
    page.sees("No conflicts")
    assert len(visitors.faces(identity="carol")) == 1

"""Enrolling and identifying drawn faces, from files and from the camera."""

from harness.daemon import Daemon
from harness.drawing import draw, encode, face
from page import PLAIN_HOST
from PIL import Image
from selenium.webdriver import Keys

STRANGER = 77


def in_the_guide(person, shot):
    """A camera's frame with the face where the console's guide asks for it."""
    frame = Image.new("L", (640, 480), 110)
    frame.paste(draw(person, shot).resize((315, 384), Image.BICUBIC), (162, 48))
    return frame


def test_dropped_files_are_enrolled_or_refused_with_the_reason(page, client, staff, save):
    page.open(client, "collections/staff/enrol")
    page.review("enrol")
    page.expect_refusal(415)
    files = [face(20), face(20), b"Some notes.", encode(draw(20, 1), "TIFF")]
    page.drop(*map(save, ["front.png", "copy.png", "notes.txt", "scan.tiff"], files))
    page.sees("Who is this?")
    page.press("alice", Keys.ENTER)
    page.sees("2 enrolled · 1 already there · 1 refused")
    page.sees(staff.request("POST", "/faces", body=files[2], identity="alice").message, ".upload")
    page.sees("13 people · 38 faces")
    page.review("enrol-results")
    assert len(staff.faces(identity="alice")) == 2


def test_folders_name_their_people(page, client, save):
    staff = client.create("staff", input="crop")
    for person, name in enumerate(["alice", "50% bob"]):
        save(f"people/{name}/1.png", face(person))
        save(f"people/{name}/Thumbs.db", b"stray")
    folder = save("people/.DS_Store", b"stray").parent
    page.open(client, "collections/staff/enrol")
    page.drop(folder)
    page.sees("Enrol 2 people?")
    page.review("enrol-folders")
    page.click("Enrol")
    page.lists(".card [role=status]", ["2 enrolled"])
    assert staff.names() == ["50% bob", "alice"]

    page.upload("Choose a folder", folder)
    page.sees("Enrol 2 people?")
    page.click("Enrol")
    page.lists(".card [role=status]", ["2 enrolled · 2 already there"])


def test_identifying_files(page, client, staff, save):
    page.open(client, "collections/staff/identify")
    page.review("identify")
    page.drop(save("known.png", face(4, 5)))
    page.lists(".tag .name", ["person-04"])
    candidates = staff.identify(face(4, 5), top_k=3)["candidates"]
    assert page.texts(".candidate .name") == [each["identity"] for each in candidates]
    for shown, candidate in zip(page.texts(".candidate .score"), candidates, strict=True):
        assert abs(float(shown) - candidate["score"]) <= 0.01
    page.review("identify-known")

    page.upload("Choose a file", save("stranger.png", face(STRANGER)))
    page.lists(".tag", ["Unknown"])
    page.upload("Choose a file", save("scan.tiff", encode(draw(5, 5), "TIFF")))
    page.lists(".verdict strong", ["person-05"])
    page.sees("This browser cannot show this file")
    page.expect_refusal(400, 422)
    page.upload("Choose a file", save("cut.png", face(4)[:200]))
    page.sees(staff.request("POST", "/identify", body=face(4)[:200]).message, "[role=alert]")
    assert page.texts(".verdict") == []
    page.review("identify-refused")


def test_enrolling_and_identifying_with_the_camera(page, client, staff, film):
    film(in_the_guide(20, 0))
    page.open(client, "collections/staff/enrol")
    page.type("Name", "alice")
    page.click("Use the camera")
    page.click("Take a picture")
    page.sees("1 enrolled")
    page.review("enrol-camera")
    assert staff.nearest(face(20, 1))["identity"] == "alice"

    page.run("window.track = document.querySelector('video').srcObject.getTracks()[0]")
    page.click("Identify")
    page.sees("Who is it?")
    assert page.run("return track.readyState") == "ended"
    film(in_the_guide(7, 5))
    page.click("Use the camera")
    page.lists(".tag .name", ["person-07"])
    page.review("identify-camera")
    page.click("Stop the camera")
    page.lists("video, .verdict", [])
    assert page.focused() == "Use the camera"


def test_a_missing_camera_is_explained(page, client, film):
    client.create("staff", input="crop")
    film(in_the_guide(0, 0))
    page.permit_camera("denied")
    page.open(client, "collections/staff/identify")
    page.click("Use the camera")
    page.sees("may not use the camera", "[role=alert]")

    page.open(client, "collections/staff/enrol", url=client.url.replace("127.0.0.1", PLAIN_HOST))
    page.sees("The camera needs HTTPS")
    assert not page.find("button", "Use the camera").is_enabled()
    page.review("camera-missing")


def test_an_oversized_file_or_a_restart_loses_none_of_the_others(page, save, tmp_path):
    video = save("video.mov", bytes(16 << 20))
    with Daemon(tmp_path, "--max-body", "1M") as own:
        own.client.create("staff", input="crop")
        page.open(own.client, "collections/staff/enrol?name=alice")
        page.expect_refusal(413, "ERR_CONNECTION_REFUSED")
        page.drop(video, save("1.png", face(0)))
        page.sees("1 enrolled · 1 refused")
        page.sees("bytes", ".upload p")
    page.drop(save("2.png", face(0, 1)), save("3.png", face(0, 2)))
    page.sees("1 more was not sent")
    with Daemon(tmp_path, "--listen", own.url.removeprefix("http://")):
        page.click("Try again")
        page.sees("3 enrolled · 1 refused")

"""The page of an invitation, on a phone with a fake camera."""

import pytest
from harness import portraits
from harness.client import expired_invitation
from harness.photos import jpeg, need_photos, scene
from PIL import ImageEnhance

START = "I agree. Start the camera"
CONSENT = "We keep your face to open the <b>door</b>.\nAsk reception to erase it."


def selfie(name="Eileen Collins", shift=0):
    return scene((360, 640), (portraits.framed(name), 180 + shift, 300, 170))


@pytest.fixture
def door(client):
    need_photos(client)
    return client.create("door", consent_text=CONSENT)


@pytest.fixture
def invite(page, door):
    def open_link(suffix="", made=None, **fields):
        made = made or door.request("POST", "/identities/e1/invitations", fields).expect(201)
        page.resize("phone")
        page.driver.get("about:blank")
        page.driver.get(made["url"] + suffix)

    yield open_link
    # The other tests expect the console at this origin.
    page.driver.get("about:blank")


@pytest.fixture
def sway(page, camera_file, film):
    """As `film`, with a head that moves, so that no two frames are the same."""

    def show(name):
        frames = []
        for shift in range(-20, 20):
            film(selfie(name, shift))
            header, frame = camera_file.read_bytes().split(b"\n", 1)
            frames.append(frame)
        camera_file.write_bytes(header + b"\n" + b"".join(frames))

    return show


def test_a_person_agrees_is_advised_and_is_told_when_it_is_done(page, door, invite, film, sway):
    door.person("PUT", "e1", {"display_name": "Eileen <i>Collins</i>"}).expect(201)
    film(ImageEnhance.Brightness(selfie()).enhance(0.12))
    invite(".", faces=3)
    page.sees("This link is for Eileen <i>Collins</i>.")
    assert page.texts(".consent") == [CONSENT]
    page.review("photo-invitation-consent")
    assert not page.texts("video") and door.person("GET", "e1").json["consented_at"] is None

    page.click(START)
    page.sees("Find more light", ".advice")
    page.review("photo-invitation-advice")
    assert page.texts(".count") == ["Picture 1 of 3"] and not door.faces()

    page.driver.refresh()
    sway("Eileen Collins")
    page.click(START)
    page.sees("You are done", "h1")
    page.review("photo-invitation-done")
    export = door.request("GET", "/identities/e1/export").json
    assert len(export["faces"]) > 1 and [each["text"] for each in export["consents"]] == [CONSENT]
    assert door.identify(jpeg(portraits.framed("Eileen Collins")))["identity"] == "e1"


def test_a_used_link_says_that_it_is_done(page, door, invite, film):
    film(selfie())
    invite(faces=1)
    page.click(START)
    page.sees("You are done", "h1")
    page.driver.refresh()
    page.sees("You are done", "h1")


def test_what_goes_wrong_is_said_in_plain_words(page, door, invite, film):
    page.expect_refusal(401, 409)
    invite(made=expired_invitation(door, "e1"))
    page.sees("This link has expired", "h1")
    page.review("photo-invitation-expired")

    door.enrol("someone", jpeg(portraits.framed("Grace Hopper")))
    film(selfie("Grace Hopper"))
    page.permit_camera("denied")
    invite()
    page.click(START)
    page.sees("The browser may not use the camera")
    page.permit_camera("granted")
    page.click("Try again")
    page.click(START)
    page.sees("You may be enrolled already", "h1")
    assert "someone" not in page.texts("body")[0] and not door.faces(identity="e1")

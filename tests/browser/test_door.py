"""What a door needs: liveness, keys for one group, and results that can be acted on."""

from harness.client import in_seconds
from harness.drawing import face
from harness.photos import jpeg, need_photos, scene
from harness.portraits import SOURCES, framed
from selenium.webdriver import Keys

COLLINS, HOPPER = SOURCES
TITLES = ".verdict strong"


def test_a_door_is_offered_liveness_and_its_settings_change_alone(page, client, save):
    need_photos(client)
    page.open(client)
    page.click("Create a collection")
    page.type("Name", "door")
    assert "live" not in page.texts("dialog")[0]
    page.click("It is for a door")
    page.sees("printed photos", "dialog")
    page.review("photo-door-new")
    page.click("Create")
    page.sees("No one is enrolled yet")
    door = client.collection("door")
    assert door.info()["liveness"] == "require"

    page.click("Settings")
    page.type("Least liveness that passes", "1")
    page.type("Consent text", "<b>I agree</b>\nto this")
    page.type("Days until an expired person is erased", "30")
    page.type("Days to keep sightings", "7")
    before = door.request("PATCH", "", {"false_match_rate": 0.0001}).expect(200)
    page.click("Save")
    page.sees("Saved", "#toasts")
    page.review("photo-door-settings")
    assert door.info() == before | {
        "liveness_threshold": 1,
        "consent_text": "<b>I agree</b>\nto this",
        "erase_expired_days": 30,
        "sighting_days": 7,
    }
    page.type("Days until an expired person is erased", "")
    page.type("Days to keep sightings", Keys.ENTER)
    page.until(lambda: door.info()["sighting_days"] == 0)
    assert door.info()["erase_expired_days"] is None

    photo = jpeg(scene((640, 480), (framed(COLLINS), 320, 240, 140)))
    door.enrol(COLLINS, photo)
    page.click("Identify")
    page.drop(save("photo.jpg", photo))
    page.lists(TITLES, ["Not live"])
    page.sees("Looks like a photo", ".liveness")
    page.review("photo-not-live")


def test_a_key_for_one_group_shows_name_and_department(page, client, staff, save):
    fields = {"display_name": "<b>Al</b>", "groups": ["<north>"], "metadata": {"team": "<R&D>"}}
    staff.person("PATCH", "person-03", fields).expect(200)
    page.open(client, "keys")
    page.click("New key")
    page.choose("Collection", "staff")
    page.type("Group", "<north>")
    page.click("Show people's details")
    page.set_time("Expires", "2001-01-01T00:00")
    page.click("Create")
    page.sees("That time has passed")
    page.set_time("Expires", "2040-05-06T12:00")
    page.click("Create")
    door = client.with_key(page.control("Key").get_property("value"))
    assert door.request("GET", "/v1/key").json["expires_at"] == "2040-05-06T06:30:00Z"
    page.click("Done")
    page.sees("group <north> · shows details", ".key")
    page.review("keys-limited")

    page.open(door)
    page.sees("compared with the group <north>")
    page.drop(save("member.png", face(3, 5)))
    page.lists(TITLES, ["<b>Al</b>"])
    page.lists(".verdict dd", ["<R&D>"])
    page.review("identify-details")
    page.drop(save("other.png", face(4, 5)))
    page.lists(TITLES, ["Unknown"])
    assert page.texts(".verdict button") == []


def test_groups_and_the_reasons_of_a_record(page, client, staff, save):
    staff.person("PATCH", "person-01", {"enabled": False, "groups": ["a"]}).expect(200)
    staff.person("PATCH", "person-02", {"expires_at": in_seconds(-1)}).expect(200)
    page.open(client, "collections/staff/identify")
    for person, title in enumerate(["Suspended", "Expired", "person-03"], 1):
        page.drop(save(f"{person}.png", face(person, 5)))
        page.lists(TITLES, [title])
        assert page.texts(".verdict button") == []
    page.choose("Look among", "a")
    page.lists(TITLES, ["Unknown"])


def test_one_face_of_a_group_is_enrolled_from_the_result(page, client, save, film):
    need_photos(client)
    home = client.create("home")
    home.enrol(COLLINS, jpeg(framed(COLLINS)))
    film(scene((640, 320), (framed(COLLINS), 160, 160, 150), (framed(HOPPER), 480, 160, 120)))
    page.open(client, "collections/home/identify")
    page.click("Use the camera")
    page.click("Take a picture")
    page.click("Enrol this face")
    page.expect_refusal(409)
    page.type("Name", COLLINS + Keys.ENTER)
    page.find(".check", "Enrol anyway")
    page.review("photo-enrol-result")
    page.type("Name", "<b>new</b>" + Keys.ENTER)
    page.lists(TITLES, [COLLINS, "<b>new</b>"])
    page.sees("2 people · 2 faces")
    assert home.identify(jpeg(framed(HOPPER)))["identity"] == "<b>new</b>"

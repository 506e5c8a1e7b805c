"""A photo collection's owner meets research terms only under Advanced.

Page.review() reads each "photo-..." screen for them, here and in test_photos.py. These tests need
the models and the two portraits, but not LFW.
"""

import pytest
from harness.photos import jpeg, need_photos, scene
from harness.portraits import SOURCES, framed, original
from PIL.ImageFilter import GaussianBlur

COLLINS, HOPPER = SOURCES


@pytest.fixture
def both(client):
    need_photos(client)
    return scene((640, 320), (framed(COLLINS), 160, 160, 140), (framed(HOPPER), 480, 160, 140))


def test_every_screen_is_in_plain_words(page, client, both, save, film):
    page.open(client.with_key(None))
    page.review("photo-owner-sign-in")
    page.open(client)
    page.review("photo-owner-first-run")
    page.click("Create a collection")
    page.type("Name", "home")
    page.review("photo-owner-new")
    page.click("Create")
    page.sees("No one is enrolled yet")
    tabs = ["People", "Enrol", "Identify", "Sightings", "Conflicts", "Settings", "Advanced"]
    page.lists(".tabs a", tabs)
    page.review("photo-owner-empty")

    page.click("Enrol someone")
    page.type("Name", COLLINS)
    page.drop(original(COLLINS))
    page.sees("1 enrolled")
    page.expect_refusal(409, 422)
    group = save("both.jpg", jpeg(both))
    blurred = save("blurred.jpg", jpeg(framed(COLLINS).filter(GaussianBlur(7))))
    wall = save("wall.jpg", jpeg(scene((300, 300))))
    page.drop(original(HOPPER), group, blurred, wall, save("notes.txt", b"no picture"))
    page.sees("1 enrolled · 5 refused")
    page.review("photo-owner-enrol")

    film(both)
    page.click("Identify")
    page.drop(group)
    page.sees("2 faces · 1 recognised")
    page.review("photo-owner-identify")
    page.click("Use the camera")
    page.find("button", "Stop the camera")
    page.sees("2 faces · 1 recognised")
    page.review("photo-owner-camera")

    page.click("Conflicts")
    page.sees("No conflicts")
    page.review("photo-owner-no-conflicts")
    client.collection("home").enrol("twin", jpeg(framed(COLLINS)), force=True)
    client.collection("home").enrol("twin", blurred.read_bytes(), force=True)
    page.click("Check again")
    page.lists("main [role=status]", ["2 conflicts"])
    page.review("photo-owner-conflicts")

    for words, awaited in [
        ("People", "twin"),
        (COLLINS, "All people"),
        ("Delete", "Delete this person?"),
        ("Cancel", "All people"),
        ("Settings", "Strangers that may be named"),
        ("Delete", "Delete this collection?"),
        ("Cancel", "Matching"),
        ("Collections", "New collection"),
        ("Keys", "Who may use this server"),
        ("New key", "Role"),
        ("Create", "Copy the key now"),
        ("Done", "Revoke"),
        ("Audit", "Created the key"),
    ]:
        page.click(words)
        page.sees(awaited)
        page.review(f"photo-owner-{words}-{awaited}".lower().replace(" ", "-").rstrip("?"))


def test_advanced_has_the_terms_and_hides_no_setting_in_force(page, client, both, save):
    home = client.create("home", auto_train=False)
    home.enrol(COLLINS, original(COLLINS).read_bytes())
    page.open(client, "collections/home/settings")
    page.choose("Strangers that may be named", "1 in 100")
    page.click("Save")
    page.sees("Saved", "#toasts")
    assert (home.info()["false_match_rate"], home.info()["auto_train"]) == (0.01, False)
    page.run("document.querySelector('summary').click()")
    assert {"threshold", "calibrated", "distance"} <= page.research_terms()
    page.type("Fixed threshold", "1.1")
    page.review("photo-advanced-settings")
    page.click("Save")
    page.until(lambda: home.info()["threshold"] == pytest.approx(1.1))

    page.click("Identify")
    page.drop(save("both.jpg", jpeg(both)))
    page.sees("2 faces · 1 recognised")
    assert page.research_terms() == {"distance"}
    page.click("Settings")
    page.sees("Fixed threshold")
    page.click("Advanced")
    page.sees("Photos need nothing from this page")
    assert {"descriptor", "method", "lda", "metric", "basis"} <= page.research_terms()
    page.review("photo-advanced")

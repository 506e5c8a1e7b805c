"""Signing in, keys, and what each kind of key gets to see."""

from harness.drawing import face
from selenium.webdriver import Keys


def new_key(client, **fields):
    return client.with_key(client.request("POST", "/v1/keys", fields).expect(201)["key"])


def test_signing_in_and_out_by_keyboard(page, client):
    page.open(client.with_key(None))
    page.review("sign-in")
    page.expect_refusal(401)
    page.press("not-the-key", Keys.ENTER)
    page.sees("That key is not known", "[role=alert]")
    page.type("Key", f" {client.key} {Keys.ENTER}")
    page.sees("Start with a collection")
    page.review("first-run")

    page.driver.refresh()
    page.sees("Start with a collection")
    assert page.run("return [localStorage.length, document.cookie]") == [0, ""]
    page.find("button", "Sign out").send_keys(Keys.ENTER)
    page.sees("Sign in", "h1")
    assert page.run("return sessionStorage.length") == 0


def test_the_policy_holds_and_a_violation_would_be_noticed(page, client):
    page.open(client)
    page.run("document.body.setAttribute('style', 'color: red')")
    assert any("Content Security Policy" in text for text in page.until(page.complaints))
    markup = "try { document.body.innerHTML = '<b>x</b>' } catch (error) { return error.name }"
    assert page.run(markup) == "TypeError"
    page.until(page.complaints)


def test_creating_and_revoking_a_key(page, client):
    client.create("staff", input="crop")
    page.open(client, "keys")
    page.review("keys-empty")
    page.click("New key")
    page.type("Label", "<b>Front door</b>")
    page.click("Enrol")
    page.choose("Collection", "staff")
    page.review("key-new")
    page.click("Create")
    page.sees("Copy the key now")
    page.review("key-secret")
    made = client.with_key(page.control("Key").get_property("value"))
    key = made.request("GET", "/v1/key").expect(200)
    assert (key["role"], key["collection"]) == ("enroll", "staff")

    new_key(client, role="identify", label="Reception kiosk")
    page.click("Done")
    page.lists(".key strong", ["<b>Front door</b>", "Reception kiosk"])
    page.review("keys")
    page.click("Revoke")
    page.sees("<b>Front door</b> will stop working")
    page.click("Revoke")
    page.lists(".key strong", ["Reception kiosk"])
    made.request("GET", "/v1/key").expect(401)


def test_a_confined_admin_keeps_to_its_collection_until_revoked(page, client, staff):
    client.create("other", input="crop")
    page.open(new_key(client, role="admin", collection="staff"))
    page.lists("h1", ["staff"])
    page.click("Keys")
    page.sees("This key")
    page.click("New key")
    assert page.texts("dialog option") == ["staff"]
    page.click("Cancel")

    page.expect_refusal(401)
    page.click("Revoke")
    page.sees("You are signed in with it")
    page.click("Revoke")
    page.sees("You were signed out")
    page.review("signed-out")


def test_an_identify_key_types_the_name(page, client, staff, save):
    page.open(new_key(client, role="identify"))
    page.review("open-by-name")
    page.expect_refusal(404)
    page.press("stuff", Keys.ENTER)
    page.sees(client.collection("stuff").request("GET").message, "[role=alert]")
    page.type("Collection", "staff" + Keys.ENTER)
    page.lists(".tabs a", ["Identify"])
    page.sees("Drop a cropped face")
    page.upload("Choose a file", save("probe.png", face(3, 5)))
    page.lists(".verdict strong", ["person-03"])


def test_a_confined_enrol_key_goes_straight_to_enrolling(page, client, staff, save):
    page.open(new_key(client, role="enroll", collection="staff"))
    page.lists(".tabs a", ["Enrol", "Identify"])
    page.type("Name", "alice")
    page.upload("Choose files", save("alice.png", face(20)))
    page.sees("1 enrolled")
    assert "alice" in staff.names()

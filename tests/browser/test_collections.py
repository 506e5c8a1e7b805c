"""Creating, listing, changing and deleting collections."""

from harness.daemon import Daemon
from selenium.webdriver import Keys


def test_creating_by_keyboard_alone(page, client):
    page.open(client)
    page.press(Keys.TAB)
    assert page.focused() == "Create a collection"
    page.press(Keys.ENTER, Keys.ESCAPE)
    page.lists("dialog", [])
    assert page.focused() == "Create a collection"
    page.press(Keys.ENTER, "staff", Keys.TAB, Keys.ARROW_DOWN)
    page.review("collection-new")
    page.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
    page.sees("No one is enrolled yet")
    page.review("people-empty")
    assert client.collection("staff").info()["input"] == "crop"
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.sees("Drop cropped faces here")
    assert page.focused() == "Enrol"


def test_a_matrix_collection_offers_no_pictures(page, client, staff):
    page.open(client)
    page.click("New collection")
    page.type("Name", "embeddings")
    page.click("Advanced")
    page.click("Matrices")
    page.type("Rows", "4")
    page.click("Create")
    page.lists(".tabs a", ["People", "Model", "Settings"])
    page.review("matrix-empty")
    client.collection("embeddings").enrol("alice", [1, 2, 3, 4])
    page.click("Collections")
    page.lists(".collection p", ["12 people · 36 faces", "1 person · 1 face"])
    page.review("collections")
    page.click("embeddings")
    page.click("alice")
    page.sees("1 face", ".heading:has(h2)")
    page.click("Model")
    page.sees(client.collection("embeddings").model()["calibration"]["reason"])
    page.review("model-untrained")


def test_without_models_and_then_without_a_server(page, tmp_path):
    with Daemon(tmp_path, "--models", tmp_path / "none") as bare:
        page.open(bare.client)
        page.expect_refusal(422, "ERR_CONNECTION_REFUSED")
        page.click("Create a collection")
        page.press("staff", Keys.ENTER)
        page.sees("cannot find faces in photos yet", "[role=alert]")
        page.review("photos-unavailable")
        page.click("Crops")
        page.click("Create")
        page.sees("No one is enrolled yet")
    page.click("Model")
    page.sees("The server cannot be reached")


def test_changing_settings_and_deleting(page, client, staff):
    page.open(client, "collections/staff/settings")
    page.review("settings")
    page.choose("Strangers that may be named", "1 in 10,000")
    page.type("Fixed threshold", "0.25")
    page.click("Train automatically")
    page.click("Save")
    page.sees("Saved", "#toasts")
    info = staff.info()
    assert (info["false_match_rate"], info["threshold"], info["auto_train"]) == (1e-4, 0.25, False)
    page.type("Fixed threshold", Keys.ENTER)
    page.until(lambda: staff.info()["threshold"] is None)

    page.click("Delete")
    page.press("staf", Keys.ENTER)
    page.sees("That is not this collection's name")
    page.review("collection-delete")
    page.press("f", Keys.ENTER)
    page.sees("Start with a collection")
    page.expect_refusal(404)
    page.driver.back()
    page.sees(staff.request("GET").message)
    page.review("error")
    page.click("Back to the start")
    page.sees("Start with a collection")

"""The live timeline, the review of strangers, and the receivers of events."""

import csv
import http.server
import json
import threading

import pytest
from harness.client import eventually, in_seconds
from harness.daemon import Daemon
from harness.drawing import face
from harness.photos import jpeg, need_photos, scene
from harness.portraits import SOURCES, framed
from selenium.webdriver import Keys

COLLINS, HOPPER = SOURCES
MARKUP = "<b>Eileen</b>"
GATE = "<i>gate</i>"
TITLES = ".sighting p > :first-child"


def door_of(client):
    need_photos(client)
    door = client.create("door", sighting_days=7)
    door.enrol("e/1", jpeg(framed(COLLINS)))
    door.person("PATCH", "e/1", {"display_name": MARKUP}).expect(200)
    return door


def show(door, person, source, seconds):
    """One frame of that many seconds from now: a person, or else the bare wall."""
    frame = scene((320, 240), *([(framed(person), 160, 120, 110)] if person else []))
    return door.identify_all(jpeg(frame), source=source, time=in_seconds(seconds))


def leave(door, source, seconds):
    for step in (0, 3):
        show(door, None, source, seconds + step)


def visit(door, person, source, seconds):
    for step in range(2):
        (seen,) = show(door, person, source, seconds + step)
    leave(door, source, seconds + 2)
    eventually(lambda: door.request("GET", f"/sightings/{seen['visit']}").json.get("ended"))
    return seen["visit"]


def sightings(door, **query):
    return door.client.pages(f"{door.path}/sightings", "sightings", **query)


def test_the_timeline_is_live_and_filtered(page, client, tmp_path):
    door = door_of(client)
    door.request("PATCH", "", {"sighting_days": 0}).expect(200)
    page.open(client, "collections/door/sightings")
    page.review("photo-sightings-off")
    page.click("Open the settings")
    page.type("Days to keep sightings", "7" + Keys.ENTER)
    page.sees("Saved", "#toasts")
    page.click("Sightings")
    page.sees("faced watch door")
    page.sees("Live", ".badge")
    page.review("photo-sightings-none")

    visit(door, COLLINS, GATE, -300)
    visit(door, HOPPER, "yard", -7200)
    for step in range(2):
        show(door, HOPPER, GATE, step)
    page.lists(TITLES, ["Unknown", MARKUP, "Unknown"])
    page.lists(".sighting .badge", ["In view"])
    page.until(lambda: len(page.pictures(".sighting")) == 3)
    assert "faced watch" not in page.texts("main")[0]
    page.review("photo-sightings")
    leave(door, GATE, 2)
    page.lists(".sighting .badge", [])

    page.choose("Camera", GATE)
    page.lists(TITLES, ["Unknown", MARKUP])
    page.expect_refusal(404)
    page.type("Person", "e/")
    page.sees("No one by that name")
    page.type("Person", "e/1")
    page.lists(TITLES, [MARKUP])
    page.sees("Live", ".badge")
    visit(door, HOPPER, GATE, 20)
    visit(door, COLLINS, "yard", 20)
    visit(door, COLLINS, GATE, 40)
    page.lists(TITLES, [MARKUP] * 2)
    with page.download("Download CSV", tmp_path).open(encoding="utf-8-sig") as file:
        saved = [row["id"] for row in csv.DictReader(file)]
    assert saved == [each["id"] for each in sightings(door, identity="e/1", source=GATE)]

    page.click("Delete this sighting")
    page.click("Delete")
    page.lists(TITLES, [MARKUP])
    assert len(sightings(door, identity="e/1", source=GATE)) == 1
    page.click(MARKUP)
    page.click("Visits")
    page.lists(TITLES, [MARKUP] * 2)
    page.set_time("From", "2040-01-01T00:00")
    page.sees("No sightings match")


def test_the_timeline_catches_up_after_a_restart(page, tmp_path):
    page.expect_refusal("ERR_CONNECTION_REFUSED", "ERR_INCOMPLETE_CHUNKED_ENCODING", 503)
    with Daemon(tmp_path) as first:
        door_of(first.client)
        page.open(first.client, "collections/door/sightings")
        page.sees("Live", ".badge")
    page.sees("Reconnecting")
    # At another address, so that the page cannot hear of the visit as it happens.
    with Daemon(tmp_path) as elsewhere:
        visit(elsewhere.client.collection("door"), HOPPER, GATE, -60)
    with Daemon(tmp_path, "--listen", first.url.removeprefix("http://")) as again:
        page.lists(TITLES, ["Unknown"])
        page.sees("Live", ".badge")
        page.click("Name")
        page.type("Name", "grace" + Keys.ENTER)
        page.lists(TITLES, ["grace"])
        assert again.client.collection("door").names() == ["e/1", "grace"]
        page.leave()


def test_a_regular_stranger_is_named_once(page, client):
    door = door_of(client)
    for hours, source in enumerate([GATE, "yard", GATE, "yard"]):
        visit(door, HOPPER, source, (hours - 5) * 3600)
    visit(door, COLLINS, GATE, 0)
    page.open(client, "collections/door/sightings")
    page.click("Strangers")
    page.lists(".stranger h2", ["4 visits"])
    page.until(lambda: len(page.pictures(".stranger")) == 4)
    page.review("photo-strangers")
    page.click("Name this person")
    left_out = page.run("return document.querySelector('.visits input')")
    left_out.send_keys(Keys.SPACE)
    unnamed = left_out.get_property("value")
    page.review("photo-stranger-name")
    page.type("Name", "<u>grace</u>" + Keys.ENTER)
    page.lists(".stranger h2", ["1 visit"])
    page.sees("2 people · 2 faces")
    assert len(sightings(door, identity="<u>grace</u>")) == 3
    assert [each["id"] for each in sightings(door, known="false")] == [unnamed]

    page.click("Delete")
    page.click("Delete")
    page.sees("No strangers")
    assert len(sightings(door)) == 4


@pytest.fixture
def hook():
    """A web server that answers with its `status`, and keeps the `bodies` that it gets."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status = [], 204
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_receivers_are_made_tested_changed_and_deleted(page, client, staff, hook):
    def receivers():
        return client.pages("/v1/receivers", "receivers")

    page.open(client.with_new_key(role="admin", collection="staff"))
    assert "Events" not in page.texts("#bar a")
    page.open(client)
    page.click("Events")
    page.review("photo-events-none")
    page.click("New receiver")
    page.choose("Collection", "staff")
    page.click("A visit ends")
    page.type("Address", f"http://127.0.0.1:{hook.server_port}/visits" + Keys.ENTER)
    assert page.control("Secret").get_property("value").startswith("whsec_")
    page.click("Done")
    page.click("Send a test")
    page.sees("The test arrived")
    assert len(hook.bodies) == 1
    hook.status = 500
    page.click("Send a test")
    page.sees("500", "[role=alert]")
    for step in range(3):
        staff.identify(face(1, step), source="gate")
    eventually(lambda: receivers()[0]["last_failure"])
    page.click("Edit")
    page.type("User name", "<me>" + Keys.ENTER)
    page.sees("1 event waiting")
    page.sees("Failing")
    page.review("photo-events")
    page.click("Pause")
    page.sees("Paused")
    (made,) = receivers()
    assert (made["collection"], made["username"], made["enabled"]) == ("staff", "<me>", False)
    assert made["events"] == ["visit.identified", "visit.unknown"]
    page.click("Delete")
    page.click("Delete")
    page.sees("Events go nowhere yet")

    # The test's own web server stands in for a broker, and refuses it.
    page.click("New receiver")
    page.click("MQTT")
    page.type("Address", f"mqtt://127.0.0.1:{hook.server_port}")
    page.click("Advanced")
    page.type("Topic", "home/faces")
    page.type("Home Assistant's discovery topic", "")
    page.review("photo-event-new")
    page.click("Create")
    page.sees("topic home/faces")
    (made,) = receivers()
    assert made["kind"] == "mqtt" and not made["discovery_topic"]

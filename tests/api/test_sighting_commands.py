"""The commands of sightings, strangers and receivers."""

import csv
import http.server
import json
import queue
import re
import threading
from urllib.parse import urlsplit

import pytest
from harness import clips
from harness import photos as real
from harness.client import eventually
from harness.daemon import PATIENCE
from harness.shell import NOT_FOUND, USAGE, Shell, running
from PIL import Image


@pytest.fixture
def faced(daemon, tmp_path):
    return Shell.at(daemon, tmp_path)


@pytest.fixture(scope="module")
def albums(daemon):
    return real.albums_or_portraits(daemon.client, 2, 2)


@pytest.fixture
def door(create, albums):
    door = create(input="photo", sighting_days=1)
    door.enrol("=alice", albums[0][0])
    return door


def pass_by(door, photo, source="front"):
    """One whole visit. Gives its id, once it is stored."""
    camera, feed = clips.Camera(), clips.Feed(door, source)
    visit = feed.faces(camera.visit(photo, 5))[0]["visit"]
    feed.send(camera.frame())
    feed.wait(3)
    feed.send(camera.frame())
    eventually(lambda: door.request("GET", f"/sightings/{visit}").json.get("ended"))
    return visit


def test_sightings_are_listed_exported_and_erased(faced, door, albums, tmp_path):
    known, unknown = pass_by(door, albums[0][1]), pass_by(door, albums[1][0], "back\u202e")

    def ids(*flags):
        return [each["id"] for each in faced.json("sightings", "list", door.name, *flags)]

    assert ids() == ids("--since", "1h") == [unknown, known]
    assert ids("--identity", "=alice") == ids("--source", "front") == [known]
    assert ids("--known", "no") == ids("--last", 1) == [unknown]
    assert ids("--until", "1h") == []
    assert re.search(
        rf"{unknown} .* back\\u202e .* stranger", faced("sightings", "list", door.name)
    )
    assert "front" in faced("sightings", "sources", door.name)
    faced("sightings", "export", door.name, "known.csv", "--known", "yes")
    (row,) = csv.DictReader((tmp_path / "known.csv").read_text("utf-8-sig").splitlines())
    assert row["id"] == known and row["identity"].endswith("=alice") and row["identity"][0] != "="
    assert faced.on_terminal("sightings", "export", door.name, "-")[0] == USAGE
    assert faced.json("sightings", "show", door.name, known)["identity"] == "=alice"
    faced("sightings", "delete", door.name, known, status=USAGE)
    faced("sightings", "delete", door.name, known, "--yes")
    faced("sightings", "show", door.name, known, status=NOT_FOUND)


def test_a_regular_stranger_is_named_once(faced, door, albums, tmp_path):
    visits = {pass_by(door, albums[1][0], source) for source in ("front", "back")}
    best, count, *_ = faced("strangers", door.name).splitlines()[1].split()
    assert best in visits and count == "2"
    faced("sightings", "image", door.name, best, "face.jpg")
    assert Image.open(tmp_path / "face.jpg").format == "JPEG"
    assert "took the name: 2" in faced("sightings", "enroll", door.name, best, "courier")
    assert faced.json("strangers", door.name) == []
    assert door.identify(albums[1][1])["identity"] == "courier"


def test_following_outlasts_a_restart_of_the_daemon(start, albums, tmp_path):
    daemon = start()
    faced = Shell.at(daemon, tmp_path)
    faced("sightings", "follow", "door", status=NOT_FOUND)
    daemon.client.create("door", sighting_days=1).enrol("alice", albums[0][0])
    follow = "sightings", "follow", "door"
    with running(faced, *follow) as text, running(faced, *follow, "--json", "--known=no") as lines:
        eventually(lambda: "Following" in text.err() and "Following" in lines.err())
        pass_by(daemon.client.collection("door"), albums[0][1])
        eventually(lambda: re.search("front +left +alice", text.out()))
        daemon.stop()
        eventually(lambda: "Trying again" in lines.err())
        daemon.flags += ["--listen", urlsplit(daemon.url).netloc]
        daemon.start()
        eventually(lambda: lines.err().count("Following") == 2)
        visit = pass_by(daemon.client.collection("door"), albums[1][0])
        eventually(lambda: "(unknown)" in text.out() and '"ended":true' in lines.out())
    assert len(re.findall("left +alice", text.out())) == 1
    assert json.loads(lines.out().splitlines()[-1])["id"] == visit


@pytest.fixture
def webhook():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.posts.put((self.headers, json.loads(body)))
            self.send_response(204 if self.path == "/hook" else 404)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_webhook_is_created_tested_changed_and_deleted(faced, door, albums, webhook):
    flags = "--collection", door.name, "--events", "visit.ended", "--username", "u"
    made = faced.json(
        "receivers", "create", f"{webhook.url}/hook", *flags, FACED_RECEIVER_PASSWORD="p"
    )
    assert made["secret"] not in faced("receivers", "list") and made["id"] in faced.out
    pass_by(door, albums[0][1])
    headers, event = webhook.posts.get(timeout=PATIENCE)
    assert (headers["Authorization"], event["type"]) == ("Basic dTpw", "visit.ended")
    assert "was delivered" in faced("receivers", "test", made["id"])
    faced("receivers", "set", made["id"], f"{webhook.url}/gone?token=s3cret")
    assert "/gone?..." in faced("receivers", "list") and "s3cret" not in faced.out
    assert "s3cret" not in faced("receivers", "list", "--json")
    assert "s3cret" in faced("receivers", "show", made["id"])
    assert "404" in faced("receivers", "test", made["id"], status=1)
    faced("receivers", "delete", made["id"])
    faced("receivers", "show", made["id"], status=NOT_FOUND)


def test_a_broker_takes_its_topics(faced, door, webhook):
    url = webhook.url.replace("http", "mqtt")
    flags = "--enabled=no", "--topic=gate", "--discovery-topic=", "--collection", door.name
    made = faced.json("receivers", "create", url, *flags)
    shown = faced.json("receivers", "show", made["id"])
    assert (shown["kind"], shown["topic"], shown["enabled"]) == ("mqtt", "gate", False)
    assert not shown["discovery_topic"]
    faced("receivers", "delete", made["id"])

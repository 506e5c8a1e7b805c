"""`faced import`, against a mock that answers as CompreFace does."""

import http.server
import json
import random
import subprocess
import threading
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest
from harness.daemon import BINARY, clean_environment
from harness.drawing import face, gallery

KEY = str(uuid.UUID(int=7))
EXAMPLES = {
    str(uuid.UUID(int=number)): example
    for number, example in enumerate(
        [
            *gallery(3, 2) * 20,
            ("José a+b", face(5)),
            ("unsaved", b""),
            ("damaged", face(6)[:300]),
            ("failing", None),
        ]
    )
}
SUBJECTS = sorted({subject for subject, _ in EXAMPLES.values()} | {"no photos", ".."})


class CompreFace(http.server.BaseHTTPRequestHandler):
    def reply(self, status, body):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        url, key = urlsplit(self.path), self.headers["x-api-key"]
        self.server.authorizations.append(self.headers["Authorization"])
        path = url.path.removeprefix("/api/v1/recognition/").split("/")
        if key != KEY:
            message = f"Recognition service with API Key {key} not found"
            self.reply(404, {"message": message, "code": 10})
        elif path == ["subjects"]:
            self.reply(200, {"subjects": SUBJECTS})
        elif path == ["faces"]:
            self.reply(200, self.page(**{k: v for k, (v,) in parse_qs(url.query).items()}))
        elif (file := EXAMPLES[path[1]][1]) is not None:
            self.reply(200, file)
        else:
            self.reply(400, {"message": "Something went wrong, please try again", "code": 0})

    def page(self, page=0, size=20, subject=None):
        page, size = int(page), min(int(size), self.server.largest_page)
        faces = [
            {"image_id": id, "subject": name}
            for id, (name, _) in EXAMPLES.items()
            if subject in (None, name)
        ]
        self.server.reorder(faces, page)
        return {
            "faces": faces[page * size : (page + 1) * size],
            "page_number": page,
            "page_size": size,
            "total_pages": -(-len(faces) // size),
            "total_elements": len(faces),
        }

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Lists in another order for each page, as a query without ORDER BY may."""
    with http.server.HTTPServer(("127.0.0.1", 0), CompreFace) as server:
        server.authorizations, server.largest_page = [], 2000
        server.reorder = lambda faces, page: random.Random(page).shuffle(faces)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    assert not any(server.authorizations), "our own key went to the other server"


@pytest.fixture
def run_import(daemon, server, tmp_path):
    def run(collection, key=KEY, flags=()):
        settings = {"FACED_URL": daemon.url, "FACED_KEY": daemon.key, "FACED_DATA": str(tmp_path)}
        return subprocess.run(
            [BINARY, "import", collection, f"http://127.0.0.1:{server.server_port}/", *flags],
            env=clean_environment() | settings | {"COMPREFACE_KEY": key},
            capture_output=True,
            text=True,
        )

    return run


def test_subjects_and_photos_are_copied_and_refusals_listed(run_import, create):
    crops = create()
    first = run_import(crops.name)
    assert first.returncode == 3, first.stderr
    assert f"Enrolled 7 faces in {crops.name}: 114 already there, 4 refused." in first.stdout
    refusals = {line.split()[0]: line for line in first.stderr.splitlines()}
    assert refusals.keys() == {"..:", "unsaved", "damaged", "failing"}
    assert "did not save" in refusals["unsaved"] and "cut short" in refusals["damaged"]
    assert set(crops.names()) == set(SUBJECTS) - {".."}
    assert crops.nearest(face(5, 1))["identity"] == "José a+b"
    assert "Enrolled 0 faces" in run_import(crops.name).stdout


def test_a_subject_of_several_pages_is_copied_whole(run_import, server, create):
    server.largest_page, server.reorder = 30, lambda *_: None
    result = run_import(create().name, flags=["--force"])
    assert result.returncode == 3 and "114 already there" in result.stdout


def test_examples_that_fall_between_pages_are_reported(run_import, server, create):
    """Each of three subjects has 40, and its second page repeats ten of the first."""
    server.largest_page, server.reorder = 30, lambda faces, page: page and faces.reverse()
    result = run_import(create().name)
    assert result.returncode == 1 and "Enrolled 7 faces" in result.stdout
    assert "has 124 photos, but listed only 94" in result.stderr


@pytest.mark.parametrize("key", ["", str(uuid.UUID(int=8))])
def test_a_wrong_key_is_not_shown_and_creates_nothing(run_import, client, key):
    result = run_import("imported", key)
    assert result.returncode == 5 and "COMPREFACE_KEY" in result.stderr
    assert not key or key not in result.stderr
    assert client.collection("imported").request("GET").status == 404

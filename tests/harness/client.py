"""A small client of the API."""

import base64
import http.client
import json
import select
import threading
import time
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

import numpy as np

from harness.emulation import SLOWDOWN


def eventually(check, seconds=60):
    """Polls until `check` gives something true, and returns that."""
    deadline = time.monotonic() + seconds * SLOWDOWN
    while not (result := check()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)
    return result


def in_seconds(seconds):
    """That long from now, as RFC 3339."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))


def expired_invitation(collection, name):
    """Makes the shortest invitation that the daemon takes, and waits for its end."""

    def attempt():
        fields = {"expires_at": in_seconds(1)}
        reply = collection.request("POST", f"/identities/{name}/invitations", fields)
        return reply.status == 201 and reply.json

    made = eventually(attempt)
    invited = collection.client.with_key(made["key"])
    eventually(lambda: invited.request("GET", "/v1/invitation").status == 401)
    return made


def face_fields(face):
    """The JSON members for the bytes of an image, or for a matrix."""
    if isinstance(face, bytes):
        return {"image": base64.b64encode(face).decode()}
    return {"matrix": base64.b64encode(np.asarray(face, "<f4").tobytes()).decode()}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        """The status and the error's code."""
        assert self.status >= 400, self.body[:500]
        return self.status, self.json["error"]["code"]

    @property
    def message(self):
        return self.json["error"]["message"]

    def expect(self, *statuses):
        """Checks the status, and gives the JSON if there is any."""
        assert self.status in statuses, f"{self.status}: {self.body[:500]}"
        return self.json if "json" in self.headers.get("Content-Type", "") else None


class Client:
    """Each thread keeps a connection of its own."""

    def __init__(self, url, key=None):
        self.url = url
        self.key = key
        self.local = threading.local()

    def with_key(self, key):
        return type(self)(self.url, key)

    def connection(self):
        if not hasattr(self.local, "connection"):
            netloc = urlsplit(self.url).netloc
            self.local.connection = http.client.HTTPConnection(netloc, timeout=300 * SLOWDOWN)
        connection = self.local.connection
        if connection.sock:
            closed_by_daemon = select.poll()
            closed_by_daemon.register(connection.sock, select.POLLIN)
            if closed_by_daemon.poll(0):
                connection.close()
        return connection

    def request(self, method, path, fields=None, *, body=None, headers=None, **query):
        """Sends `fields` as JSON, or `body` as it is; an iterator of bytes goes in chunks."""
        sent = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if fields is not None:
            body = json.dumps(fields).encode()
            sent["Content-Type"] = "application/json"
        connection = self.connection()
        try:
            target = f"{path}?{urlencode(query)}" if query else path
            connection.request(method, target, body, sent | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise

    def with_new_key(self, **fields):
        return self.with_key(self.request("POST", "/v1/keys", fields).expect(201)["key"])

    def collection(self, name):
        return Collection(self, name)

    def create(self, name, **settings):
        collection = self.collection(name)
        collection.request("PUT", "", settings).expect(201)
        return collection

    def pages(self, path, key, **query):
        """Every item of a list."""
        items = []
        while True:
            page = self.request("GET", path, **query).expect(200)
            items += page[key]
            if page["next_cursor"] is None:
                return items
            query["cursor"] = page["next_cursor"]


class Collection:
    """All but `request` check for success."""

    def __init__(self, client, name):
        self.client = client
        self.name = name
        self.path = f"/v1/collections/{name}"

    def request(self, method, path="", fields=None, **options):
        return self.client.request(method, self.path + path, fields, **options)

    def person(self, method, name, fields=None):
        return self.request(method, f"/identities/{quote(name, safe='')}", fields)

    def info(self):
        return self.request("GET").expect(200)

    def enrol(self, name, face, **fields):
        fields |= {"identity": name, **face_fields(face)}
        return self.request("POST", "/faces", fields).expect(200, 201)["id"]

    def enrol_all(self, named_faces, **fields):
        """Enrols (name, face) pairs in batches, and gives their ids."""
        items = [{"identity": name, **face_fields(face), **fields} for name, face in named_faces]
        results = []
        for start in range(0, len(items), 250):
            batch = {"faces": items[start : start + 250]}
            results += self.request("POST", "/faces/batch", batch).expect(200)["results"]
        assert not [result for result in results if "error" in result]
        return [result["id"] for result in results]

    def identify_all(self, image, **fields):
        return self.request("POST", "/identify", face_fields(image) | fields).expect(200)["faces"]

    def identify(self, face, **fields):
        """The verdict on the only face."""
        (verdict,) = self.identify_all(face, **fields)
        return verdict

    def nearest(self, face):
        return self.identify(face)["candidates"][0]

    def verify(self, name, face):
        return self.request("POST", "/verify", {"identity": name, **face_fields(face)}).expect(200)

    def train(self, **options):
        return self.request("POST", "/train", options, wait="true").expect(200)

    def model(self):
        return self.request("GET", "/model").expect(200)

    def settle(self):
        """Waits until no training is under way or due, and gives the model."""
        eventually(lambda: self.model()["training"]["state"] in ("idle", "failed"))
        return self.model()

    def names(self, **query):
        people = self.client.pages(f"{self.path}/identities", "identities", **query)
        return [person["name"] for person in people]

    def faces(self, **query):
        return self.client.pages(f"{self.path}/faces", "faces", **query)

    def sightings(self, **query):
        return self.client.pages(f"{self.path}/sightings", "sightings", **query)

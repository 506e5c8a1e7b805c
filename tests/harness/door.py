"""A collection of drawn faces in which visits are quick to make, and their outcome is certain."""

import contextlib
import functools
import http.client
import json
from urllib.parse import urlencode, urlsplit

from PIL import Image

from harness.client import eventually
from harness.clips import Feed
from harness.drawing import encode, face

# Only the very same picture matches.
DOOR = {"input": "crop", "size": [28, 24], "auto_train": False, "threshold": 0.01}
ALICE, BOB, STRANGER, OTHER_STRANGER = range(4)
NO_ONE = encode(Image.new("L", (24, 28), 99))
picture = functools.cache(face)


class Door:
    def __init__(self, collection, enrols=True):
        self.collection = collection
        self.feed = Feed(collection, "door")
        if enrols:
            collection.enrol_all([("alice", picture(ALICE)), ("bob", picture(BOB))])

    def show(self, person, frames=1, source="door"):
        """Gives the id of the visit, which goes on."""
        self.feed.source = source
        return self.feed.faces([picture(person)] * frames)[-1]["visit"]

    def clear(self):
        self.feed.send(NO_ONE)
        self.feed.wait(3)
        self.feed.send(NO_ONE)

    def visit(self, person, frames=1, source="door"):
        visit = self.show(person, frames, source)
        self.clear()
        return visit

    def stored(self, visit, **expected):
        """Waits until the sighting is there with these values, and gives it."""

        def found():
            reply = self.collection.request("GET", f"/sightings/{visit}")
            return reply.status == 200 and reply.json.items() >= expected.items() and reply.json

        return eventually(found)

    def visits(self, *people, source="door"):
        """Gives their ids once they are stored."""
        visits = [self.visit(person, source=source) for person in people]
        self.stored(visits[-1], ended=True)
        return visits

    def listed(self, **query):
        """The ids, oldest first."""
        return [sighting["id"] for sighting in self.collection.sightings(**query)][::-1]


def events_of(response):
    """The id and the sighting of each server-sent event."""
    for line in response:
        if line.startswith(b"id: "):
            number = line[4:].strip().decode()
        elif line.startswith(b"data: "):
            yield number, json.loads(line[6:])


@contextlib.contextmanager
def stream(collection, headers=(), **query):
    client = collection.client
    connection = http.client.HTTPConnection(urlsplit(client.url).netloc, timeout=60)
    with contextlib.closing(connection):
        sent = {"Authorization": f"Bearer {client.key}", **dict(headers)}
        connection.request(
            "GET", f"{collection.path}/sightings/stream?{urlencode(query)}", None, sent
        )
        response = connection.getresponse()
        assert (response.status, response.headers["Content-Type"]) == (200, "text/event-stream")
        yield events_of(response)


def until_ended(events, visit):
    """The sightings that a stream gives up to the end of this visit."""
    seen = []
    for _, sighting in events:
        seen.append(sighting)
        if sighting["id"] == visit and sighting["ended"]:
            return seen
    raise AssertionError("the stream ended first")

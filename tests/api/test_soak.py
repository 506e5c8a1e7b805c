import random
import socket
from urllib.parse import urlsplit

import pytest
from harness.daemon import LONG
from harness.drawing import face, gallery
from harness.traffic import SETTINGS, Traffic

# The gallery's ups and downs, caches that fill, and the allocator's slack.
ALLOWED_GROWTH = 6 << 20


def abandon(daemon, moments):
    """Sends part of a request, and hangs up."""
    address = urlsplit(daemon.url)
    head = f"POST /v1/collections/crops/identify HTTP/1.1\r\nAuthorization: Bearer {daemon.key}\r\n"
    whole = f"{head}Host: x\r\nContent-Length: {len(face(0))}\r\n\r\n".encode() + face(0)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(whole[: moments.choice([20, len(head) + 200, len(whole)])])


@pytest.mark.heavy
def test_memory_stays_flat_under_mixed_requests(start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop")
    crops.enrol_all(gallery(12, 3))
    traffic = Traffic(daemon.client.create("vectors", **SETTINGS), 0)
    moments = random.Random(0)

    def post(path, body, status):
        return lambda: crops.request("POST", path, body=body).expect(status)

    mix = {
        post("/identify", face(3, 4), 200): 50,
        post("/identify", face(3, 4)[:900], 422): 10,
        post("/faces", b'{"identity": "a", "image": ', 400): 10,
        lambda: crops.request("GET", "/identities").expect(200): 10,
        lambda: daemon.client.request("GET", "/nothing").expect(404): 10,
        lambda: abandon(daemon, moments): 5,
        traffic.step: 5,
    }
    sizes = []
    for _ in range(10):
        for send in moments.choices(list(mix), list(mix.values()), k=100_000 if LONG else 600):
            send()
        sizes.append(daemon.resident_bytes())
    print("Resident MB after each tenth:", *(f"{size / 1e6:.1f}" for size in sizes))
    assert sizes[-1] - sizes[2] < ALLOWED_GROWTH
    traffic.check()

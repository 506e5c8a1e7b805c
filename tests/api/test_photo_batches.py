"""A batch's photos are prepared on several cores, which must change nothing but the time."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.client import face_fields
from harness.drawing import encode
from harness.photos import albums_or_portraits, jpeg, opened, scene

COUNT = 30  # more than two cores take on at once


def upload(portrait, n):
    """All differ. A few have no face or are no image, and a few go through the sandbox."""
    if n % 7 == 3:
        return jpeg(scene((200, 200)))
    if n % 11 == 5:
        return b"no image"
    picture = scene((240, 240), (portrait, 120, 120, 90 + n))
    return encode(picture, "PNG") if n % 5 == 1 else jpeg(picture)


def outcomes(client, name, photos):
    """Each photo's error, or else the picture that was stored of it."""
    collection = client.create(name, auto_train=False)
    faces = [
        {"identity": f"p{n}", "force": True, **face_fields(photo)} for n, photo in enumerate(photos)
    ]
    results = collection.request("POST", "/faces/batch", {"faces": faces}).expect(200)["results"]
    return collection, [
        result["error"]["code"]
        if "error" in result
        else collection.request("GET", f"/faces/{result['id']}/image").body
        for result in results
    ]


@pytest.mark.threads
def test_cores_share_a_batch_and_store_what_one_core_would(start):
    alone, shared = (start("--threads", threads).client for threads in ("1", "2"))
    portrait = opened(albums_or_portraits(alone, 2, 1)[0][0])
    photos = [upload(portrait, n) for n in range(COUNT)]
    _, expected = outcomes(alone, "alone", photos)
    assert (expected[3], expected[5]) == ("no_face", "unsupported_format")
    assert len({each for each in expected if isinstance(each, bytes)}) == 23

    with ThreadPoolExecutor(2) as clients:
        batches = list(clients.map(lambda name: outcomes(shared, name, photos), ["a", "b"]))
    for collection, stored in batches:
        assert stored == expected
        for n in 0, 12, COUNT - 1:
            assert collection.identify(photos[n])["candidates"][0]["identity"] == f"p{n}"

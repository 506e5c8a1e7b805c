"""How many are named, and how many strangers, with default settings on LFW."""

import random

import pytest
from harness.daemon import LONG
from harness.photos import face_at, need_photos, people, regulars

pytestmark = pytest.mark.heavy

ENROLLED_PHOTOS = 3


def verdicts(collection, photos):
    return [face_at(collection.identify_all(photo.read_bytes())) for photo in photos]


def grow(collection, names, each):
    enrolled = set(collection.names())
    new = [(n, photo) for n in names if n not in enrolled for photo in people()[n][:each]]
    collection.enrol_all(((name, photo.read_bytes()) for name, photo in new), face="central")
    collection.settle()


def recognised(collection, names):
    """For each photo of theirs that is not enrolled: whether it is ranked first, and named."""
    probes = [photo for name in names for photo in people()[name][ENROLLED_PHOTOS:]]
    return {
        photo: (
            verdict["candidates"][0]["identity"] == photo.parent.name,
            verdict["identity"] == photo.parent.name,
        )
        for photo, verdict in zip(probes, verdicts(collection, probes), strict=True)
    }


def strangers_named(collection, strangers):
    return [
        (photo.name, verdict["identity"])
        for photo, verdict in zip(strangers, verdicts(collection, strangers), strict=True)
        if verdict["identity"] is not None
    ]


def cast():
    """A thousand to enrol, of whom the first hundred have photos to spare, and the strangers."""
    shuffle = random.Random(1).sample
    known = shuffle(regulars(), 100)
    others = [name for name in shuffle(list(people()), len(people())) if name not in known]
    return known + others[:900], [photo for name in others[900:] for photo in people()[name]]


def test_a_growing_gallery_names_its_people_and_no_strangers(start):
    # One thread costs the least processor time.
    client = start("--threads", 1).client
    need_photos(client)
    collection = client.create("door")
    enrolled, strangers = cast()
    results = {}
    for size in 1, 2, 5, 10, 100, 1000:
        grow(collection, enrolled[:size], ENROLLED_PHOTOS if size <= 100 or LONG else 1)
        if size in (1, 2, 5, 100) or LONG:
            results[size] = recognised(collection, enrolled[: min(size, 100)])
            first, named = map(sum, zip(*results[size].values(), strict=True))
            print(f"{size} people: of {len(results[size])} probes, {first} first, {named} named")
        if size not in (2, 5):
            tried = strangers if LONG else strangers[: 340 if size == 1000 else 30]
            wrong = strangers_named(collection, tried)
            print(f"{size} people: of {len(tried)} strangers, {len(wrong)} named {wrong}")
            assert len(wrong) <= 0.003 * len(tried)

    first, named = map(sum, zip(*results[100].values(), strict=True))
    assert first >= 0.99 * len(results[100])
    assert named >= 0.93 * len(results[100])
    for size in 1, 2, 5:
        assert all(named for photo, (_, named) in results[size].items() if results[100][photo][1])

"""How many are named, and how many strangers, with default settings.

These are short forms of `make photo-rates`, on people whom the shipped statistics have not seen.
"""

import pytest
from harness import hard_cases as cases
from harness.daemon import LONG
from harness.data import need
from harness.photos import face_at, need_photos

pytestmark = pytest.mark.heavy

PEOPLE = 300 if LONG else 100
STRANGERS = None if LONG else 130


@pytest.fixture
def client(start):
    # One thread costs the least processor time.
    client = start("--threads", 1).client
    need_photos(client)
    return client


def test_good_photos_name_their_people_and_keep_wrong_labels_out(client):
    enrolled, known, strangers = cases.lfw_cast(PEOPLE)
    good, probes = (cases.degraded(client, "clean", paths) for paths in (enrolled, known))
    others = cases.degraded(client, "clean", strangers[: None if LONG else 340])
    for size in 1, 2, 5:
        names = list(dict.fromkeys(photo.name for photo in good))[:size]
        own = [photo for photo in probes if photo.name in names]
        with cases.gallery_of(client, [photo for photo in good if photo.name in names]) as few:
            assert cases.known_named(few, own) >= 0.9 * len(own)
            assert cases.strangers_named(few, others[:30]) == 0

    with cases.gallery_of(client, good) as door:
        assert door.info()["faces"] >= 0.97 * len(good)
        nearest = [face_at(door.identify_all(photo.file))["candidates"][0] for photo in probes]
        first = [match["identity"] == p.name for match, p in zip(nearest, probes, strict=True)]
        assert sum(first) >= 0.99 * len(probes)
        assert cases.known_named(door, probes) >= 0.96 * len(probes)
        assert cases.strangers_named(door, others) <= 0.003 * len(others)
        for condition, floor in ("blur2", 0.85), ("mask", 0.7), ("rot90", 0.9):
            poor = cases.degraded(client, condition, known[:: 1 if LONG else 2])
            assert cases.known_named(door, poor) >= floor * len(poor), condition

        some = probes[:100]
        assert sum(cases.refused(door, photo.name, photo) for photo in some) <= 3
        assert sum(cases.refused(door, "double", photo) for photo in some) >= 90
        wrong = zip((photo.name for photo in some), others, strict=False)
        assert sum(cases.refused(door, name, photo) for name, photo in wrong) >= 97


# The photos are forced in, as those of an earlier release may be.
@pytest.mark.parametrize("condition", ["blur6", "motion15", "sunglasses"])
def test_poor_photos_name_no_poor_strangers(client, condition):
    enrolled, _, others = cases.lfw_cast(PEOPLE if LONG else 40)
    poor = cases.degraded(client, condition, enrolled)
    strangers = cases.degraded(client, condition, others[:STRANGERS])
    named = cases.strangers_named_by_few(client, poor, 2, strangers, 5, force=True)
    assert named <= 0.008 * len(strangers)
    with cases.gallery_of(client, poor, force=True) as door:
        assert door.info()["faces"] >= 0.8 * len(poor)
        assert cases.strangers_named(door, strangers) <= 0.008 * len(strangers)


@pytest.mark.parametrize("group", ["infants", "children"])
def test_a_family_names_no_other_children(client, group):
    unseen = sorted(need("data/utkface").iterdir())[3::4]
    members = [cases.utk_photo(path) for path in unseen if cases.utk_group(path) == group]
    own, strangers = members[:20], members[20:]
    assert cases.strangers_named_by_few(client, own, 2, strangers, 10) <= 0.005 * len(strangers)
    with cases.gallery_of(client, own[:5]) as family:
        mirrored = [cases.mirrored(photo) for photo in own[:5]]
        assert cases.known_named(family, mirrored) >= 4

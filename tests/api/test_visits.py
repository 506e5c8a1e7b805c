"""Frames with a `source`, whose faces are tracked as visits."""

import itertools
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from harness import drawing, photos
from harness.client import eventually, face_fields
from harness.clips import CLEAR, FAIR, POOR, RATE, Camera, Conditions, Feed, walk
from harness.daemon import LONG
from harness.data import need

MIDDLE = 160, 120
STEADY = Conditions(height=(100, 100), blur=(0, 0.5), light=(1, 1))


@pytest.fixture(scope="module")
def albums(daemon):
    """For two people, photos to enrol and then one to film."""
    return dict(zip("ab", photos.albums_or_portraits(daemon.client, 2, 3), strict=True))


@pytest.fixture
def door(create, albums):
    collection = create(input="photo", sighting_days=1)
    pairs = [(name, file) for name, album in albums.items() for file in set(album[:-1])]
    collection.enrol_all(pairs, force=True)
    return collection


def standing(photo, count, size=(320, 240), place=MIDDLE):
    camera = Camera(size)
    return [camera.frame(step) for step in walk(photo, count, 0, place, place, STEADY)]


def seen(faces, *fields):
    """The different values that the faces have, in order."""
    return list(dict.fromkeys(tuple(face.get(field) for field in fields) for face in faces))


def sightings(collection, **query):
    return collection.client.pages(f"{collection.path}/sightings", "sightings", **query)


def sighted(collection):
    return {each["id"]: each["identity"] for each in sightings(collection)}


@pytest.mark.parametrize("timed", [True, False])
def test_a_visit_lasts_until_it_has_been_absent_for_two_seconds(door, albums, timed):
    feed, camera = Feed(door, "porch", timed), Camera()
    clip, empty = camera.visit(albums["a"][-1], 4), camera.frame()
    began = time.monotonic()
    visits = seen(feed.faces([*clip[:2], empty, *clip[2:]]), "visit", "identity")
    if not timed and len(visits) > 1 and time.monotonic() - began > 2:
        pytest.skip("this machine is so slow that the frames came over two seconds apart")
    ((visit, name),) = visits
    assert name == "a" and str(uuid.UUID(visit)) == visit

    ended = [feed.send(empty)["ended"] for _ in range(2 * RATE + 2)]
    assert sum(ended, []) == [visit]
    assert not timed or ended.index([visit]) >= 2 * RATE - 1
    (again,) = feed.send(clip[0])["faces"]
    assert again["visit"] != visit
    eventually(lambda: sighted(door) == {visit: "a", again["visit"]: "a"})
    assert "visit" not in door.identify(clip[0])


def test_a_sighting_has_the_times_of_its_frames(door, albums):
    feed = Feed(door, "file")
    feed.now = start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
    for frame in standing(albums["a"][-1], 3):
        (face,) = feed.send(frame)["faces"]
        feed.wait(3)  # frames may be far apart, as long as none shows that the person has gone

    def times():
        listed = [each[end] for each in sightings(door) for end in ("first_seen", "last_seen")]
        return [int((datetime.fromisoformat(time) - start).total_seconds()) for time in listed]

    eventually(lambda: times() == [0, 6])
    feed.now = start  # as when the file is played again
    assert feed.send(frame)["ended"] == [face["visit"]]


def test_someone_who_arrives_in_a_quiet_scene_is_seen_at_once_and_may_keep_still(door, albums):
    size, feed = (1920, 1080), Feed(door, "yard")
    assert feed.faces([Camera(size, seed=seed).frame() for seed in range(3)]) == []
    (frame,) = standing(albums["b"][-1], 1, size, place=(1790, 930))
    faces = []
    for _ in range(8):
        faces += feed.send(frame)["faces"]
        feed.wait(0.4)
    assert len(faces) == 8 and len(seen(faces, "visit")) == 1
    assert seen(faces, "identity") == [("b",)]
    assert photos.middle(faces[0]) == pytest.approx(photos.middle(door.identify(frame)), abs=4)


def test_a_face_that_is_too_small_becomes_the_same_visit_as_it_comes_closer(door, albums):
    feed, faces = Feed(door, "path"), []
    for height in 27, 38, 55, 80, 110:
        conditions = Conditions(height=(height, height), blur=(0, 0), light=(1, 1), noise=1)
        (step,) = walk(albums["a"][-1], 1, 0, MIDDLE, MIDDLE, conditions)
        faces += feed.send(Camera(conditions=conditions).frame(step))["faces"]
    assert (faces[0]["reason"], faces[-1]["identity"]) == ("too_small", "a")
    assert len(seen(faces, "visit")) == 1


def test_a_visit_follows_changes_to_its_person(door, albums):
    feed, frames = Feed(door, "desk"), iter(standing(albums["a"][-1], 6))
    faces = feed.faces([next(frames)])
    for name, change in [
        ("a", {"enabled": False}),
        ("a", {"enabled": True}),
        ("a", {"name": "c"}),
    ]:
        door.person("PATCH", name, change).expect(200)
        faces += feed.faces([next(frames)])
    door.person("PATCH", "c", {"name": "b", "merge": True}).expect(200)
    faces += feed.faces(frames)
    assert [face["identity"] or face["reason"] for face in faces] == ["a", "disabled", *"acbb"]
    assert faces[1]["candidates"] == []
    ((visit,),) = seen(faces, "visit")
    eventually(lambda: sighted(door) == {visit: "b"})


def test_someone_who_is_erased_in_view_leaves_no_sighting(door, albums):
    feed, clip = Feed(door, "desk"), standing(albums["a"][-1], 4)
    (face,) = feed.faces(clip[:1])
    eventually(lambda: sighted(door) == {face["visit"]: "a"})
    door.person("DELETE", "a").expect(204)
    assert seen(feed.faces(clip[1:]), "visit", "reason") == [(face["visit"], "stranger")]
    feed.wait(60)
    (later,) = feed.faces(standing(albums["b"][-1], 1))
    eventually(lambda: later["visit"] in sighted(door))
    assert sighted(door) == {later["visit"]: "b"}


def test_groups_share_nothing_under_one_source(door, albums):
    door.person("PATCH", "b", {"groups": ["annex"]}).expect(200)
    fields = {"role": "identify", "collection": door.name, "group": "annex"}
    key = door.client.request("POST", "/v1/keys", fields).expect(201)["key"]
    annex = door.client.with_key(key).collection(door.name)
    (frame,) = standing(albums["a"][-1], 1)
    (named,), (unnamed,) = (Feed(each, "gate").faces([frame]) for each in (door, annex))
    assert named["identity"] == "a" and named["visit"] != unnamed["visit"]
    assert (unnamed["reason"], unnamed["candidates"]) == ("stranger", [])


@pytest.fixture
def crops(create):
    collection = create(auto_train=False, sighting_days=1)
    collection.enrol_all(drawing.gallery(12, 4))
    return collection


@pytest.mark.parametrize("first", [0, 50])
@pytest.mark.parametrize("second", [0, 1, 50, 51])
def test_only_its_own_person_continues_a_visit_over_a_change_of_model(crops, first, second):
    feed = Feed(crops, "kiosk")
    before = feed.send(drawing.face(first, 0))
    crops.train(method="pca")
    after = feed.send(drawing.face(second, 0))
    assert after["model"] != before["model"]
    faces = before["faces"] + after["faces"]
    names = [drawing.person_name(each) if each < 12 else None for each in (first, second)]
    assert [face["identity"] for face in faces] == names
    assert len(seen(faces, "visit")) == len({first, second})
    eventually(lambda: sighted(crops) == dict(seen(faces, "visit", "identity")))


@pytest.mark.parametrize("stays", [0, 2])
def test_after_an_erasure_and_a_new_model_only_the_next_person_is_sighted(crops, stays):
    feed, name = Feed(crops, "kiosk"), drawing.person_name
    (erased,) = feed.faces([drawing.face(0, 0)])
    crops.person("DELETE", name(0)).expect(204)
    crops.train(method="pca")
    *still, follower = feed.faces(stays * [drawing.face(0, 0)] + [drawing.face(1, 0)])
    assert [face["visit"] for face in still] == stays * [erased["visit"]]
    eventually(lambda: follower["visit"] in sighted(crops))
    assert sighted(crops) == {follower["visit"]: name(1)}


@pytest.mark.parametrize("bar", [{"enabled": False}, {"expires_at": "2020-01-01T00:00:00Z"}])
def test_the_visit_of_someone_who_may_not_be_named_is_still_theirs(crops, bar):
    name = drawing.person_name(0)
    crops.person("PATCH", name, bar).expect(200)
    (face,) = Feed(crops, "kiosk").faces([drawing.face(0, 0)])
    eventually(lambda: sighted(crops) == {face["visit"]: None})
    exported = crops.request("GET", f"/identities/{name}/export").expect(200)["sightings"]
    assert [each["id"] for each in exported] == [face["visit"]]
    crops.person("DELETE", name).expect(204)
    assert sighted(crops) == {}


def test_a_lookalike_inherits_no_name_at_a_strict_rate(client, create):
    photos.need_photos(client)
    known, lookalike = (
        (need("data/lfw") / name / f"{name}_0001.jpg").read_bytes()
        for name in ("Aretha_Franklin", "Begum_Khaleda_Zia")
    )
    strict = create(input="photo", false_match_rate=1e-6)
    strict.enrol("a", known, force=True)
    feed = Feed(strict, "door")
    first, second = (feed.faces(10 * [each], max_faces=1) for each in (known, lookalike))
    assert (seen(first, "identity"), seen(second, "identity")) == ([("a",)], [(None,)])
    assert second[-1]["visit"] != first[0]["visit"]


def at_distances(collection, distances):
    """Frames of matrices that lie this far from [10, 0]."""
    time = datetime.now(UTC).isoformat()
    return [collection.identify([10 + each, 0], source="s", time=time) for each in distances]


@pytest.mark.parametrize("beyond", [5 * [1.6], np.arange(1.02, 1.6, 0.05).tolist()])
def test_frames_beyond_the_threshold_have_no_name_and_leave_the_visit(create, beyond):
    line = create(input="matrix", size=[2, 1], threshold=1, auto_train=False)
    line.enrol("alice", [10, 0])
    near, far = at_distances(line, 10 * [0.7]), at_distances(line, beyond)
    assert (seen(near, "identity"), seen(far, "identity")) == ([("alice",)], [(None,)])
    assert far[-1]["visit"] != near[0]["visit"]


def test_a_follower_does_not_get_the_name_that_a_visit_gains_late(create):
    line = create(input="matrix", size=[2, 1], threshold=1, auto_train=False)
    at_distances(line, 10 * [0.7] + [1.6])
    line.enrol("alice", [10, 0])
    assert seen(at_distances(line, 3 * [1.6]), "identity") == [(None,)]


def test_without_a_threshold_only_equal_matrices_share_a_visit(create):
    empty = create(input="matrix", size=[2, 1], auto_train=False)
    visits = [face["visit"] for face in at_distances(empty, [1, 1, 1, 20, -30, 40])]
    assert len(set(visits[:3])) == 1 and len(set(visits)) == 4


@pytest.fixture
def vectors(create):
    collection = create(input="matrix", size=[8, 1], threshold=0.5, auto_train=False)
    collection.enrol_all((f"p{person}", np.eye(8)[person]) for person in range(4))
    return collection


@pytest.mark.threads
def test_frames_of_several_sources_may_arrive_on_many_threads(vectors):
    time = datetime.now(UTC).isoformat()

    def send(number):
        matrix = np.eye(8)[number % 5] + np.random.default_rng(number).normal(0, 0.03, 8)
        face = vectors.identify(matrix, source=f"s{number % 5}", time=time)
        return number % 5, face["identity"], face["visit"]

    with ThreadPoolExecutor(10) as threads:
        answers = sorted(set(threads.map(send, range(200))))
    assert [name for _, name, _ in answers] == ["p0", "p1", "p2", "p3", None]


def test_the_longest_idle_of_too_many_sources_is_forgotten(vectors):
    time = datetime.now(UTC).isoformat()

    def visit(source):
        return vectors.identify(np.eye(8)[0], source=source, time=time)["visit"]

    idle, busy = visit("idle"), visit("busy")
    for number in range(1024):
        visit(f"s{number}")
        assert number % 64 or visit("busy") == busy
    assert visit("idle") != idle


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"source": ""}, "source"),
        ({"source": "x" * 65}, "source"),
        ({"source": "a\nb"}, "source"),
        ({"time": "2020-01-01T00:00:00Z"}, "source"),
        ({"source": "a", "time": "yesterday"}, "time"),
        ({"source": "a", "time": "9999-01-01T00:00:00Z"}, "clock"),
    ],
)
def test_a_bad_source_or_time_is_refused(vectors, fields, word):
    reply = vectors.request("POST", "/identify", face_fields(np.eye(8)[0]) | fields)
    assert reply.status == 400 and word in reply.message


class Staff:
    """LFW's regulars, enrolled by three photos. Their fourth is filmed."""

    def __init__(self, client):
        photos.need_photos(client)
        names, albums = photos.regulars()[: 196 if LONG else 30], photos.people()
        self.door = client.create("staff", input="photo", sighting_days=1)
        pairs = [(name, path.read_bytes()) for name in names for path in albums[name][:3]]
        self.door.enrol_all(pairs, face="central", force=True)
        self.known = {name: albums[name][3].read_bytes() for name in names}
        self.strangers = [album[0] for album in albums.values() if len(album) == 1]
        self.sources = (f"camera-{number}" for number in itertools.count())

    def feed(self):
        return Feed(self.door, next(self.sources))

    def visit(self, feed, clip):
        """The largest face of each frame. A photo may show a bystander too."""
        return [face for frame in clip for face in feed.send(frame)["faces"][:1]]


@pytest.fixture(scope="module")
def staff(daemon):
    staff = Staff(daemon.client)
    yield staff
    staff.door.request("DELETE").expect(204)


def check_known_visits(staff, conditions, least):
    """Gives how many were named, and how many by the best frame alone."""
    camera, prompt, named, by_best, names = Camera(conditions=conditions), 0, 0, 0, {}
    for name, photo in staff.known.items():
        feed, clip = staff.feed(), camera.visit(photo, 3 * RATE if LONG else RATE)
        early, late = staff.visit(feed, clip[:RATE]), staff.visit(feed, clip[RATE:])
        assert {face["identity"] for face in early + late} <= {name, None}
        visits = {face["visit"] for face in early + late}
        if len(visits) == 1 and (early + late)[-1]["identity"]:
            names[visits.pop()] = name
            prompt += any(face["identity"] for face in early)
        named += any(face["identity"] for face in early + late)
        if conditions is POOR:
            stills = [face for frame in clip for face in staff.door.identify_all(frame)[:1]]
            by_best += max(stills, key=lambda face: face["quality"])["identity"] == name
    eventually(lambda: names.items() <= sighted(staff.door).items())
    print(f"Of {len(staff.known)}: {prompt} in one sighting within a second, {named} in the end")
    assert prompt >= least * len(staff.known)
    return named, by_best


@pytest.mark.heavy
def test_known_people_get_one_sighting_with_their_name_within_a_second(staff):
    check_known_visits(staff, CLEAR, 0.94 if LONG else 0.85)
    if LONG:
        check_known_visits(staff, FAIR, 0.88)


@pytest.mark.heavy
def test_pooling_names_more_people_in_poor_clips_than_the_best_frame(staff):
    pooled, by_best = check_known_visits(staff, POOR, 0.2)
    print(f"The best frame alone names {by_best}")
    assert pooled > by_best


@pytest.mark.heavy
def test_strangers_are_rarely_named_however_long_they_stay(staff):
    cameras = itertools.cycle([Camera(conditions=each) for each in (CLEAR, FAIR, POOR)])
    strangers, named = staff.strangers[: 1000 if LONG else 9], []
    for path, camera in zip(strangers, cameras, strict=False):
        faces = staff.feed().faces(camera.visit(path.read_bytes(), 100))
        named += [(path.name, *name) for name in seen(faces, "identity") if any(name)][:1]
    print(f"Of {len(strangers)} strangers, these were named: {named}")
    assert len(named) < 0.003 * len(strangers)


def pairs(staff):
    """Each known person with the next, and with a stranger, as (name, photo)."""
    known = list(staff.known.items())[: 100 if LONG else 6]
    strangers = [(None, path.read_bytes()) for path in staff.strangers[: len(known)]]
    return [*itertools.pairwise(known), *zip(known, strangers, strict=True)]


@pytest.mark.heavy
def test_no_name_passes_to_someone_who_takes_anothers_place(staff):
    cameras, joined = itertools.cycle([CLEAR, FAIR, POOR]), 0
    for ((name, first), (_, second)), conditions in zip(pairs(staff), cameras, strict=False):
        feed, camera = staff.feed(), Camera(conditions=conditions)
        steps = walk(second, 5, 0, MIDDLE, MIDDLE, conditions)
        before = staff.visit(feed, standing(first, 3))
        after = staff.visit(feed, [camera.frame(step) for step in steps])
        assert name not in [face["identity"] for face in after]
        if after and after[-1]["visit"] == before[0]["visit"]:
            joined += 1
            assert min(face["quality"] for face in before + after) < 0.5
    print(f"Of {len(pairs(staff))} followers, {joined} were too poor to get a visit of their own")


@pytest.mark.heavy
def test_no_name_passes_between_people_who_cross(staff):
    left, right, whole, count = (80, 115), (400, 125), 0, 2 * RATE
    for seed, ((name, first), (other, second)) in enumerate(pairs(staff)):
        feed, camera, visits = staff.feed(), Camera((480, 240)), {name: set(), other: set()}
        ways = walk(first, count, seed, left, right), walk(second, count, seed + 1, right, left)
        for behind, ahead in zip(*ways, strict=True):
            for face in feed.send(camera.frame(behind, ahead), max_faces=2)["faces"]:
                x = photos.middle(face)[0]
                near = {
                    who for who, (_, at) in ((name, behind), (other, ahead)) if abs(at[0] - x) < 35
                }
                assert face["identity"] in {None, *near}
                if len(near) == 1:
                    visits[near.pop()].add(face["visit"])
        whole += sum(len(own) == 1 for own in visits.values())
    print(f"{whole} of {2 * len(pairs(staff))} people who crossed had exactly one visit")
    assert whole >= 0.9 * 2 * len(pairs(staff))


@pytest.mark.heavy
def test_unrelated_stills_under_one_source_are_each_their_own_visit(staff):
    feed, named, alone = Feed(staff.door, "stills", timed=False), 0, 0
    for (name, photo), path in zip(staff.known.items(), staff.strangers, strict=False):
        known, stranger = (
            photos.face_at(feed.faces([each])) for each in (photo, path.read_bytes())
        )
        assert known["identity"] in (name, None) and stranger["identity"] != name
        named += known["identity"] == name
        alone += photos.face_at(staff.door.identify_all(photo))["identity"] == name
    print(f"{named} stills were named under a source, and {alone} without")
    assert named >= 0.98 * alone - 1

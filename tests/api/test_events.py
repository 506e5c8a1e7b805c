"""Events: when they are raised, and how they reach webhooks and MQTT brokers."""

import base64
import contextlib
import http.client
import threading
import time

import pytest
from harness.client import eventually
from harness.door import ALICE, BOB, DOOR, STRANGER, Door, picture
from harness.receivers import Mosquitto, Webhook, certificate, verify
from harness.stored import run_sql

IDENTIFIED, UNKNOWN, ENDED = "visit.identified", "visit.unknown", "visit.ended"
HOUR = 3600 * 1000


class Receiver:
    def __init__(self, daemon, url, **fields):
        self.daemon = daemon
        self.created = daemon.client.request("POST", "/v1/receivers", fields | {"url": url})
        self.path = f"/v1/receivers/{self.created.expect(201)['id']}"

    def request(self, method, fields=None, path=""):
        return self.daemon.client.request(method, self.path + path, fields)

    def test(self):
        return self.request("POST", path="/test").expect(200)

    def __getitem__(self, name):
        return self.request("GET").expect(200)[name]


def broker_receiver(daemon, broker, **fields):
    return Receiver(daemon, broker.url, username=broker.USER, password=broker.PASSWORD, **fields)


@pytest.fixture
def own(start):
    """A daemon for this test alone, since receivers are the whole server's."""
    return start()


@pytest.fixture
def door(own):
    return Door(own.client.create("door", **DOOR, sighting_days=1))


@pytest.fixture
def hook():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Webhook(*arguments, **options))


@pytest.mark.threads
def test_a_webhook_gets_each_event_once_and_signed(own, door, hook):
    webhook, picky = hook(), hook()
    receiver = Receiver(own, webhook.url.replace("//", "//me:s%40cret@"))
    Receiver(own, picky.url, events=[UNKNOWN])
    assert receiver.test() == {"delivered": True, "message": None}
    visit = door.show(ALICE)
    eventually(lambda: len(webhook.taken) == 2)  # while the visit goes on
    door.visit(ALICE, 3)
    door.visit(STRANGER)
    eventually(lambda: len(webhook.taken) == 5 and picky.taken and not receiver["waiting"])
    assert webhook.told()[1:] == [
        (IDENTIFIED, "alice"),
        (ENDED, "alice"),
        (UNKNOWN, None),
        (ENDED, None),
    ]
    assert picky.taken == [webhook.taken[3]]
    assert webhook.taken[2]["data"] == door.stored(visit) | {"collection": "door"}

    secret = receiver.created.json["secret"]
    for (headers, body), event in zip(webhook.attempts, webhook.taken, strict=True):
        assert verify(secret, headers, body) == event and headers["webhook-id"] == event["id"]
        assert headers["Authorization"] == "Basic " + base64.b64encode(b"me:s@cret").decode()
    assert len({event["id"] for event in webhook.taken}) == 5
    with pytest.raises(Exception, match="No matching signature"):
        verify(secret, *picky.attempts[0])
    shown = own.client.request("GET", "/v1/receivers").body.decode()
    shown += own.client.request("GET", "/v1/audit").body.decode() + own.log
    assert receiver["url"] == webhook.url and "cret" not in shown and secret[6:] not in shown


def test_a_strangers_alarm_waits_for_a_second_look(own, door, hook):
    webhook = hook()
    Receiver(own, webhook.url)
    started = time.monotonic()
    door.stored(door.show(STRANGER, 15))
    door.collection.enrol("carol", picture(STRANGER))
    door.visit(STRANGER, 15)
    slow = time.monotonic() - started >= 2  # then the server's clock may raise it too
    door.show(7, 25)
    expected = [(IDENTIFIED, "carol"), (ENDED, "carol"), (UNKNOWN, None)]
    eventually(lambda: webhook.told()[-3:] == expected)
    assert len(webhook.taken) <= 3 + slow and not webhook.taken[-1]["data"]["ended"]


def test_one_frame_of_a_stranger_raises_the_alarm_before_the_visit_ends(own, door, hook):
    webhook = hook()
    Receiver(own, webhook.url)
    door.show(STRANGER)
    event = eventually(lambda: webhook.taken)[0]
    assert (event["type"], event["data"]["ended"]) == (UNKNOWN, False)


def test_a_visit_that_outlasts_the_days_still_ends(own, door, hook):
    webhook = hook()
    Receiver(own, webhook.url, events=[ENDED])
    visit = door.show(ALICE)
    door.stored(visit)
    door.visits(BOB, source="back")
    door.collection.request("PATCH", "", {"sighting_days": 1e-9}).expect(200)
    eventually(lambda: not door.listed(source="back"))
    door.feed.source = "door"
    door.clear()
    eventually(lambda: (ENDED, "alice") in webhook.told() and not door.listed())


@pytest.mark.parametrize("days", [0, 1])
def test_the_visits_of_someone_suspended_are_theirs_without_their_name(own, hook, days):
    door = Door(own.client.create("door", **DOOR, sighting_days=days))
    crops, webhook = door.collection, hook(lambda _: 503)
    receiver = Receiver(own, webhook.url)
    crops.person("PATCH", "alice", {"enabled": False}).expect(200)
    visit = door.visit(ALICE, 3)
    eventually(lambda: receiver["waiting"] == 2 and webhook.attempts)
    crops.person("PATCH", "alice", {"enabled": True}).expect(200)
    crops.person("PATCH", "alice", {"name": "bob", "merge": True}).expect(200)
    exported = crops.request("GET", "/identities/bob/export").json["sightings"]
    assert [(item["id"], item["identity"]) for item in exported] == [(visit, None)] * days
    assert door.listed(identity="bob") == door.listed(known="true") == []
    assert b"alice" not in webhook.attempts[0][1]
    crops.person("DELETE", "bob").expect(204)
    assert receiver["waiting"] == 0 and door.listed() == []


def test_a_collection_without_sightings_raises_events_and_keeps_no_face(own, door, hook):
    webhook = hook()
    forgetful = Door(own.client.create("forgetful", **DOOR))
    Receiver(own, webhook.url, collection="forgetful")
    door.visits(BOB)
    forgetful.visit(ALICE)
    eventually(lambda: len(webhook.taken) == 2)
    assert webhook.told() == [(IDENTIFIED, "alice"), (ENDED, "alice")]
    assert not webhook.taken[0]["data"]["has_face"] and forgetful.listed() == []


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "file:///nothing"},
        {"url": "ftp://127.0.0.1/"},
        {"url": "127.0.0.1/hook"},
        {"url": "http://"},
        {"url": "http://127.0.0.1/" + "a" * 2000},
        {"url": "http://127.0.0.1/\r\nHeader: a"},
        {"url": "http://%ff@127.0.0.1/"},
        {"url": "http://127.0.0.1/", "topic": "a"},
        {"url": "http://127.0.0.1/", "events": ["visit"]},
        {"url": "http://127.0.0.1/", "events": "visit.ended"},
        {"url": "mqtt://127.0.0.1/topic"},
        {"url": "mqtt://127.0.0.1", "topic": "a/#"},
        {"url": "mqtt://127.0.0.1", "topic": ""},
    ],
)
def test_a_malformed_receiver_is_refused(client, fields):
    # Disabled, so that one which slipped through would call no one.
    reply = client.request("POST", "/v1/receivers", fields | {"enabled": False})
    assert reply.refusal == (400, "invalid_field")


def test_receivers_are_few(own, hook):
    fields = {"url": hook().url}
    assert own.client.request("POST", "/v1/receivers", fields | {"collection": "x"}).status == 404
    receivers = [Receiver(own, **fields) for _ in range(16)]
    assert own.client.request("POST", "/v1/receivers", fields).refusal[1] == "too_many_receivers"
    assert len(own.client.pages("/v1/receivers", "receivers", limit=5)) == 16
    other_kind = {"url": fields["url"].replace("http", "mqtt").removesuffix("/hook")}
    assert receivers[0].request("PATCH", other_kind).status == 400


@pytest.mark.threads
def test_a_receiver_that_hangs_redirects_or_refuses_harms_no_other(own, door, hook):
    released = threading.Event()
    sound, hanging, elsewhere = hook(), hook(lambda _: released.wait(60) and None), hook()
    moved = hook(lambda _: 307, [("Location", elsewhere.url)])
    fussy = hook(lambda event: 400 if event["type"] == ENDED else 200)
    receivers = [Receiver(own, webhook.url) for webhook in (hanging, moved, fussy, sound)]
    door.visits(ALICE, BOB)
    eventually(lambda: len(sound.taken) == 4 and len(fussy.taken) == 2 and hanging.attempts)
    assert "307" in eventually(lambda: receivers[1]["last_failure"])["message"]
    assert not receivers[1].test()["delivered"] and not elsewhere.attempts
    fussy.answer = lambda _: 200
    eventually(lambda: len(fussy.taken) == 4)
    own.stop()
    released.set()
    assert len(hanging.attempts) == 1


def test_a_receiver_that_is_gone_is_disabled_until_an_admin_says_otherwise(own, door, hook):
    gone, new = hook(lambda _: 410), hook()
    receiver = Receiver(own, gone.url, events=[IDENTIFIED])
    door.visits(ALICE)
    eventually(lambda: not receiver["enabled"])
    door.visits(BOB)
    receiver.request("PATCH", {"url": new.url, "enabled": True}).expect(200)
    eventually(lambda: not receiver["waiting"])
    assert new.told() == [(IDENTIFIED, "alice")] and len(gone.attempts) == 1


def test_no_event_is_lost_through_a_kill_and_an_hours_outage(own, door, hook):
    webhook = hook(lambda _: None)
    receiver = Receiver(own, webhook.url)
    visits = door.visits(ALICE, STRANGER, BOB)
    visits.append(door.show(STRANGER))  # too brief so far for its alarm
    door.stored(visits[-1])
    eventually(lambda: receiver["last_failure"])
    own.kill()
    run_sql(
        own,
        f"UPDATE outbox SET created_at = created_at - {HOUR};"
        f"UPDATE sightings SET stored_at = stored_at - {HOUR}",
    )
    tried = len(webhook.attempts)
    own.start()
    eventually(lambda: len(webhook.attempts) > tried)
    webhook.answer = lambda _: 200
    eventually(lambda: len(webhook.taken) == 8)
    assert [(event["data"]["id"], event["type"]) for event in webhook.taken] == [
        (visit, kind)
        for visit, first in zip(visits, [IDENTIFIED, UNKNOWN] * 2, strict=True)
        for kind in (first, ENDED)
    ]
    assert verify(receiver.created.json["secret"], *webhook.attempts[-1])
    assert webhook.attempts[0][0]["webhook-id"] == webhook.taken[0]["id"]


def test_no_event_is_lost_through_kills_amid_visits(own, door, hook):
    webhook = hook()
    Receiver(own, webhook.url, events=[IDENTIFIED])

    def pass_by(door):
        with contextlib.suppress(OSError, http.client.HTTPException):  # of the kill
            while True:
                door.visit(ALICE)

    for kills in range(1, 5):
        (camera := threading.Thread(target=pass_by, args=[door])).start()
        eventually(lambda least=7 * kills: len(webhook.taken) >= least)
        own.kill()
        camera.join()
        door = Door(own.start().client.collection("door"), enrols=False)
    eventually(lambda: {event["data"]["id"] for event in webhook.taken} == set(door.listed()))


def test_events_are_given_up_after_three_days(own, door, hook):
    webhook = hook(lambda _: 503)
    receiver = Receiver(own, webhook.url, events=[IDENTIFIED])
    door.visits(ALICE, source="old")
    door.visits(BOB)
    own.stop()
    run_sql(own, f"UPDATE outbox SET created_at = created_at - {73 * HOUR} WHERE source = 'old'")
    webhook.answer = lambda _: 200
    own.start()
    eventually(lambda: not receiver["waiting"])
    assert webhook.told() == [(IDENTIFIED, "bob")] and receiver["dropped"] == 1


@pytest.mark.heavy
def test_the_outbox_keeps_the_newest_hundred_thousand(own, door, hook):
    receiver = Receiver(own, hook(lambda _: 503).url, events=[IDENTIFIED])
    door.visits(ALICE)
    own.stop()
    columns = "receiver_id, type, created_at, collection_id, visit, person_id, reason, source, "
    columns += "first_seen, last_seen, has_face, ended, known"
    run_sql(
        own,
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers "
        f"WHERE n < 100300) INSERT INTO outbox (id, {columns}) "
        f"SELECT id + n, {columns} FROM outbox, numbers",
    )
    own.start()
    eventually(lambda: receiver["dropped"] == 301)
    assert receiver["waiting"] == 100000


@pytest.mark.parametrize("days", [0, 1])
def test_waiting_events_follow_erasures_and_merges(own, hook, days):
    door, doomed = (Door(own.client.create(name, **DOOR, sighting_days=days)) for name in "ab")
    webhook = hook(lambda _: 503)
    receiver = Receiver(own, webhook.url)
    door.show(STRANGER, 25)
    eventually(lambda: receiver["waiting"] == 1)
    door.collection.enrol("carol", picture(STRANGER))
    for person in STRANGER, BOB:
        door.visit(person, 15)
    door.show(ALICE)
    doomed.visit(ALICE)
    eventually(lambda: receiver["waiting"] == 8)
    door.collection.person("DELETE", "carol").expect(204)
    door.collection.person("PATCH", "alice", {"name": "bob", "merge": True}).expect(200)
    doomed.collection.request("DELETE").expect(204)
    assert receiver["waiting"] == 3
    own.stop()  # which ends the visit that began under the old name
    webhook.answer = lambda _: 200
    own.start()
    eventually(lambda: not receiver["waiting"])
    assert webhook.told()[-4:] == [(IDENTIFIED, "bob"), (ENDED, "bob")] * 2


@pytest.mark.threads
def test_home_assistant_discovers_each_camera_with_its_last_visitor(own, door, tmp_path):
    name, source = '{{ "a" }}/#', "front +/#é"
    topic = "faced/door/front%20%2B%2F%23%C3%A9"
    door.collection.person("PATCH", "alice", {"name": name}).expect(200)

    def visitors():
        retained = broker.retained()
        sensors = [value for key, value in retained.items() if key.startswith("homeassistant/")]
        return {
            sensor["device"]["name"]: retained.get(sensor["state_topic"], {}).get("visitor")
            for sensor in sensors
        }

    broker = Mosquitto(tmp_path)
    with broker, broker.subscription() as messages:
        receiver = broker_receiver(own, broker)
        assert receiver.test()["delivered"]
        visit = door.visit(ALICE, source=source)
        door.visits(BOB, STRANGER)
        eventually(lambda: sum(key.endswith("/event") for key, _ in messages) == 6)
        events = [value for key, value in messages if key == f"{topic}/event"]
        assert [(event["type"], event["data"]["id"]) for event in events] == [
            (IDENTIFIED, visit),
            (ENDED, visit),
        ]
        assert "faced/test" in dict(messages)
        assert visitors() == {source: name, "door": "Stranger"}
        for key, sensor in broker.retained().items():
            if key.startswith("homeassistant/"):
                assert key == f"homeassistant/sensor/{sensor['unique_id']}/config"
                assert sensor["unique_id"].isidentifier() and '"a"' not in sensor["value_template"]

    door.visits(BOB)
    eventually(lambda: receiver["last_failure"])
    with broker:
        eventually(lambda: visitors() == {source: name, "door": "bob"} and not receiver["waiting"])
        door.collection.person("PATCH", "bob", {"name": "robert"}).expect(200)
        door.collection.person("DELETE", name).expect(204)
        eventually(lambda: visitors() == {source: "Nobody", "door": "robert"})
        assert "{{ \\" not in str(broker.retained()) and visit not in str(broker.retained())
        other = Door(own.client.create("other", **DOOR))
        other.visit(ALICE, source="gate")
        door.collection.request("DELETE").expect(204)
        eventually(lambda: visitors() == {"gate": "alice"} and len(broker.retained()) == 2)
        eventually(lambda: not receiver["waiting"])
        receiver.request("DELETE").expect(204)
        assert broker.retained() == {}
    assert broker.PASSWORD not in own.log


def last_visitors(broker):
    """By source."""
    retained = broker.retained().items()
    return {topic.split("/")[2]: value for topic, value in retained if topic.startswith("faced/")}


def test_a_broker_that_is_left_forgets_and_a_disabled_one_learns_no_name(own, door, tmp_path):
    (tmp_path / "new").mkdir()
    with Mosquitto(tmp_path) as old, Mosquitto(tmp_path / "new") as new:
        receiver = broker_receiver(own, old)
        door.visits(ALICE)
        door.visits(BOB, source="back")
        eventually(lambda: not receiver["waiting"])
        assert len(last_visitors(old)) == 2
        receiver.request("PATCH", {"url": new.url, "enabled": False}).expect(200)
        assert old.retained() == {}
        door.collection.person("DELETE", "bob").expect(204)
        assert eventually(lambda: last_visitors(new).get("back"))["visitor"] == "Nobody"
        assert "alice" not in str(new.retained())
        receiver.request("PATCH", {"enabled": True}).expect(200)
        eventually(lambda: "alice" in str(new.retained()))


def test_a_last_visitor_has_no_time_beyond_their_sighting(own, door, tmp_path):
    with Mosquitto(tmp_path) as broker:
        receiver = broker_receiver(own, broker)
        (visit,) = door.visits(ALICE)
        (deleted,) = door.visits(BOB, source="back")
        door.collection.request("DELETE", f"/sightings/{deleted}").expect(204)
        eventually(lambda: last_visitors(broker).get("back", {}).get("visitor") == "Nobody")
        shown = last_visitors(broker)["door"]
        assert (shown["sighting"], shown["first_seen"]) == (visit, door.stored(visit)["first_seen"])
        eventually(lambda: not receiver["waiting"])
    door.collection.request("PATCH", "", {"sighting_days": 0}).expect(200)
    with broker:  # which is told again what the database holds
        shown = eventually(lambda: last_visitors(broker).get("door"))
        assert (shown["visitor"], shown["sighting"], shown["first_seen"]) == ("alice", None, None)


def test_the_oldest_sensor_gives_way_to_a_new_camera(own, door, tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker_receiver(own, broker, events=[UNKNOWN], discovery_topic="")
        for source in range(256):
            door.show(ALICE, source=f"s{source}")
        door.visits(BOB, source="s0")
        door.show(ALICE, source="s256")
        expected = {f"s{source}" for source in range(257)} - {"s1"}
        eventually(lambda: last_visitors(broker).keys() == expected)


def test_tls_is_verified_and_a_wrong_password_is_named(start, hook, tmp_path):
    files = certificate(tmp_path)
    wary, trusting = start(), start(env={"SSL_CERT_FILE": str(files[0])})
    webhook = hook(tls=files)
    with Mosquitto(tmp_path, files) as broker:
        for daemon, trusts in (wary, False), (trusting, True):
            assert Receiver(daemon, webhook.url).test()["delivered"] == trusts
            receiver = broker_receiver(daemon, broker)
            outcome = receiver.test()
            assert outcome["delivered"] == trusts, outcome
        receiver.request("PATCH", {"password": "wrong"}).expect(200)
        assert "not authorised" in receiver.test()["message"]
    assert "timed out" not in receiver.test()["message"]

"""Sightings and events on two replicas."""

from harness.client import eventually
from harness.door import ALICE, BOB, DOOR, STRANGER, Door, picture, stream, until_ended
from harness.receivers import Webhook


def doors(replicas):
    first = Door(replicas[0].client.create("door", **DOOR, sighting_days=1))
    return first, Door(replicas[1].client.collection("door"), enrols=False)


def test_one_replica_streams_and_erases_what_another_sees(replica):
    here, there = doors([replica(), replica()])
    with stream(here.collection) as events:
        visit = there.visit(BOB)
        assert until_ended(events, visit)[-1] == here.stored(visit, identity="bob")
    here.stored(there.show(STRANGER, source="back"))
    here.collection.enrol("carol", picture(STRANGER))
    there.show(STRANGER)
    here.collection.person("DELETE", "carol").expect(204)
    for there.feed.source in "back", "door":
        there.clear()
    assert [visit, *there.visits(ALICE)] == here.listed()


def test_one_replica_delivers_and_another_takes_over(replica, postgres, url):
    def delivering():
        locks = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'"
        here = "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        return postgres.sql(
            url, f"{locks} AND classid = 4294967295 AND objsubid = 1 {here}"
        ).strip()

    def passes(door, person):
        """Each of its events is taken once, and no other."""
        before, visit = len(webhook.taken), door.visit(person)
        eventually(lambda: len(webhook.taken) >= before + 2 and not waiting(door))
        assert [event["data"]["id"] for event in webhook.taken[before:]] == [visit] * 2

    def waiting(door):
        return door.collection.client.pages("/v1/receivers", "receivers")[0]["waiting"]

    with Webhook() as webhook:
        first = replica()
        first.client.request("POST", "/v1/receivers", {"url": webhook.url}).expect(201)
        eventually(delivering)
        here, there = doors([first, replica()])
        for door in here, there, here, there:
            passes(door, ALICE)
        first.kill()
        passes(there, BOB)

        holder = delivering()
        postgres.sql(url, f"SELECT pg_terminate_backend({holder})")
        eventually(lambda: delivering() not in ("", holder))
        passes(there, STRANGER)

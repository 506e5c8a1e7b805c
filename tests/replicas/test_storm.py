"""Three replicas under mixed load, while they are killed and PostgreSQL is restarted."""

import http.client
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.client import Client, eventually
from harness.daemon import LONG
from harness.postgres import Postgres
from harness.traffic import SETTINGS, Traffic

ROUNDS, CROWD, PAUSE = (12, 10_000, 1) if LONG else (1, 3000, 0.2)
SIZE = 32


class InDoubt(Exception):
    """A write got no acknowledgement."""


class Balancer(Client):
    """Sends each request to any of the clients in `live`, and repeats a read until one answers."""

    def __init__(self, live):
        self.live = live

    def request(self, method, path, *arguments, **options):
        def attempt():
            try:
                reply = random.choice(list(self.live)).request(method, path, *arguments, **options)
                if reply.status != 503:
                    return reply
            except (OSError, http.client.HTTPException):
                pass
            if method != "GET" and not path.endswith("/identify"):
                raise InDoubt
            return None

        return eventually(attempt)


def insist(write):
    def attempt():
        try:
            return [write()]
        except InDoubt:
            return None

    return eventually(attempt)[0]


def write_at_random(collection, seed, done):
    """Each step is checked on whichever replica comes next."""
    traffic, tally = Traffic(collection, seed, f"w{seed}-"), Counter()
    while not done.is_set():
        try:
            traffic.step()
            traffic.check()
            tally["acknowledged"] += 1
        except InDoubt:
            # Writes commit in order, so after this one the doubtful one is decided.
            insist(lambda: collection.request("PATCH", "", {"auto_train": False}).expect(200))
            people = collection.client.pages(f"{collection.path}/identities", "identities")
            traffic.resolve({person["name"]: person["faces"] for person in people})
            tally["in doubt"] += 1
    traffic.check()
    return tally


def come_and_go(crowd, done):
    """Visitors of the collection that is being retrained."""
    looks = np.random.default_rng(1)
    for number in itertools.count():
        name, vector = f"visitor-{number}", looks.normal(size=SIZE)
        insist(lambda name=name, vector=vector: crowd.enrol(name, vector))
        assert crowd.nearest(vector)["identity"] == name
        insist(lambda name=name: crowd.person("DELETE", name).expect(204, 404))
        assert all(crowd.nearest(vector)["identity"] != name for _ in range(3))
        if done.is_set():
            return Counter(deleted=number + 1)


def kill_and_restart(daemon, live):
    live.remove(daemon.client)
    daemon.kill()
    time.sleep(PAUSE)
    live.append(daemon.start().client)


def start_training(daemon):
    """True once it writes the new features. False if it was over before that was seen."""
    crowd = daemon.client.collection("crowd")
    crowd.request("POST", "/train", {"method": "pca", "dims": SIZE}).expect(202)
    while (training := crowd.model()["training"])["state"] in ("queued", "running"):
        if 0.6 < training["progress"] < 0.9:
            return True
    return False


def disturb(daemons, live, postgres, url):
    def kill_amid_training(victim):
        eventually(lambda: start_training(victim))
        kill_and_restart(victim, live)
        return (
            postgres.sql(url, "SELECT pending_model_id FROM collections WHERE name = 'crowd'")
            != "0"
        )

    for number in range(ROUNDS):
        first, second, third = (daemons[(number + i) % 3] for i in range(3))
        eventually(lambda first=first: kill_amid_training(first))
        second.client.collection("crowd").train(method="pca", dims=SIZE)
        kill_and_restart(second, live)
        eventually(lambda third=third: start_training(third))
        postgres.stop(crash=number % 2 == 0)
        assert all(client.request("GET", "/readyz").status == 503 for client in live)
        time.sleep(PAUSE)
        postgres.start()
        eventually(lambda: all(client.request("GET", "/readyz").status == 200 for client in live))
        time.sleep(PAUSE)


@pytest.mark.threads
def test_no_acknowledged_write_is_lost_and_no_deleted_person_is_named(replica):
    with Postgres(fsync="on" if LONG else "off") as postgres:
        url = postgres.database("storm")
        daemons = [replica(database=url) for _ in range(3)]
        balancer = Balancer(live := [daemon.client for daemon in daemons])
        vectors = balancer.create("vectors", **SETTINGS, auto_train=False)
        crowd = balancer.create("crowd", input="matrix", size=SIZE, auto_train=False)
        residents = np.random.default_rng(0).normal(size=(CROWD, SIZE))
        crowd.enrol_all((f"p{number}", vector) for number, vector in enumerate(residents))

        done = threading.Event()
        with ThreadPoolExecutor(4) as pool:
            load = [pool.submit(write_at_random, vectors, seed, done) for seed in range(3)]
            load.append(pool.submit(come_and_go, crowd, done))
            try:
                disturb(daemons, live, postgres, url)
            finally:
                done.set()
        tally = sum((worker.result() for worker in load), Counter())
        print(f"{ROUNDS} rounds: {dict(tally)}")
        assert tally["acknowledged"] and (tally["in doubt"] or not LONG)

        live[0].collection("crowd").train(method="pca", dims=SIZE)
        answers = [client.collection("crowd").identify(residents[-1], top_k=9) for client in live]
        assert answers[0] == answers[1] == answers[2]
        assert [client.collection("crowd").info()["faces"] for client in live] == [CROWD] * 3
        for daemon in daemons:
            daemon.stop()

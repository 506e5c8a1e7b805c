"""Runs of several collections share the job runner, and no run undoes another."""

import json
import socket

import numpy as np
import pytest
from harness.client import eventually
from harness.drawing import gallery
from harness.stored import run_sql
from harness.wire import Wire

# Takes many minutes on these crops.
ENDLESS = {"method": "2dlda-iterative", "iterations": 1000, "dims": [8, 8]}


def large(client, name):
    """A collection as its confined admin key sees it."""
    client.create(name, input="crop", descriptor="pixels", size=[512, 512], auto_train=False)
    key = client.request("POST", "/v1/keys", {"role": "admin", "collection": name}).expect(201)
    collection = client.with_key(key["key"]).collection(name)
    collection.enrol_all(gallery(3, 2))
    return collection


def state(collection):
    return collection.model()["training"]["state"]


def occupy(collection):
    collection.request("POST", "/train", ENDLESS).expect(202)
    eventually(lambda: state(collection) == "running")
    return collection


def vectors(client, name, people):
    collection = client.create(name, input="matrix", size=[6, 4], auto_train=False)
    matrices = np.random.default_rng(1).normal(size=(2 * people, 6, 4))
    collection.enrol_all((f"p{number // 2}", matrix) for number, matrix in enumerate(matrices))
    collection.train(method="glram", dims=[3, 2])
    return collection


@pytest.mark.threads
def test_endless_runs_hold_up_neither_erasure_nor_training_elsewhere(start):
    client = start("--erasure-seconds", 1).client
    few, many = vectors(client, "few", 4), vectors(client, "many", 200)
    hogs = [occupy(large(client, name)) for name in ("first", "second")]
    replies = [hogs[0].request("POST", "/train", ENDLESS) for _ in range(32)]
    assert [reply.status for reply in replies] == [202] * 31 + [503]

    few.person("DELETE", "p0").expect(204)
    assert few.model()["trained_identities"] == 3
    many.person("DELETE", "p0").expect(204)
    eventually(lambda: many.model()["trained_identities"] == 199)
    assert few.train(method="pca", dims=2)["method"] == "pca"
    crops = client.create("crops", input="crop")
    crops.enrol_all(gallery(3, 2))
    assert crops.settle()["trained_faces"] == 6
    eventually(lambda: [state(hog) for hog in hogs] == ["running"] * 2)


@pytest.mark.threads
def test_an_erasure_goes_before_a_run_of_its_own_collection(start):
    collection = large(start().client, "large")
    collection.train(method="2dpca", dims=2)
    occupy(collection).person("DELETE", "person-00").expect(204)
    model = collection.model()
    assert (model["method"], model["trained_identities"]) == ("2dpca", 2)
    eventually(lambda: state(collection) == "running")


@pytest.mark.threads
def test_an_endless_preview_gives_way_to_an_erasure_and_ends_with_its_client(start):
    daemon = start()
    collection = large(daemon.client, "large")
    collection.train(method="2dpca", dims=2)
    wire = Wire(daemon)
    wire.post("/v1/collections/large/preview", json.dumps(ENDLESS).encode())
    assert not wire.readable(0.5)
    collection.person("DELETE", "person-00").expect(204)
    assert collection.model()["trained_identities"] == 2
    # A collection's jobs run one at a time, so this one waits for the preview.
    collection.request("POST", "/train", {"method": "2dpca", "dims": 3}).expect(202)
    assert not wire.readable(0.5) and state(collection) == "queued"
    wire.socket.shutdown(socket.SHUT_WR)
    assert wire.reply().refusal == (503, "client_left")
    assert collection.settle()["dims"] == 3


def test_a_method_that_is_too_slow_for_an_erasure_gives_way_to_the_defaults(start):
    daemon = start("--erasure-seconds", 1)
    large(daemon.client, "large").train(**ENDLESS | {"iterations": 1})
    daemon.stop()
    run_sql(daemon, "UPDATE models SET iterations = 1000")
    collection = daemon.start().client.collection("large")
    collection.person("DELETE", "person-00").expect(204)
    model = collection.model()
    assert (model["method"], model["erasure_pending"]) == (None, False)


def test_a_waiting_run_starts_from_what_the_one_before_it_leaves(start):
    client = start().client
    crops = client.create("crops", input="crop", auto_train=False)
    crops.enrol_all(gallery(4, 3))
    for name in "first", "second":
        occupy(large(client, name))
    crops.request("POST", "/train", {"descriptor": "pixels"}).expect(202)
    crops.request("POST", "/train", {"method": "2dpca", "dims": 3}).expect(202)
    changed = crops.request("PATCH", "", {"normalize": "mean", "threshold": 7}).expect(200)
    assert [changed[name] for name in ("descriptor", "normalize", "threshold")] == [
        "pixels",
        "mean",
        7,
    ]
    assert crops.model()["method"] == "2dpca"


@pytest.mark.sqlite
def test_an_idle_daemon_moves_its_log_into_a_database_that_was_taken_away(start):
    daemon = start()
    daemon.client.create("vectors", input="matrix", size=2, auto_train=False)
    daemon.client.collection("vectors").enrol("written-last", [1, 2])
    moved = (daemon.data / "faced.db").rename(daemon.data / "moved.db")
    eventually(lambda: b"written-last" in moved.read_bytes())

"""Runs the load balancer of docker/compose.replicas.yaml with its own configuration."""

import socket
import subprocess
from contextlib import contextmanager

from harness.client import Client, eventually
from harness.daemon import ROOT
from harness.traffic import SETTINGS, SIZE

ALICE = [1] * SIZE


@contextmanager
def balancing(daemons):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        env = {f"REPLICA_{i + 1}": d.url.removeprefix("http://") for i, d in enumerate(daemons)}
        env["BALANCER_LISTEN"] = f"fd@{listener.fileno()}"
        command = ["/usr/sbin/haproxy", "-db", "-f", ROOT / "docker/haproxy.cfg"]
        balancer = subprocess.Popen(command, env=env, pass_fds=[listener.fileno()])
        port = listener.getsockname()[1]
    with balancer:
        try:
            yield Client(f"http://127.0.0.1:{port}", daemons[0].key)
        finally:
            balancer.kill()


def has_served(daemon, route):
    return f'/{route}"' in daemon.log


def test_the_balancer_uses_both_replicas_and_survives_one(replica):
    first, second = replica(), replica()
    with balancing([first, second]) as client:
        collection = client.create("c", **SETTINGS)
        collection.enrol("alice", ALICE)
        for _ in range(4):
            collection.model()
        eventually(
            lambda: (
                collection.identify(ALICE)
                and has_served(first, "identify")
                and has_served(second, "identify")
            )
        )
        assert has_served(first, "model") and not has_served(second, "model")
        first.kill()
        assert all(collection.nearest(ALICE)["identity"] == "alice" for _ in range(20))
        eventually(lambda: collection.request("GET", "/model").status == 200)


def test_the_balancer_leaves_out_a_replica_that_is_cut_off(replica, link):
    with balancing([replica(), replica(linked=True)]) as client:
        collection = client.create("c", **SETTINGS)
        link.close()
        eventually(lambda: all(collection.request("GET").status == 200 for _ in range(20)))

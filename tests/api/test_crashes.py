import http.client
import random
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.daemon import LONG
from harness.emulation import SLOWDOWN
from harness.traffic import SETTINGS, Traffic, snapshot


def write_until_cut_off(traffic):
    with pytest.raises((OSError, http.client.HTTPException)):
        for _ in range(100_000):
            traffic.step()


def check_integrity(data, scratch):
    """On a copy, so that it is the daemon that recovers the original."""
    shutil.copytree(data, scratch)
    database = sqlite3.connect(scratch / "faced.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    orphans = "SELECT count(*) FROM features WHERE face_id NOT IN (SELECT id FROM faces)"
    assert database.execute(orphans).fetchall() == [(0,)]
    orphans = (
        "SELECT id FROM sightings WHERE person_id NOT IN (SELECT id FROM people UNION SELECT 0)"
    )
    assert database.execute(orphans).fetchall() == []
    database.close()
    shutil.rmtree(scratch)


@pytest.mark.sqlite
def test_a_kill_loses_no_acknowledged_write_and_brings_no_one_back(start, tmp_path):
    daemon = start()
    daemon.client.create("vectors", **SETTINGS)
    writers = [Traffic(None, seed, f"w{seed}-") for seed in range(3)]
    moments = random.Random(0)
    for _ in range(500 if LONG else 15):
        with ThreadPoolExecutor(len(writers)) as pool:
            for writer in writers:
                writer.collection = daemon.client.collection("vectors")
            running = [pool.submit(write_until_cut_off, writer) for writer in writers]
            time.sleep(moments.uniform(0, 0.12 * SLOWDOWN))
            daemon.kill()
        for future in running:
            future.result()
        check_integrity(daemon.data, tmp_path / "copy")

        collection = daemon.start().client.collection("vectors")
        counts = snapshot(collection)
        for writer in writers:
            writer.collection = collection
            writer.resolve(counts)
    assert sum(counts.values()) > 0 and collection.sightings()

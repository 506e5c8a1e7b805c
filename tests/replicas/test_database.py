"""Starting on a database, and what the database is asked to do."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.daemon import Daemon, StartFailed
from harness.postgres import Postgres
from harness.traffic import SETTINGS, SIZE


def test_replicas_that_start_together_migrate_once(replica, postgres, url):
    daemons = [replica(started_now=False) for _ in range(5)]
    with ThreadPoolExecutor(len(daemons)) as pool:
        list(pool.map(Daemon.start, daemons))
    assert postgres.sql(url, "SELECT count(*) FROM state") == "1"
    daemons[0].client.create("c", **SETTINGS)
    assert all(daemon.client.collection("c").info() for daemon in daemons)


def test_a_database_of_another_program_or_a_newer_faced_is_refused(replica, postgres, url):
    postgres.sql(url, "CREATE TABLE orders ()")
    with pytest.raises(StartFailed, match="another program's tables"):
        replica()
    postgres.sql(url, "DROP TABLE orders")
    replica().stop()
    postgres.sql(url, "UPDATE faced_schema SET version = 99")
    with pytest.raises(StartFailed, match="newer faced"):
        replica()


@pytest.mark.parametrize(
    "password", ["hush-hush", "hush%zzhush", "hush@hush", "hush/hush", "hush?hush", "hush hush"]
)
def test_no_password_reaches_the_log(replica, tmp_path, password):
    nowhere = f"postgres://faced:{password}@/faced?host={tmp_path}"
    for database in nowhere, nowhere.replace("postgres", "mysql", 1):
        with pytest.raises(StartFailed, match="Cannot connect|must be a URL") as failure:
            replica(database=database)
        assert "hush" not in str(failure.value).replace(str(tmp_path), "")


def test_a_password_may_come_in_the_url_or_the_environment(replica, postgres, url):
    postgres.sql(
        url, "CREATE ROLE guarded LOGIN PASSWORD 'hush@/'", "GRANT ALL ON SCHEMA public TO guarded"
    )
    rules = postgres.folder / "data/pg_hba.conf"
    rules.write_text("local all guarded scram-sha-256\n" + rules.read_text())
    postgres.sql(url, "SELECT pg_reload_conf(), pg_sleep(0.1)")
    with pytest.raises(StartFailed, match="password authentication failed") as failure:
        replica(database=url.replace("faced@", "guarded:hush@"))
    assert "hush" not in str(failure.value)
    replica(database=url.replace("faced@", "guarded:hush%40%2F@")).client.create("c", **SETTINGS)
    daemon = replica(database=url.replace("faced@", "guarded@"), started_now=False)
    daemon.env["PGPASSWORD"] = "hush@/"
    daemon.start().client.collection("c").enrol("alice", [1] * SIZE)


def test_backups_are_left_to_postgres(replica):
    assert replica().client.request("GET", "/v1/backup").refusal == (409, "backup_unsupported")


def test_the_statistics_keep_no_names(replica, postgres, url):
    collection = replica().client.create("c", **SETTINGS, auto_train=False)
    collection.enrol_all((f"person-{number}", [number] * SIZE) for number in range(50))
    kept = postgres.sql(url, "ANALYZE", "SELECT attname FROM pg_stats WHERE schemaname = 'public'")
    assert kept == "person_id"


def chores(collection, first):
    names = [f"p{first + number}" for number in range(3)]
    face = collection.enrol(names[0], [first] * SIZE)
    collection.faces(identity=names[0])
    for path in "/identities", "/faces":
        collection.request("GET", path, limit=5).expect(200)
    collection.client.request("GET", "/v1/audit", limit=5).expect(200)
    collection.request("DELETE", f"/faces/{face}").expect(204)
    collection.person("PATCH", names[0], {"name": names[1], "merge": True}).expect(200)
    collection.person("DELETE", names[2]).expect(204)


def most_rows(server, work):
    """The most rows that a step of any statement's plan handles during the work, and that plan."""

    def explain(milliseconds):
        setting = f"ALTER SYSTEM SET auto_explain.log_min_duration = {milliseconds}"
        server.sql(server.url("postgres"), setting, "SELECT pg_reload_conf(), pg_sleep(0.1)")

    def rows(plan):
        given = [float(n) * int(loops) for n, loops in re.findall(r"=([\d.]+) loops=(\d+)", plan)]
        return max(given + [int(n) for n in re.findall(r"Rows Removed by .*: (\d+)", plan)])

    explain(0)
    start = len(server.log)
    work()
    plans = server.log[start:].split("Query Text:")[1:]
    explain(-1)
    return max((rows(plan), plan) for plan in plans if "loops=" in plan)


def test_no_statement_scans_a_table_that_was_small_when_it_was_planned(replica):
    settings = {"shared_preload_libraries": "auto_explain", "auto_explain.log_analyze": "on"}
    with Postgres(autovacuum="off", **settings) as server:
        daemon = replica(database=(url := server.database("c")))
        small, large = (daemon.client.create(n, **SETTINGS, auto_train=False) for n in "ab")
        vectors = np.random.default_rng(0).normal(size=(5000, SIZE))
        faces = [(f"p{n}" if n % 10 < 9 else "regular", vector) for n, vector in enumerate(vectors)]
        small.enrol_all(faces[:51])  # just enough for autovacuum to analyse
        server.sql(url, "VACUUM ANALYZE")
        large.enrol_all(faces[:-50])
        rows, plan = most_rows(server, lambda: large.enrol_all(faces[-50:]))
        assert rows <= 100, plan
        server.sql(url, "ANALYZE")
        rows, plan = most_rows(server, lambda: (chores(small, 0), chores(large, 2500)))
        assert rows <= 100, plan
        daemon.stop()

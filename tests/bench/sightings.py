"""Lists, expires and erases sightings among a thousand and among millions.

Arguments: the numbers of rows. FACED_TEST_DATABASE=postgres measures PostgreSQL. The rows are made
by SQL, each with a face of 64 bytes, for 100 people and 8 cameras. Times are on the client's clock.
"""

import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from harness.daemon import Daemon
from harness.many_sightings import FIRST_ID, FIRST_SEEN, add_sightings
from harness.stored import run_sql

DAY = 86400 * 1000
# The oldest rows expire in this many rounds of this many, and then a tenth of all at once.
ROUNDS, ROUND_ROWS = 3, 300


def seconds(action, *arguments, **options):
    started = time.perf_counter()
    reply = action(*arguments, **options)
    assert reply.status < 300, reply.body
    return time.perf_counter() - started, reply


def processor_seconds(daemon):
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def filters(rows):
    middle = datetime.fromtimestamp(FIRST_SEEN / 1000 + rows // 2, UTC).isoformat()
    return {
        "all": {},
        "person": {"identity": "p7"},
        "source": {"source": "camera-3"},
        "known": {"known": "true"},
        "unknown": {"known": "false"},
        "time": {"until": middle},
        "source, unknown and time": {"source": "camera-3", "known": "false", "until": middle},
        "person and source": {"identity": "p7", "source": "camera-3"},
        "a source without rows": {"source": "none"},
    }


def best_of(count, *request, **query):
    return min((seconds(*request, **query) for _ in range(count)), key=lambda timed: timed[0])


def measure(rows, daemon):
    settings = {"input": "matrix", "size": 16, "metric": "euclidean", "sighting_days": 100}
    vectors = daemon.start().client.create("v", **settings, auto_train=False, threshold=0.5)
    vectors.enrol_all((f"p{n}", [n + 9] * 16) for n in range(min(100, rows // 100)))
    daemon.stop()
    add_sightings(daemon, rows)
    aged = [(ROUND_ROWS * (n + 1), ROUND_ROWS) for n in range(ROUNDS)]
    if rows // 10 > aged[-1][0]:
        aged.append((rows // 10, rows // 10 - aged[-1][0]))
    for end, _ in aged:
        older = f"UPDATE sightings SET stored_at = stored_at - {DAY} WHERE id < {FIRST_ID + end}"
        run_sql(daemon, older)
    vectors = daemon.start().client.collection("v")

    for name, query in filters(rows).items():
        time_taken, reply = best_of(50, vectors.request, "GET", "/sightings", limit=20, **query)
        yield f"list {len(reply.json['sightings'])}: {name}", f"{time_taken * 1e6:.0f} us"
    yield "list the sources", f"{best_of(20, vectors.request, 'GET', '/sources')[0] * 1e6:.0f} us"
    time_taken, reply = best_of(
        3, vectors.request, "GET", "/sightings", format="csv", identity="p7"
    )
    lines = reply.body.count(b"\n") - 1
    yield f"CSV of {lines}", f"{time_taken / lines * 1e6:.1f} us a row"
    for step, (_, count) in enumerate(aged):
        days = {"sighting_days": len(aged) - step - 0.5}
        before = processor_seconds(daemon)
        clock = seconds(vectors.request, "PATCH", "", days)[0] / count * 1e6
        own = (processor_seconds(daemon) - before) / count * 1e6
        yield f"expire {count}", f"{clock:.1f} us a row, {own:.1f} of the daemon's processor time"
    oldest = datetime.fromtimestamp(FIRST_SEEN / 1000 + aged[-1][0] + 1, UTC).isoformat()
    assert len(vectors.sightings(until=oldest)) == 1
    yield "erase a person", f"{seconds(vectors.person, 'DELETE', 'p7')[0]:.2f} s"


def main(*sizes):
    for rows in map(int, sizes or (1000, 10_000_000)):
        print(f"Among {rows:,} sightings")
        with tempfile.TemporaryDirectory() as folder:
            daemon = Daemon(folder)
            try:
                for name, figure in measure(rows, daemon):
                    print(f"  {name:40} {figure}", flush=True)
            finally:
                daemon.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])

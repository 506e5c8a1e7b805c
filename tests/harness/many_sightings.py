"""Sightings made by SQL, in the only collection of a stopped daemon."""

import time

from harness.daemon import ON_POSTGRES
from harness.stored import run_sql

FIRST_ID, FIRST_SEEN = 10**9, 1_700_000_000_000


def add_sightings(daemon, count, face_bytes=64):
    """One a second, at 8 cameras; two in three are of the collection's people, in turn."""
    uuid = (
        "decode(lpad(to_hex(n), 32, '0'), 'hex')"
        if ON_POSTGRES
        else "CAST(printf('%016x', n) AS BLOB)"
    )
    blob = "decode(repeat('00', {}), 'hex')" if ON_POSTGRES else "zeroblob({})"
    person = "(SELECT id FROM numbered WHERE place = n / 3 % (SELECT count(*) FROM people))"
    run_sql(
        daemon,
        f"""
        {"" if ON_POSTGRES else "PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000;"}
        CREATE TEMPORARY TABLE numbered (place BIGINT PRIMARY KEY, id BIGINT);
        INSERT INTO numbered SELECT row_number() OVER (ORDER BY id) - 1, id FROM people;
        WITH RECURSIVE numbers (n) AS (
            SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count - 1})
        INSERT INTO sightings (id, uuid, collection_id, revision, stored_at, person_id, known,
                               reason, source, first_seen, last_seen, has_face, ended, raised)
        SELECT {FIRST_ID} + n, {uuid}, (SELECT id FROM collections), {FIRST_ID} + n,
               {int(time.time() * 1000)}, CASE n % 3 WHEN 0 THEN 0 ELSE {person} END,
               CASE n % 3 WHEN 0 THEN 0 ELSE 1 END, CASE n % 3 WHEN 0 THEN 'stranger' ELSE '' END,
               'camera-' || (n / 7 % 8), {FIRST_SEEN} + 1000 * n, {FIRST_SEEN} + 1000 * n + 500,
               1, 1, 7
        FROM numbers;
        INSERT INTO sighting_faces
        SELECT id, 0, 0, '', {blob.format(0)}, {blob.format(face_bytes)}, {blob.format(0)}
        FROM sightings WHERE id >= {FIRST_ID};
        UPDATE state SET next_id = {FIRST_ID + count};
        """,
    )

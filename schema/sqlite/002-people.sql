PRAGMA user_version = 2;

-- The time 253402300800, the start of the year 10000, stands for never.

ALTER TABLE collections ADD liveness TEXT NOT NULL DEFAULT 'off';
ALTER TABLE collections ADD liveness_threshold REAL NOT NULL DEFAULT 0.5;
ALTER TABLE collections ADD consent_text TEXT NOT NULL DEFAULT '';
ALTER TABLE collections ADD erase_expired_days REAL;
ALTER TABLE collections ADD sighting_days REAL NOT NULL DEFAULT 0;

-- A change of these is logged in `changes` with the kind 2, as a rename is.
ALTER TABLE people ADD display_name TEXT NOT NULL DEFAULT '';
ALTER TABLE people ADD display_folded TEXT NOT NULL DEFAULT '';
ALTER TABLE people ADD group_names TEXT NOT NULL DEFAULT ''; -- each between two line feeds
ALTER TABLE people ADD enabled INTEGER NOT NULL DEFAULT 1;
ALTER TABLE people ADD expires_at INTEGER NOT NULL DEFAULT 253402300800;
CREATE INDEX people_in_groups ON people (collection_id, id, group_names) WHERE group_names <> '';
CREATE INDEX people_by_expiry ON people (collection_id, expires_at);
CREATE INDEX people_by_shown_name
    ON people (collection_id, coalesce(nullif(display_folded, ''), folded));

ALTER TABLE api_keys ADD expires_at INTEGER NOT NULL DEFAULT 253402300800;
ALTER TABLE api_keys ADD group_name TEXT NOT NULL DEFAULT '';
ALTER TABLE api_keys ADD sees_metadata INTEGER NOT NULL DEFAULT 0;

CREATE TABLE invitations (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL,
    hash BLOB NOT NULL UNIQUE, -- SHA-256 of the key
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    faces_left INTEGER NOT NULL,
    refusals INTEGER NOT NULL -- of faces that were not the person's
) STRICT;
CREATE INDEX invitations_by_person ON invitations (person_id);

CREATE TABLE consents (
    id INTEGER PRIMARY KEY,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    invitation TEXT NOT NULL, -- its uuid
    created_at INTEGER NOT NULL,
    wording TEXT NOT NULL
) STRICT;
CREATE INDEX consents_by_person ON consents (person_id);

-- A batch with several people is one event without a person, and a part for each of them.
ALTER TABLE audit ADD is_part INTEGER NOT NULL DEFAULT 0;
DROP INDEX audit_by_collection;
CREATE INDEX audit_by_collection ON audit (collection_id) WHERE is_part = 0;
CREATE INDEX audit_events ON audit (id) WHERE is_part = 0;
CREATE INDEX audit_by_person ON audit (person_id) WHERE person_id <> 0;

-- All ids come from one counter, so a batch's faces lie between its event and the one before.
INSERT INTO audit (id, created_at, actor, action, collection_id, collection, person_id, subject,
                   faces, is_part)
SELECT min(f.id), a.created_at, a.actor, a.action, a.collection_id, a.collection, f.person_id, '',
       count(*), 1
FROM audit a CROSS JOIN faces f
WHERE a.action = 'enroll' AND a.person_id = 0 AND f.id < a.id
      AND f.id > (SELECT coalesce(max(id), 0) FROM audit earlier WHERE earlier.id < a.id)
GROUP BY a.id, f.person_id;

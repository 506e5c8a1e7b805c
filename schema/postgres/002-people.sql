-- The changes of schema/sqlite, where they are explained.
DO $$
DECLARE
    c record;
BEGIN

UPDATE faced_schema SET version = 2;

ALTER TABLE collections
    ADD liveness TEXT NOT NULL DEFAULT 'off',
    ADD liveness_threshold DOUBLE PRECISION NOT NULL DEFAULT 0.5,
    ADD consent_text TEXT NOT NULL DEFAULT '',
    ADD erase_expired_days DOUBLE PRECISION,
    ADD sighting_days DOUBLE PRECISION NOT NULL DEFAULT 0;

ALTER TABLE people
    ADD display_name TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD display_folded TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD group_names TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD enabled BIGINT NOT NULL DEFAULT 1,
    ADD expires_at BIGINT NOT NULL DEFAULT 253402300800;
CREATE INDEX people_in_groups ON people (collection_id, id) WHERE group_names <> '';
CREATE INDEX people_by_expiry ON people (collection_id, expires_at, id);
CREATE INDEX people_by_shown_name
    ON people (collection_id, coalesce(nullif(display_folded, ''), folded), id);
ALTER INDEX people_by_shown_name ALTER 2 SET STATISTICS 0;

ALTER TABLE api_keys
    ADD expires_at BIGINT NOT NULL DEFAULT 253402300800,
    ADD group_name TEXT NOT NULL DEFAULT '',
    ADD sees_metadata BIGINT NOT NULL DEFAULT 0;

CREATE TABLE invitations (
    id BIGINT PRIMARY KEY,
    uuid TEXT NOT NULL,
    hash BYTEA NOT NULL UNIQUE,
    person_id BIGINT NOT NULL REFERENCES people ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    faces_left BIGINT NOT NULL,
    refusals BIGINT NOT NULL
);
CREATE INDEX invitations_by_person ON invitations (person_id, id);

CREATE TABLE consents (
    id BIGINT PRIMARY KEY,
    person_id BIGINT NOT NULL REFERENCES people ON DELETE CASCADE,
    invitation TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    wording TEXT NOT NULL
);
CREATE INDEX consents_by_person ON consents (person_id, id);

ALTER TABLE audit ADD is_part BIGINT NOT NULL DEFAULT 0;
DROP INDEX audit_by_collection;
CREATE INDEX audit_by_collection ON audit (collection_id, id) WHERE is_part = 0;
CREATE INDEX audit_events ON audit (id) WHERE is_part = 0;
CREATE INDEX audit_by_person ON audit (person_id, id) WHERE person_id <> 0;

INSERT INTO audit (id, created_at, actor, action, collection_id, collection, person_id, subject,
                   faces, is_part)
SELECT f.first, a.created_at, a.actor, a.action, a.collection_id, a.collection, f.person_id, '',
       f.faces, 1
FROM audit a, LATERAL (
    SELECT min(id) AS first, person_id, count(*) AS faces FROM faces
    WHERE id < a.id AND id > (SELECT coalesce(max(id), 0) FROM audit WHERE id < a.id)
    GROUP BY person_id) f
WHERE a.action = 'enroll' AND a.person_id = 0;

-- As in the first migration, which says why.
FOR c IN SELECT table_name, column_name FROM information_schema.columns
         WHERE table_schema = current_schema() AND table_name <> 'faces' LOOP
    EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', c.table_name, c.column_name);
END LOOP;

END $$;

-- The tables of schema/sqlite, where they are explained.
DO $$
DECLARE
    c record;
BEGIN

UPDATE faced_schema SET version = 3;

CREATE TABLE sightings (
    id BIGINT PRIMARY KEY,
    uuid BYTEA NOT NULL UNIQUE,
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    known BIGINT NOT NULL,
    reason TEXT NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    score DOUBLE PRECISION,
    liveness DOUBLE PRECISION,
    quality DOUBLE PRECISION,
    has_face BIGINT NOT NULL,
    ended BIGINT NOT NULL,
    raised BIGINT NOT NULL
);
CREATE INDEX sightings_by_time ON sightings (collection_id, known, first_seen, id);
CREATE INDEX sightings_by_source ON sightings (collection_id, known, source, first_seen, id);
CREATE INDEX sightings_by_person ON sightings (person_id, first_seen, id, source, known)
    WHERE person_id <> 0;
CREATE INDEX sightings_by_revision ON sightings (collection_id, revision, known);
CREATE INDEX open_sightings ON sightings (stored_at) WHERE ended = 0;

CREATE TABLE sighting_faces (
    sighting_id BIGINT PRIMARY KEY REFERENCES sightings ON DELETE CASCADE,
    recognisability DOUBLE PRECISION NOT NULL,
    output_length DOUBLE PRECISION NOT NULL,
    fingerprint TEXT NOT NULL,
    landmarks BYTEA NOT NULL,
    floats BYTEA NOT NULL,
    crop BYTEA NOT NULL
);

CREATE TABLE receivers (
    id BIGINT PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    revision BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    username TEXT NOT NULL,
    password TEXT NOT NULL,
    secret BYTEA NOT NULL,
    collection TEXT NOT NULL,
    events BIGINT NOT NULL,
    enabled BIGINT NOT NULL,
    topic TEXT NOT NULL,
    discovery_topic TEXT NOT NULL,
    dropped BIGINT NOT NULL DEFAULT 0,
    delivered_at BIGINT NOT NULL DEFAULT 0,
    failed_at BIGINT NOT NULL DEFAULT 0,
    failure TEXT NOT NULL DEFAULT ''
);

CREATE TABLE outbox (
    receiver_id BIGINT NOT NULL REFERENCES receivers ON DELETE CASCADE,
    id BIGINT NOT NULL,
    type BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    refusals BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT NOT NULL DEFAULT 0,
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    visit BYTEA NOT NULL,
    person_id BIGINT NOT NULL,
    known BIGINT NOT NULL,
    reason TEXT NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    score DOUBLE PRECISION,
    liveness DOUBLE PRECISION,
    quality DOUBLE PRECISION,
    has_face BIGINT NOT NULL,
    ended BIGINT NOT NULL,
    PRIMARY KEY (receiver_id, id)
);
CREATE INDEX outbox_by_turn ON outbox (receiver_id, due_at, id);
CREATE INDEX outbox_by_visit ON outbox (visit);
CREATE INDEX outbox_by_person ON outbox (person_id) WHERE person_id <> 0;

CREATE TABLE last_visitors (
    receiver_id BIGINT NOT NULL REFERENCES receivers ON DELETE CASCADE,
    collection TEXT NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    sighting_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    PRIMARY KEY (receiver_id, collection, source)
);
CREATE INDEX last_visitors_by_sighting ON last_visitors (sighting_id);
CREATE INDEX last_visitors_by_person ON last_visitors (person_id);

-- As in the first migration, which says why.
FOR c IN SELECT table_name, column_name FROM information_schema.columns
         WHERE table_schema = current_schema() AND table_name <> 'faces' LOOP
    EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', c.table_name, c.column_name);
END LOOP;
ALTER TABLE sighting_faces ALTER floats SET STORAGE EXTERNAL, ALTER crop SET STORAGE EXTERNAL;

END $$;

-- The tables of schema/sqlite, where they are explained. Names are ordered by their bytes, as
-- there, and an index names the id that SQLite's end with. A migration is one statement.
DO $$
DECLARE
    c record;
BEGIN

CREATE TABLE faced_schema (version BIGINT NOT NULL);
INSERT INTO faced_schema VALUES (1);

CREATE TABLE state (
    head BIGINT NOT NULL,
    catalogue BIGINT NOT NULL,
    next_id BIGINT NOT NULL
);
INSERT INTO state VALUES (0, 0, 1);

CREATE TABLE collections (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    false_match_rate DOUBLE PRECISION NOT NULL,
    threshold DOUBLE PRECISION,
    auto_train BIGINT NOT NULL,
    model_id BIGINT NOT NULL,
    pending_model_id BIGINT NOT NULL DEFAULT 0,
    sequence BIGINT NOT NULL,
    changes BIGINT NOT NULL DEFAULT 0,
    erasures BIGINT NOT NULL DEFAULT 0,
    erased_at BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE models (
    id BIGINT PRIMARY KEY,
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    sequence BIGINT NOT NULL,
    version BIGINT NOT NULL,
    trained_at BIGINT NOT NULL,
    dimensions BIGINT NOT NULL,

    faces BIGINT NOT NULL,
    changes BIGINT NOT NULL,
    erasures BIGINT NOT NULL,

    input TEXT NOT NULL,
    descriptor TEXT NOT NULL,
    size_rows BIGINT NOT NULL,
    size_columns BIGINT NOT NULL,
    normalization TEXT NOT NULL,
    metric TEXT NOT NULL,
    network TEXT NOT NULL,
    fingerprint TEXT NOT NULL,

    method TEXT NOT NULL,
    dims_1 BIGINT NOT NULL,
    dims_2 BIGINT NOT NULL,
    pca_dims BIGINT NOT NULL,
    iterations BIGINT NOT NULL,
    ridge DOUBLE PRECISION NOT NULL,
    whiten BIGINT NOT NULL,
    alpha DOUBLE PRECISION NOT NULL,
    pca BIGINT NOT NULL,
    fcls BIGINT NOT NULL,
    seed BIGINT NOT NULL
);
CREATE INDEX models_by_collection ON models (collection_id);

CREATE TABLE recognizers (
    collection_id BIGINT PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    encoded BYTEA NOT NULL
);

CREATE TABLE people (
    id BIGINT PRIMARY KEY,
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    name TEXT COLLATE "C" NOT NULL,
    folded TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    metadata TEXT
);
CREATE UNIQUE INDEX people_by_name ON people (collection_id, folded, name);
CREATE INDEX people_by_collection ON people (collection_id, id);

CREATE TABLE faces (
    id BIGINT PRIMARY KEY,
    uuid BYTEA NOT NULL UNIQUE,
    collection_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL REFERENCES people ON DELETE CASCADE,
    digest BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    enrolled_by TEXT NOT NULL
);
CREATE INDEX faces_by_person ON faces (person_id, digest);
CREATE INDEX faces_by_collection ON faces (collection_id, id);

CREATE TABLE samples (
    face_id BIGINT PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    landmarks BYTEA NOT NULL,
    floats BYTEA NOT NULL,
    crop BYTEA NOT NULL
);

CREATE TABLE features (
    model_id BIGINT NOT NULL,
    face_id BIGINT NOT NULL,
    floats BYTEA NOT NULL,
    PRIMARY KEY (model_id, face_id)
);

CREATE TABLE changes (
    id BIGINT PRIMARY KEY,
    sequence BIGINT NOT NULL,
    collection_id BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    other_id BIGINT NOT NULL,
    face_uuid BYTEA NOT NULL
);
CREATE INDEX changes_by_sequence ON changes (sequence, id);

CREATE TABLE api_keys (
    id BIGINT PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    hash BYTEA NOT NULL,
    role TEXT NOT NULL,
    collection_id BIGINT REFERENCES collections ON DELETE CASCADE,
    label TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    collection_id BIGINT NOT NULL,
    collection TEXT NOT NULL,
    person_id BIGINT NOT NULL,
    subject TEXT NOT NULL,
    faces BIGINT NOT NULL
);
CREATE INDEX audit_by_collection ON audit (collection_id, id);

-- Statistics would keep samples of names after their rows are deleted. They would also mislead:
-- one plan serves a collection of ten faces and one of ten million. All that the planner needs to
-- know is that a person has few faces.
FOR c IN SELECT table_name, column_name FROM information_schema.columns
         WHERE table_schema = current_schema() LOOP
    EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', c.table_name, c.column_name);
END LOOP;
ALTER TABLE faces ALTER person_id SET STATISTICS 1, ALTER person_id SET (n_distinct = -0.5);

-- Floats and images do not compress, and are read fastest from the row itself.
ALTER TABLE samples
    ALTER floats SET STORAGE EXTERNAL, ALTER crop SET STORAGE EXTERNAL,
    SET (toast_tuple_target = 8160);
ALTER TABLE features ALTER floats SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE recognizers ALTER encoded SET STORAGE EXTERNAL;

END $$;

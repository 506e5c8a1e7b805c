PRAGMA application_id = 1717658469; -- "face"
PRAGMA user_version = 1;

-- One row, which every write updates first. Ids of all tables come from next_id, so they are
-- never reused and they grow in the order of commits.
CREATE TABLE state (
    head INTEGER NOT NULL,      -- the sequence number of the last write
    catalogue INTEGER NOT NULL, -- that of the last change of a key or deletion of a collection
    next_id INTEGER NOT NULL
) STRICT;
INSERT INTO state VALUES (0, 0, 1);

CREATE TABLE collections (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    false_match_rate REAL NOT NULL,
    threshold REAL,
    auto_train INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    pending_model_id INTEGER NOT NULL DEFAULT 0, -- the one being trained
    sequence INTEGER NOT NULL,                   -- of the last write to this collection
    changes INTEGER NOT NULL DEFAULT 0,          -- faces ever added, moved or deleted
    erasures INTEGER NOT NULL DEFAULT 0,         -- deletions of faces
    erased_at INTEGER NOT NULL DEFAULT 0         -- Unix time of the first that the model predates
) STRICT;

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    sequence INTEGER NOT NULL, -- of the write that stored the recognizer
    version INTEGER NOT NULL,
    trained_at INTEGER NOT NULL,
    dimensions INTEGER NOT NULL,
    -- The collection when training began.
    faces INTEGER NOT NULL,
    changes INTEGER NOT NULL,
    erasures INTEGER NOT NULL,
    -- The recipe.
    input TEXT NOT NULL,
    descriptor TEXT NOT NULL,
    size_rows INTEGER NOT NULL,
    size_columns INTEGER NOT NULL,
    normalization TEXT NOT NULL,
    metric TEXT NOT NULL,
    network TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    -- The training options as they were asked for, which automatic training repeats.
    method TEXT NOT NULL,
    dims_1 INTEGER NOT NULL,
    dims_2 INTEGER NOT NULL,
    pca_dims INTEGER NOT NULL,
    iterations INTEGER NOT NULL,
    ridge REAL NOT NULL,
    whiten INTEGER NOT NULL,
    alpha REAL NOT NULL,
    pca INTEGER NOT NULL,
    fcls INTEGER NOT NULL,
    seed INTEGER NOT NULL
) STRICT;
CREATE INDEX models_by_collection ON models (collection_id);

-- Only the serving model has a row: the others could hold traces of deleted people.
CREATE TABLE recognizers (
    collection_id INTEGER PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    encoded BLOB NOT NULL
) STRICT;

CREATE TABLE people (
    id INTEGER PRIMARY KEY,
    collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    name TEXT NOT NULL,
    folded TEXT NOT NULL, -- the name without case, for order and search
    created_at INTEGER NOT NULL,
    metadata TEXT
) STRICT;
CREATE UNIQUE INDEX people_by_name ON people (collection_id, folded, name);
CREATE INDEX people_by_collection ON people (collection_id);

CREATE TABLE faces (
    id INTEGER PRIMARY KEY,
    uuid BLOB NOT NULL UNIQUE,
    collection_id INTEGER NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    digest BLOB NOT NULL, -- of the upload, to recognise a retry
    created_at INTEGER NOT NULL,
    enrolled_by TEXT NOT NULL
) STRICT;
CREATE INDEX faces_by_person ON faces (person_id, digest);
CREATE INDEX faces_by_collection ON faces (collection_id);

-- What retraining needs. Floats are little-endian float32, here and in features.
CREATE TABLE samples (
    face_id INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    landmarks BLOB NOT NULL,
    floats BLOB NOT NULL,
    crop BLOB NOT NULL
) STRICT;

CREATE TABLE features (
    model_id INTEGER NOT NULL,
    face_id INTEGER NOT NULL,
    floats BLOB NOT NULL,
    UNIQUE (model_id, face_id)
) STRICT;

-- What an in-memory gallery cannot learn by reading the rows with newer ids. Holds no names.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    sequence INTEGER NOT NULL,
    collection_id INTEGER NOT NULL,
    kind INTEGER NOT NULL, -- 0 face deleted, 1 person deleted, 2 renamed, 3 merged into other_id
    person_id INTEGER NOT NULL,
    other_id INTEGER NOT NULL,
    face_uuid BLOB NOT NULL
) STRICT;
CREATE INDEX changes_by_sequence ON changes (sequence);

CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    hash BLOB NOT NULL, -- SHA-256 of the key
    role TEXT NOT NULL,
    collection_id INTEGER REFERENCES collections ON DELETE CASCADE,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- A person appears only by id, so their name goes when their row does.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    collection_id INTEGER NOT NULL,
    collection TEXT NOT NULL,
    person_id INTEGER NOT NULL,
    subject TEXT NOT NULL, -- the id of a face or key, or a method
    faces INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_collection ON audit (collection_id);

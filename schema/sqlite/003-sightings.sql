PRAGMA user_version = 3;

-- Times in these tables are Unix time in milliseconds. The person 0 is no one.

CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    uuid BLOB NOT NULL UNIQUE,  -- the visit's
    collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    revision INTEGER NOT NULL,  -- a new id whenever the visit's decision or face changes, or it ends
    stored_at INTEGER NOT NULL, -- of its last report, on the server's clock; it expires by this
    person_id INTEGER NOT NULL, -- whom it is of, even if they may not be named
    known INTEGER NOT NULL,     -- whether it bears their name
    reason TEXT NOT NULL,
    source TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    score REAL,
    liveness REAL,
    quality REAL,
    has_face INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    raised INTEGER NOT NULL     -- its events so far: 1 identified, 2 unknown, 4 ended
) STRICT;
CREATE INDEX sightings_by_time ON sightings (collection_id, known, first_seen, id);
CREATE INDEX sightings_by_source ON sightings (collection_id, known, source, first_seen, id);
CREATE INDEX sightings_by_person ON sightings (person_id, first_seen, id, source, known)
    WHERE person_id <> 0;
CREATE INDEX sightings_by_revision ON sightings (collection_id, revision, known);
CREATE INDEX open_sightings ON sightings (stored_at) WHERE ended = 0;

-- The best face: a sample, and the rest of its quality.
CREATE TABLE sighting_faces (
    sighting_id INTEGER PRIMARY KEY REFERENCES sightings ON DELETE CASCADE,
    recognisability REAL NOT NULL,
    output_length REAL NOT NULL,
    fingerprint TEXT NOT NULL,
    landmarks BLOB NOT NULL,
    floats BLOB NOT NULL,
    crop BLOB NOT NULL
) STRICT;

CREATE TABLE receivers (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL, -- a new id whenever an admin changes it
    created_at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    username TEXT NOT NULL,
    password TEXT NOT NULL,
    secret BLOB NOT NULL,      -- signs a webhook
    collection TEXT NOT NULL,  -- a name, or empty for all
    events INTEGER NOT NULL,   -- as in sightings.raised
    enabled INTEGER NOT NULL,
    topic TEXT NOT NULL,
    discovery_topic TEXT NOT NULL,
    dropped INTEGER NOT NULL DEFAULT 0,
    delivered_at INTEGER NOT NULL DEFAULT 0,
    failed_at INTEGER NOT NULL DEFAULT 0,
    failure TEXT NOT NULL DEFAULT ''
) STRICT;

-- The events that each receiver has yet to take. They hold no name and no face.
CREATE TABLE outbox (
    receiver_id INTEGER NOT NULL REFERENCES receivers ON DELETE CASCADE,
    id INTEGER NOT NULL,
    type INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    refusals INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL DEFAULT 0,
    collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    visit BLOB NOT NULL,
    person_id INTEGER NOT NULL,
    known INTEGER NOT NULL,
    reason TEXT NOT NULL,
    source TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    score REAL,
    liveness REAL,
    quality REAL,
    has_face INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    PRIMARY KEY (receiver_id, id)
) STRICT;
CREATE INDEX outbox_by_turn ON outbox (receiver_id, due_at, id);
CREATE INDEX outbox_by_visit ON outbox (visit);
CREATE INDEX outbox_by_person ON outbox (person_id) WHERE person_id <> 0;

-- What each MQTT broker is to retain of each camera. It holds no time. A row that is removed stays
-- until the broker has been told.
CREATE TABLE last_visitors (
    receiver_id INTEGER NOT NULL REFERENCES receivers ON DELETE CASCADE,
    collection TEXT NOT NULL,
    source TEXT NOT NULL,
    revision INTEGER NOT NULL,    -- a new id whenever it must be published again
    state TEXT NOT NULL,          -- 'seen', 'erased', or 'removed' with its sensor
    sighting_id INTEGER NOT NULL, -- it may have expired, or be 0
    person_id INTEGER NOT NULL,   -- whose name an erasure must take back
    PRIMARY KEY (receiver_id, collection, source)
) STRICT;
CREATE INDEX last_visitors_by_sighting ON last_visitors (sighting_id);
CREATE INDEX last_visitors_by_person ON last_visitors (person_id);

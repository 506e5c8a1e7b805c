// The columns that describe a visit, which sightings and their events share. Private to the store.
#pragma once

#include "server/store/db.h"
#include "server/store/sightings.h"

#include <math.h>

#define VISIT_COLUMNS                                                                              \
    "person_id, reason, source, first_seen, last_seen, score, liveness, quality, has_face, "       \
    "ended, known"
// Their values, for eleven parameters. A missing number travels as -1, since PostgreSQL fixes a
// parameter's type at the statement's first use.
#define VISIT_VALUES(s)                                                                            \
    sql_integer((s)->matched), sql_text((s)->reason), sql_text((s)->source),                       \
        sql_integer((s)->first_seen), sql_integer((s)->last_seen), sql_share((s)->score),          \
        sql_share((s)->liveness), sql_share((s)->quality), sql_integer((s)->has_face),             \
        sql_integer((s)->ended), sql_integer((s)->person != 0)
#define VISIT_PARAMETERS                                                                           \
    "?1, ?2, ?3, ?4, ?5, nullif(?6, -1), nullif(?7, -1), nullif(?8, -1), ?9, ?10, ?11"
#define JOIN_NAMED " LEFT JOIN people p ON p.id = person_id AND known = 1 "

static inline SqlValue sql_share(double value) {
    return sql_real(isnan(value) ? -1 : value);
}

static inline SqlValue sql_uuid(const FacedFaceId *uuid) {
    return sql_blob(uuid, sizeof *uuid);
}

// Reads a row that begins with those columns, the visit's uuid, the collection's id, and the
// person's name and display name. The next column has this number.
enum { AFTER_VISIT = 15 };
bool db_next_visit(Db *db, Sighting *sighting);

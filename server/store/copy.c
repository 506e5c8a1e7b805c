// Copies a SQLite database into PostgreSQL, and verifies the copy by reading it back. The tables
// and their columns come from SQLite's catalogue, so a new one needs no code here. Rows come back
// in another order, so a table's checksum is the sum of its rows' hashes.
#include "server/base/names.h"
#include "server/store/db.h"

#include <nettle/sha2.h>
#include <stdlib.h>

enum { MAX_TABLES = 32, MAX_COLUMNS = 64, NAME_SIZE = 64, SQL_SIZE = 2048 };

// Drivers cache a statement by its address, so these must outlive the connections.
typedef struct {
    char name[NAME_SIZE], select[SQL_SIZE], insert[SQL_SIZE];
    int columns;
} Table;

typedef struct {
    int64_t rows;
    uint64_t sum;
} Checksum;

// In the order of creation, which puts each table after those that it refers to.
static size_t list_tables(Db *source, Table *tables) {
    db_query(source, "SELECT t.name, count(*), "
                     "'SELECT ' || group_concat(c.name) || ' FROM ' || t.name, "
                     "'INSERT INTO ' || t.name || ' (' || group_concat(c.name) || ') VALUES (' || "
                     "group_concat('?' || (c.cid + 1)) || ')' "
                     "FROM sqlite_schema t, pragma_table_info(t.name) c "
                     "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' "
                     "GROUP BY t.rowid ORDER BY t.rowid");
    size_t count = 0;
    for (; db_next(source); count++) {
        if (count == MAX_TABLES || db_integer(source, 1) > MAX_COLUMNS) {
            db_fail_as_damaged(source);
            break;
        }
        copy_text(tables[count].name, db_text(source, 0));
        tables[count].columns = (int)db_integer(source, 1);
        copy_text(tables[count].select, db_text(source, 2));
        copy_text(tables[count].insert, db_text(source, 3));
    }
    return count;
}

static void read_row(Db *db, const Table *table, SqlValue *row, Checksum *checksum) {
    struct sha256_ctx context;
    sha256_init(&context);
    for (int i = 0; i < table->columns; i++) {
        row[i] = db->driver->column(db->connection, i);
        bool is_bytes = row[i].type == SQL_TEXT || row[i].type == SQL_BLOB;
        int64_t head[] = {row[i].type, is_bytes ? (int64_t)row[i].bytes.size : row[i].integer};
        sha256_update(&context, sizeof head, (const uint8_t *)head);
        if (is_bytes && row[i].bytes.size)
            sha256_update(&context, row[i].bytes.size, row[i].bytes.data);
    }
    uint64_t hash;
    sha256_digest(&context, sizeof hash, (uint8_t *)&hash);
    checksum->rows++;
    checksum->sum += hash;
}

static bool run(Db *db, const char *sql) {
    return db_ok(db) && db_check(db, db->driver->script(db->connection, sql, db->error));
}

static void copy_table(Db *source, Db *target, const Table *table, CopyReport *report) {
    Checksum written = {0}, found = {0};
    SqlValue row[MAX_COLUMNS];
    db_query(source, table->select);
    while (db_ok(target) && db_next(source)) {
        read_row(source, table, row, &written);
        db_query_values(target, table->insert, row, table->columns);
    }
    db_check(target, db_ok(source));

    // Through a cursor, since libpq would hold the whole table in memory.
    char declare[2 * SQL_SIZE];
    snprintf(declare, sizeof declare, "DECLARE copied CURSOR FOR %s", table->select);
    run(target, declare);
    for (int64_t before = -1; found.rows > before && run(target, "FETCH 256 FROM copied");)
        for (before = found.rows; db_next(target);)
            read_row(target, table, row, &found);
    run(target, "CLOSE copied");
    if (written.rows != found.rows || written.sum != found.sum)
        db_fail(target, FACED_INTERNAL, "copy_differs",
                "The table %s reads back differently, so nothing has been copied. Look for "
                "triggers or altered columns in the database.",
                table->name);
    if (db_ok(target))
        report(table->name, found.rows);
}

static void copy_tables(Db *source, Db *target, Table *tables, CopyReport *report) {
    run(target, "DELETE FROM state");
    size_t count = db_ok(target) ? list_tables(source, tables) : 0;
    for (size_t i = 0; i < count && db_ok(target); i++)
        copy_table(source, target, &tables[i], report);
    db_check(target, db_ok(source));
    run(target, "ANALYZE faces");
    // The commit writes this counter back, and must not undo the copied one.
    target->next_id = db_scalar(target, "SELECT next_id FROM state");
}

bool store_copy(const char *folder, const char *url, CopyReport *report, FacedError *error) {
    Table *tables = calloc(MAX_TABLES, sizeof *tables);
    if (!tables)
        return faced_out_of_memory(error);
    Store *to = store_open(folder, url, error);
    Db *target = to ? store_write(to, error) : NULL;
    if (target && target->sequence != 1)
        db_fail(target, FACED_CONFLICT, "database_not_empty",
                "The PostgreSQL database is in use already. Copy into a new one.");
    // Opened last, since that migrates it.
    Store *from = target && db_ok(target) ? store_open(folder, NULL, error) : NULL;
    Db *source = from ? store_read(from, error) : NULL;
    if (target && db_check(target, source))
        copy_tables(source, target, tables, report);
    bool ok = store_end(target);
    store_end(source);
    store_close(to);
    store_close(from);
    free(tables);
    return ok;
}

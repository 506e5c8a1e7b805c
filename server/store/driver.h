// What a database must provide. A connection belongs to one thread at a time, and has one
// statement open at a time: the next query or script ends the last.
#pragma once

#include "core/base/bytes.h"

typedef struct {
    enum { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BLOB } type;
    union {
        int64_t integer;
        double real;
        FacedBytes bytes; // text ends with a NUL that the size does not count
    };
} SqlValue;

// The code of the error of a connection that is lost, or cannot be made.
#define SQL_UNREACHABLE "database_unreachable"

typedef struct SqlConnection SqlConnection;
typedef enum { SQL_FAILED, SQL_ROW, SQL_DONE } SqlStep;
// A watcher runs only statements that take no time, so its silence means that the database is lost.
typedef enum { SQL_READER, SQL_WRITER, SQL_WATCHER } SqlRole;

typedef struct {
    const char *migrations; // the embedded folder that holds them
    bool shared;            // other daemons may write to the same database
    const char *begin_read, *begin_write;
    const char *read_state; // gives the fields of a StoreState

    // Refuses, without changing it, a database that is damaged or is not ours.
    bool (*inspect)(const char *address, FacedError *error);
    SqlConnection *(*connect)(const char *address, SqlRole role, FacedError *error);
    void (*disconnect)(SqlConnection *connection);
    // The number of migrations applied. In a write transaction it also shuts out other migrators.
    bool (*version)(SqlConnection *connection, int *version, FacedError *error);

    // Runs a migration, or a statement that takes no parameters.
    bool (*script)(SqlConnection *connection, const char *sql, FacedError *error);
    // `sql` is static, and writes its parameters as ?1, ?2... Text is copied; a blob must last
    // until the last step. A statement that gives no rows may fail in a later call instead.
    bool (*query)(SqlConnection *connection, const char *sql, const SqlValue *parameters,
                  size_t count, FacedError *error);
    SqlStep (*step)(SqlConnection *connection, FacedError *error);
    // Valid until the next step.
    SqlValue (*column)(SqlConnection *connection, int index);
    bool (*commit)(SqlConnection *connection, FacedError *error);
    // Ends the transaction, if there is one. False if the connection is of no further use.
    bool (*rollback)(SqlConnection *connection);

    // The rest may be NULL.
    // Tries once to move the log into the database and to empty it.
    bool (*empty_log)(SqlConnection *writer, FacedError *error);
    bool (*backup)(SqlConnection *connection, const char *path, FacedError *error);
    // Takes, if it is free, a lock among all daemons that lasts as long as the connection.
    bool (*try_lock)(SqlConnection *connection, int64_t key, bool *taken, FacedError *error);
    // Gives a descriptor that becomes readable at the next commit of any daemon, or -1 if the
    // connection is of no further use.
    int (*listen)(SqlConnection *connection);
} SqlDriver;

extern const SqlDriver sqlite_driver, postgres_driver;

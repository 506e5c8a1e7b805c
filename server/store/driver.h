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

// The error code for a connection that is lost or cannot be made.
#define SQL_UNREACHABLE "database_unreachable"

typedef struct SqlConnection SqlConnection;
typedef enum { SQL_FAILED, SQL_ROW, SQL_DONE } SqlStep;
// A monitor runs only instant statements, so if it gets no answer the database is unreachable.
typedef enum { SQL_READER, SQL_WRITER, SQL_MONITOR } SqlRole;

typedef struct {
    const char *migrations; // the embedded folder that holds them
    bool shared;            // other daemons may write to the same database
    const char *begin_read, *begin_write;
    const char *read_state; // selects the fields of a StoreState
    // Locks among daemons, for a shared database only. Each statement selects one boolean: whether
    // it got its lock. The first two locks last until the connection closes.
    const char *try_lock;    // an exclusive lock on the integer ?1
    const char *try_claim;   // a shared lock on the pair of texts ?1 and ?2
    const char *try_exclude; // an exclusive lock on that pair, until the transaction ends

    // Refuses, without changing it, a database that is damaged or is not ours.
    bool (*inspect)(const char *address, FacedError *error);
    SqlConnection *(*connect)(const char *address, SqlRole role, FacedError *error);
    void (*disconnect)(SqlConnection *connection);
    // Counts the migrations applied, and shuts out other migrators until the transaction ends.
    bool (*version)(SqlConnection *connection, int *version, FacedError *error);

    // Runs a migration, or a statement that takes no parameters.
    bool (*script)(SqlConnection *connection, const char *sql, FacedError *error);
    // Prepared statements are cached by the address of `sql`, so it must outlive the connection.
    // Its parameters are ?1, ?2... Text is copied; a blob must last until the last step. The
    // failure of a statement that gives no rows may be reported by a later call.
    bool (*query)(SqlConnection *connection, const char *sql, const SqlValue *parameters,
                  size_t count, FacedError *error);
    SqlStep (*step)(SqlConnection *connection, FacedError *error);
    // Valid until the next step.
    SqlValue (*column)(SqlConnection *connection, int index);
    bool (*commit)(SqlConnection *connection, FacedError *error);
    // Ends the transaction, if there is one. False if the connection is of no further use.
    bool (*rollback)(SqlConnection *connection);

    // SQLite only. Tries once to move the write-ahead log into the database and to empty it.
    bool (*empty_log)(SqlConnection *writer, FacedError *error);
    // Shared databases only. Gives a descriptor that becomes readable at the next commit of any
    // daemon, or -1 if the connection is of no further use.
    int (*listen)(SqlConnection *connection);
} SqlDriver;

extern const SqlDriver sqlite_driver, postgres_driver;

// A driver's migrations are the files of its folder in schema/, in the order of their names.
// Each sets the schema's version to its own position.
#include "server/base/embedded.h"
#include "server/store/db.h"

static bool apply_missing(const SqlDriver *driver, SqlConnection *writer, FacedError *error) {
    int applied = 0, known = 0;
    if (!driver->version(writer, &applied, error))
        return false;
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, driver->migrations, strlen(driver->migrations)) != 0)
            continue;
        if (++known > applied && !driver->script(writer, file->data, error))
            return false;
    }
    if (applied <= known)
        return true;
    return faced_fail(error, FACED_CONFLICT, "database_too_new",
                      "The database was written by a newer faced: its format is version %d, and "
                      "this program knows up to %d. Upgrade faced.",
                      applied, known);
}

bool db_migrate(const SqlDriver *driver, SqlConnection *writer, FacedError *error) {
    bool ok = driver->script(writer, driver->begin_write, error) &&
              apply_missing(driver, writer, error) && driver->commit(writer, error);
    driver->rollback(writer);
    return ok;
}

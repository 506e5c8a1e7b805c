// The whole list is read, and compared with the collection and the folder, before the first write.
// Records go before photos, so that a suspension does not wait for them.
#include "server/cli/enroll/list.h"

#include "core/image/image.h"
#include "server/base/text.h"
#include "server/cli/common/words.h"
#include "server/cli/enroll/batch.h"
#include "server/cli/enroll/owners.h"
#include "server/cli/enroll/records.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_LIST_MEGABYTES = 32, MOST_SHOWN = 10 };

// Says how the file was understood, so that a column that was taken wrongly is seen.
static void explain(const Roster *roster) {
    const Columns *columns = &roster->columns;
    const char *headings[SHEET_MAX_COLUMNS];
    const size_t line = sheet_row(&roster->sheet, columns->row, headings).line;
    char text[2000] = "";
    for (size_t i = 0; i < columns->count; i++) {
        const Column *column = &columns->list[i];
        const size_t used = strlen(text);
        if (*column->field)
            snprintf(text + used, sizeof text - used, "%s%s=%s", used ? ", " : "",
                     column_role_names[column_is_metadata(column) ? COLUMN_METADATA : column->role],
                     column->field);
    }
    terminal_line(stderr, "Columns, from line %zu: %s.", line, text);
    if (columns_index(columns, COLUMN_ID) < 0)
        terminal_line(stderr, "No column has ids, so a person's id is their first and last name.");
    tzset();
    if (columns_index(columns, COLUMN_EXPIRY) >= 0)
        terminal_line(stderr, "A date alone lasts to the end of that day, in the time zone %s.",
                      tzname[0]);
    if (roster->assumed_on)
        terminal_line(stderr,
                      "The file is not Unicode, and is read as Windows-1252. If the letters of "
                      "line %zu come out wrong, name its encoding with --encoding.",
                      roster->assumed_on);
}

static bool has_no_problems(const Roster *roster, const char *path, FacedError *error) {
    const size_t count = roster->problem_count;
    for (size_t i = 0; i < FACED_MIN(count, ROSTER_MAX_PROBLEMS); i++)
        terminal_line(stderr, "%s", roster->problems[i]);
    return !count || refuse_list(error, "%.200s has %zu problem%s, so nothing was changed.", path,
                                 count, plural(count));
}

static bool read_list(Remote *remote, const char *path, Roster *roster) {
    const char *order = remote_flag(remote, "dates");
    const RosterOptions options = {remote_flag(remote, "encoding"), remote_flag(remote, "columns"),
                                   !order          ? ORDER_UNKNOWN
                                   : *order == 'd' ? ORDER_DAY_FIRST
                                                   : ORDER_MONTH_FIRST};
    FacedBuffer file = {0};
    FacedError cause;
    bool ok = faced_read_file(path, MAX_LIST_MEGABYTES, &file, &cause);
    if (ok && !roster_read(faced_buffer_bytes(&file), &options, roster, &cause)) {
        ok = false;
        if (file.size && faced_image_recognise(faced_buffer_bytes(&file)))
            faced_error_set(&cause, FACED_INVALID, "no_images",
                            "To enrol one image, name the person with --identity.");
    }
    faced_buffer_free(&file);
    if (!ok)
        return faced_fail(&remote->error, cause.kind == FACED_UNUSABLE ? FACED_INVALID : cause.kind,
                          cause.code, "%.100s: %.290s", path, cause.message);
    explain(roster);
    return has_no_problems(roster, path, &remote->error);
}

static void tell_of_faceless(const Records *records, const OwnedPhoto *photo, size_t left) {
    const Roster *roster = records->roster;
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++) {
        const Listed *person = &roster->people[i];
        bool has_face = member_number(records->records[i], "faces") > 0;
        for (; left && photo->person == person; photo++, left--)
            has_face = true;
        if (!has_face && !person->passed_over && ++count <= MOST_SHOWN)
            terminal_line(stdout, "%s has no photo.", person->name);
    }
    if (count > MOST_SHOWN)
        terminal_line(stdout, "In all, %zu people have no photo.", count);
}

static bool send_photos(Remote *remote, const OwnedPhoto *photos, size_t count) {
    if (remote_flag(remote, "dry-run")) {
        for (size_t i = 0; i < count; i++)
            terminal_line(stdout, "Would offer %s for %s.", photos[i].path, photos[i].person->name);
        return true;
    }
    Batch batch = {.remote = remote, .face = remote_flag(remote, "face")};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        batch_show_progress(&batch, i, count);
        ok = batch_add_file(&batch, photos[i].path, photos[i].person->name);
    }
    return batch_finish(&batch, ok, "");
}

// NULL if the list names no photo, or is in no folder, as a pipe is not.
static const char *own_folder(const Roster *roster, const char *path, char real[static PATH_MAX]) {
    size_t i = 0;
    while (i < roster->count && !roster->people[i].photos->child)
        i++;
    if (i == roster->count || !realpath(path, real))
        return NULL;
    const char *folder = dirname(real);
    terminal_line(stderr, "The photos that the list names are looked for in %s.", folder);
    return folder;
}

bool enrol_list(Remote *remote, const char *path, const char *folder) {
    FacedError *error = &remote->error;
    const bool dry = remote_flag(remote, "dry-run");
    Roster roster = {0};
    Records records = {.remote = remote, .roster = &roster};
    Photos photos = {0};
    FacedBuffer found = {0};
    bool ok = read_list(remote, path, &roster) && records_compare(&records) &&
              has_no_problems(&roster, path, error);
    const bool named_only = !folder;
    char real[PATH_MAX];
    if (ok && named_only)
        folder = own_folder(&roster, path, real);
    ok = ok && (!folder || (photos_add(&photos, folder, error) &&
                            owners_find(remote, &roster, folder, &photos, named_only, &found)));
    const OwnedPhoto *owned = (const OwnedPhoto *)found.data;
    const size_t count = found.size / sizeof *owned;
    if (ok && folder)
        tell_of_faceless(&records, owned, count);
    ok = ok && (dry || prepare_collection(remote)) && records_write(&records) &&
         (!folder || send_photos(remote, owned, count));
    if (ok && !folder)
        terminal_line(stdout, "No folder was given, so no photos were enrolled.");
    if (ok && dry)
        terminal_line(stdout, "This was a dry run, so nothing was changed.");
    faced_buffer_free(&found);
    photos_free(&photos);
    records_free(&records);
    roster_free(&roster);
    return ok;
}

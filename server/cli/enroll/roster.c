#include "server/cli/enroll/roster.h"

#include "server/base/clock.h"
#include "server/base/groups.h"
#include "server/base/names.h"
#include "server/base/text.h"
#include "server/service/metadata.h"

#include <fnmatch.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MAX_PEOPLE = 200000 };

static const char YES[] = "@(yes|y|true|t|1|on|wahr|ja|vrai|oui|verdadero|sí)",
                  NO[] = "@(no|n|false|f|0|off|falsch|nein|faux|non|falso)",
                  ACTIVE[] = "@(active|enabled)", INACTIVE[] = "@(inactive|disabled|suspended)";
// What a spreadsheet makes of a number, as in 1.2E+11, 12.0 or 1,200; and of a failed formula.
static const char REWRITTEN[] =
    "+([0-9])@(?([.,]+([0-9]))E[+]+([0-9])|[.,]+(0)|+(,[0-9][0-9][0-9]))",
                  FAILED[] = "#@(N/A|REF!|VALUE!|NAME[?]|DIV/0!|NUM!|NULL!|+(#))";

static bool matches(const char *pattern, const char *text) {
    return strlen(text) < 40 && fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void roster_complain(Roster *roster, size_t line, const char *format, ...) {
    if (roster->problem_count++ >= ROSTER_MAX_PROBLEMS)
        return;
    char *text = roster->problems[roster->problem_count - 1];
    const int length = snprintf(text, sizeof *roster->problems, "Line %zu: ", line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof *roster->problems - (size_t)length, format, arguments);
    va_end(arguments);
}

bool cell_next(const char **cell, char name[static SHEET_MAX_CELL + 1]) {
    *cell += strspn(*cell, ";,|\n \t");
    const FacedBytes whole = {(const uint8_t *)*cell, strcspn(*cell, ";,|\n")},
                     bare = text_trim(whole);
    snprintf(name, SHEET_MAX_CELL + 1, "%.*s", (int)bare.size, (const char *)bare.data);
    *cell += whole.size;
    return whole.size;
}

// One row on its way to a person. The functions that take it fail only for lack of memory.
typedef struct {
    Roster *roster;
    const RosterOptions *options;
    Listed *person;
    const char *cells[SHEET_MAX_COLUMNS];
} Row;

#define complain(row, ...) roster_complain((row)->roster, (row)->person->line, __VA_ARGS__)

static const char *cell_of(const Row *row, ColumnRole role) {
    const int index = columns_index(&row->roster->columns, role);
    return index < 0 ? NULL : row->cells[index];
}

static bool add_text(cJSON *object, const char *name, const char *text) {
    return *text ? cJSON_AddStringToObject(object, name, text)
                 : cJSON_AddNullToObject(object, name);
}

static void read_id(Row *row) {
    const char *id = row->person->name =
        row->cells[columns_index(&row->roster->columns, COLUMN_ID)];
    PersonName name;
    FacedError cause;
    if (!*id)
        complain(row, "The id is empty.");
    else if (matches(REWRITTEN, id))
        complain(row,
                 "A spreadsheet has rewritten the id as the number %s. Format the column as text, "
                 "and enter the ids again.",
                 id);
    else if (matches("?(grand |sub)total?(s)?(:)", id))
        complain(row, "This is a row of totals. Remove it.");
    else if (!person_name_parse(id, &name, &cause))
        complain(row, "%s", cause.message);
}

static bool read_display_name(Row *row) {
    const char *whole = cell_of(row, COLUMN_DISPLAY_NAME), *first = cell_of(row, COLUMN_FIRST_NAME),
               *last = cell_of(row, COLUMN_LAST_NAME);
    char joined[2 * PERSON_NAME_SIZE];
    if (!whole && !(first && last))
        return true;
    if (!whole)
        snprintf(joined, sizeof joined, "%s%s%s", first, *first && *last ? " " : "", last);
    const char *text = whole ? whole : joined;
    PersonName name;
    FacedError cause;
    if (*text && !person_name_parse(text, &name, &cause))
        complain(row, "%s", cause.message);
    return add_text(row->person->fields, "display_name", text);
}

static bool read_groups(Row *row) {
    const Columns *columns = &row->roster->columns;
    if (!cell_of(row, COLUMN_GROUPS))
        return true;
    GroupList list = {""};
    GroupName name;
    FacedError cause;
    bool valid = true;
    for (size_t i = 0; i < columns->count; i++) {
        const char *cell = columns->list[i].role == COLUMN_GROUPS ? row->cells[i] : "";
        for (char text[SHEET_MAX_CELL + 1]; valid && cell_next(&cell, text);)
            valid = group_name_parse(text, &name, &cause) && group_list_add(&list, &name, &cause);
    }
    if (!valid)
        complain(row, "%s", cause.message);
    cJSON *groups = cJSON_AddArrayToObject(row->person->fields, "groups");
    for (const char *rest = list.text; groups && group_list_next(&rest, &name);)
        if (!cJSON_AddItemToArray(groups, cJSON_CreateString(name.text)))
            return false;
    return groups;
}

// Where a list has both columns, either can suspend. An empty cell says nothing.
static bool read_enabled(Row *row) {
    bool said = false, enabled = true;
    for (ColumnRole role = COLUMN_ENABLED; role <= COLUMN_SUSPENDED; role++) {
        const char *cell = cell_of(row, role);
        if (!cell || !*cell)
            continue;
        said = true;
        if (matches(role == COLUMN_ENABLED ? NO : YES, cell) || matches(INACTIVE, cell))
            enabled = false;
        else if (!matches(role == COLUMN_ENABLED ? YES : NO, cell) && !matches(ACTIVE, cell))
            complain(row,
                     "\"%.40s\" does not say whether they are %s. Write yes or no, or give the "
                     "column another meaning with --columns.",
                     cell, column_role_names[role]);
    }
    return !said || cJSON_AddBoolToObject(row->person->fields, "enabled", enabled);
}

static bool read_expiry(Row *row) {
    const char *cell = cell_of(row, COLUMN_EXPIRY);
    int64_t *when = &row->person->expires_at;
    FacedError cause;
    if (cell && *cell && !matches("never", cell) &&
        !date_parse(cell, row->options->order, DAY_END, when, &cause))
        complain(row, "%s%s", cause.message,
                 strcmp(cause.code, "ambiguous_date") == 0
                     ? " Or give the order with --dates dmy or --dates mdy."
                     : "");
    return !cell || add_text(row->person->fields, "expires_at",
                             *when < TIME_NEVER ? time_for_api((double)*when).text : "");
}

static bool read_others(Row *row) {
    const Columns *columns = &row->roster->columns;
    cJSON *patch = cJSON_AddObjectToObject(row->person->fields, "metadata_patch");
    bool ok = patch;
    for (size_t i = 0; ok && i < columns->count; i++) {
        const Column *column = &columns->list[i];
        const char *cell = row->cells[i];
        if (column_is_metadata(column))
            ok = add_text(patch, column->field, cell);
        else if (column->role == COLUMN_PHOTOS && *cell)
            ok = cJSON_AddItemToArray(row->person->photos, cJSON_CreateStringReference(cell));
        else if (column->role != COLUMN_IGNORED && matches(FAILED, cell))
            complain(row, "%s in the column %s is a spreadsheet's error.", cell, column->field);
    }
    char *metadata = ok ? cJSON_PrintUnformatted(patch) : NULL;
    if (metadata && strlen(metadata) > MAX_METADATA_SIZE)
        complain(row,
                 "The metadata is over %d bytes. Leave columns out with --columns ignore=HEADING.",
                 MAX_METADATA_SIZE);
    ok = metadata;
    cJSON_free(metadata);
    return ok;
}

static bool read_person(Row *row, size_t line, FacedError *error) {
    Roster *roster = row->roster;
    Listed *person = row->person = &roster->people[roster->count++];
    *person = (Listed){.line = line,
                       .fields = cJSON_CreateObject(),
                       .photos = cJSON_CreateArray(),
                       .expires_at = TIME_NEVER};
    read_id(row);
    if (!(person->fields && person->photos && read_display_name(row) && read_groups(row) &&
          read_enabled(row) && read_expiry(row) && read_others(row)))
        return faced_out_of_memory(error);
    return lookup_add(&roster->names, person->name, roster->count - 1, error);
}

static bool read_people(Roster *roster, const RosterOptions *options, FacedError *error) {
    const Sheet *sheet = &roster->sheet;
    const Columns *columns = &roster->columns;
    const size_t first = columns->row + 1, end = sheet_count(sheet);
    if (end <= first)
        return refuse_list(error, "There are no people under the headings.");
    if (end - first > MAX_PEOPLE)
        return refuse_list(error, "There are over %d people. Split the list.", MAX_PEOPLE);
    if (!(roster->people = faced_allocate((end - first) * sizeof(Listed), error)))
        return false;
    Row row = {.roster = roster, .options = options};
    const char *headings[SHEET_MAX_COLUMNS];
    const size_t width = sheet_row(sheet, columns->row, headings).width;
    // Some programs end every row but the headings with a separator.
    size_t narrowest = SIZE_MAX;
    for (size_t i = first; i < end; i++)
        narrowest = FACED_MIN(narrowest, ((const SheetRow *)sheet->rows.data)[i].width);
    for (size_t i = first; i < end; i++) {
        const SheetRow shape = sheet_row(sheet, i, row.cells);
        size_t repeated = 0; // as where two lists were joined
        while (repeated < columns->count && strcmp(row.cells[repeated], headings[repeated]) == 0)
            repeated++;
        if (shape.width < columns->count || shape.filled > width ||
            shape.width > FACED_MAX(width, narrowest))
            roster_complain(roster, shape.line, "It has %zu cell%s under %zu headings. %s",
                            shape.width, shape.width == 1 ? "" : "s", columns->count,
                            shape.width < columns->count
                                ? "Complete the row, or remove it."
                                : "Put quotes around a cell that holds the separator.");
        else if (repeated < columns->count && !read_person(&row, shape.line, error))
            return false;
    }
    return roster->count || roster->problem_count ||
           refuse_list(error, "There are no people under the headings.");
}

static void check_ids(Roster *roster) {
    for (size_t i = 0, first; i < roster->count; i++) {
        const Listed *person = &roster->people[i];
        if (*person->name && lookup_find(&roster->names, person->name, &first) && first != i)
            roster_complain(roster, person->line,
                            "The id %.100s is on line %zu too. Give each person "
                            "one row, and an id of their own.",
                            person->name, roster->people[first].line);
    }
}

typedef struct {
    char *loose;
    const char *text;
    size_t line;
} Spelling;

static int by_loose_name(const void *a, const void *b) {
    return strcmp(((const Spelling *)a)->loose, ((const Spelling *)b)->loose);
}

static void free_spelling(void *spelling) {
    free(((Spelling *)spelling)->loose);
    free(spelling);
}

// "London" beside "london" would be a second group, which no door's key knows of.
static bool check_group(Roster *roster, void **seen, const char *group, size_t line) {
    LooseName loose = loose_name(group);
    char *last = strrchr(loose.text, '.');
    if (last && !last[1])
        *last = '\0';
    Spelling *const *known = tfind(&(Spelling){.loose = loose.text}, seen, by_loose_name);
    if (known && strcmp((*known)->text, group) != 0)
        roster_complain(roster, line,
                        "The group \"%s\" is \"%s\" on line %zu. Spell it in one way.", group,
                        (*known)->text, (*known)->line);
    if (known)
        return true;
    Spelling *spelling = malloc(sizeof *spelling);
    if (!spelling)
        return false;
    *spelling = (Spelling){strdup(loose.text), group, line};
    if (spelling->loose && tsearch(spelling, seen, by_loose_name))
        return true;
    free_spelling(spelling);
    return false;
}

static bool check_groups(Roster *roster, FacedError *error) {
    void *seen = NULL;
    bool ok = true;
    for (const Listed *person = roster->people; ok && person < roster->people + roster->count;
         person++) {
        const cJSON *groups = cJSON_GetObjectItem(person->fields, "groups");
        for (const cJSON *group = groups ? groups->child : NULL; ok && group; group = group->next)
            ok = check_group(roster, &seen, group->valuestring, person->line);
    }
    tdestroy(seen, free_spelling);
    return ok || faced_out_of_memory(error);
}

bool roster_read(FacedBytes file, const RosterOptions *options, Roster *roster, FacedError *error) {
    FacedBuffer text = {0};
    const bool ok = sheet_decode(file, options->encoding, &text, &roster->assumed_on, error) &&
                    columns_find((char *)text.data, options->columns, &roster->columns, error) &&
                    sheet_parse((char *)text.data, roster->columns.separator, MAX_PEOPLE + 100,
                                &roster->sheet, error) &&
                    read_people(roster, options, error);
    faced_buffer_free(&text);
    if (ok)
        check_ids(roster);
    return ok && check_groups(roster, error);
}

void roster_free(Roster *roster) {
    for (size_t i = 0; i < roster->count; i++) {
        cJSON_Delete(roster->people[i].fields);
        cJSON_Delete(roster->people[i].photos);
    }
    free(roster->people);
    lookup_free(&roster->names);
    sheet_free(&roster->sheet);
}

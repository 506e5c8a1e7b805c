#include "server/cli/enroll/roster.h"

#include "server/base/clock.h"
#include "server/base/groups.h"
#include "server/base/names.h"
#include "server/base/text.h"
#include "server/cli/common/words.h"
#include "server/service/metadata.h"

#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MAX_ROWS = 200000 };

static const char YES[] = "@(yes|y|true|t|1|on|wahr|ja|vrai|oui|verdadero|sí)",
                  NO[] = "@(no|n|false|f|0|off|falsch|nein|faux|non|falso)",
                  ACTIVE[] = "@(active|enabled)", INACTIVE[] = "@(inactive|disabled|suspended)";

// What a spreadsheet makes of a number, as in 1.2E+11, 12.0 or 1,200. The pattern is slow on long
// text.
static bool is_rewritten(const char *cell) {
    return strlen(cell) < 40 &&
           matches("+([0-9])@(?([.,]+([0-9]))E[+]+([0-9])|[.,]+(0)|+(,[0-9][0-9][0-9]))", cell);
}

// What it makes of a failed formula, or of a column that is too narrow.
static bool is_failure(const char *cell) {
    return matches("#@(N/A|REF!|VALUE!|NAME[?]|DIV/0!|NUM!|NULL!)", cell) ||
           (strlen(cell) > 1 && !cell[strspn(cell, "#")]);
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

// A person's cells on their way to a record. The functions that take it fail only for lack of
// memory.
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

typedef char JoinedName[2 * SHEET_MAX_CELL + 2];

// The cell of this role, or else the first name with the last, or else NULL.
static const char *whole_name(const Row *row, ColumnRole role, JoinedName joined) {
    const char *whole = cell_of(row, role), *first = cell_of(row, COLUMN_FIRST_NAME),
               *last = cell_of(row, COLUMN_LAST_NAME);
    if (whole || !first || !last)
        return whole;
    snprintf(joined, sizeof(JoinedName), "%s%s%s", first, *first && *last ? " " : "", last);
    return joined;
}

static const char *id_of(const Row *row, JoinedName joined) {
    const char *id = whole_name(row, COLUMN_ID, joined);
    return id ? id : "";
}

static void check_id(Row *row) {
    const char *id = row->person->name;
    PersonName name;
    FacedError cause;
    if (!*id)
        complain(row, "The id is empty.");
    else if (is_rewritten(id))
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
    JoinedName joined;
    const char *text = whole_name(row, COLUMN_DISPLAY_NAME, joined);
    if (!text)
        return true;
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
        !date_parse(cell, row->options->order, DAY_END_IN_SHEET, when, &cause))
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
        if (column->role != COLUMN_IGNORED && column->role != COLUMN_PHOTOS && is_failure(cell))
            complain(row,
                     "%.20s in the column %s is a spreadsheet's error. Correct or empty the cell.",
                     cell, column->field);
        if (column_is_metadata(column))
            ok = add_text(patch, column->field, cell);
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

// Takes a row's photos, and those of its cells that the person's earlier rows left empty.
static bool join_row(Row *row, size_t index) {
    Roster *roster = row->roster;
    const Listed *person = row->person;
    const char *cells[SHEET_MAX_COLUMNS];
    const size_t line = sheet_row(&roster->sheet, index, cells).line;
    const Column *conflict = NULL;
    for (size_t i = 0; i < roster->columns.count; i++) {
        const Column *column = &roster->columns.list[i];
        if (!*cells[i] || column->role == COLUMN_IGNORED)
            continue;
        if (column->role == COLUMN_PHOTOS) {
            if (!cJSON_AddItemToArray(person->photos, cJSON_CreateStringReference(cells[i])))
                return false;
        } else if (!*row->cells[i]) {
            row->cells[i] = cells[i];
        } else if (!conflict && strcmp(row->cells[i], cells[i]) != 0) {
            conflict = column;
        }
    }
    if (conflict)
        roster_complain(roster, line,
                        "The id %.100s is on line %zu too, and the rows differ in the column %s. "
                        "Make them agree, or give each person an id of their own.",
                        person->name, person->line, conflict->field);
    return true;
}

// Links the rows that have one id, by their places in the sheet.
typedef struct {
    bool is_sound, is_first;
    size_t next, last; // 0 for none; only the first row knows the last
} Link;

static bool read_person(Row *row, size_t first, const Link *links, FacedError *error) {
    Roster *roster = row->roster;
    Listed *person = row->person = &roster->people[roster->count++];
    const size_t line = sheet_row(&roster->sheet, first, row->cells).line;
    JoinedName joined;
    *person = (Listed){.line = line,
                       .name = strdup(id_of(row, joined)),
                       .fields = cJSON_CreateObject(),
                       .photos = cJSON_CreateArray(),
                       .expires_at = TIME_NEVER};
    bool ok = person->name && person->fields && person->photos;
    if (ok)
        check_id(row);
    for (size_t i = first; ok && i; i = links[i].next)
        ok = join_row(row, i);
    if (!(ok && read_display_name(row) && read_groups(row) && read_enabled(row) &&
          read_expiry(row) && read_others(row)))
        return faced_out_of_memory(error);
    return lookup_add(&roster->names, person->name, roster->count - 1, error);
}

static bool looks_like(ColumnRole role, const char *cell) {
    int64_t time;
    FacedError cause;
    if (role == COLUMN_EXPIRY)
        return date_parse(cell, ORDER_DAY_FIRST, DAY_END, &time, &cause) ||
               date_parse(cell, ORDER_MONTH_FIRST, DAY_END, &time, &cause);
    if (role == COLUMN_ENABLED || role == COLUMN_SUSPENDED)
        return matches(YES, cell) || matches(NO, cell) || matches(ACTIVE, cell) ||
               matches(INACTIVE, cell);
    return role == COLUMN_PHOTOS && matches("*.@(jp?(e)g|png|webp|heic)", cell);
}

// Whether a row that ends early may have lost a cell further left, or be a note and no person.
static bool may_be_shifted(const Row *row, size_t width) {
    const Columns *columns = &row->roster->columns;
    bool omitted[COLUMN_NAME + 1] = {0};
    for (size_t i = width; i < columns->count; i++)
        omitted[columns->list[i].role] = true;
    for (ColumnRole role = COLUMN_ENABLED; role <= COLUMN_PHOTOS; role++)
        for (size_t i = 0; omitted[role] && i < width; i++)
            if (columns->list[i].role != role && columns->list[i].role != COLUMN_ID &&
                looks_like(role, row->cells[i]))
                return true;
    return width == 1 &&
           (ispunct((unsigned char)*row->cells[0]) || strpbrk(row->cells[0], " ,;\t|"));
}

// Marks the rows that are people's, notes their ids, and complains of those of a wrong shape.
static bool check_rows(Row *row, Link *links, Lookup *ids, FacedError *error) {
    Roster *roster = row->roster;
    const Sheet *sheet = &roster->sheet;
    const Columns *columns = &roster->columns;
    const size_t first = columns->row + 1, end = sheet_count(sheet);
    const char *headings[SHEET_MAX_COLUMNS];
    const size_t width = sheet_row(sheet, columns->row, headings).width;
    // Some programs end every row but the headings with a separator.
    size_t narrowest = SIZE_MAX;
    for (size_t i = first; i < end; i++)
        narrowest = FACED_MIN(narrowest, ((const SheetRow *)sheet->rows.data)[i].width);
    for (size_t i = first; i < end; i++) {
        const SheetRow shape = sheet_row(sheet, i, row->cells);
        size_t repeated = 0; // as where two lists were joined
        while (repeated < columns->count && strcmp(row->cells[repeated], headings[repeated]) == 0)
            repeated++;
        const bool is_short = shape.width < columns->count;
        const char *remedy =
            shape.filled > width || shape.width > FACED_MAX(width, narrowest)
                ? "Put quotes around a cell that holds the separator."
            : is_short && may_be_shifted(row, shape.width)
                ? "They may be in the wrong columns. Complete the row, or remove it."
            : is_short && i + 1 == end && roster->ends_in_mid_line
                ? "The file may be cut short. Complete the row, or end it with a line break."
                : NULL;
        if (remedy)
            roster_complain(roster, shape.line, "It has %zu cell%s under %zu headings. %s",
                            shape.width, plural(shape.width), columns->count, remedy);
        links[i].is_sound = !remedy && repeated < columns->count;
        JoinedName joined;
        if (links[i].is_sound && !lookup_add(ids, id_of(row, joined), i, error))
            return false;
    }
    return true;
}

static void link_rows(Row *row, Link *links, Lookup *ids) {
    const Sheet *sheet = &row->roster->sheet;
    for (size_t i = 0; i < sheet_count(sheet); i++) {
        if (!links[i].is_sound)
            continue;
        sheet_row(sheet, i, row->cells);
        JoinedName joined;
        const char *id = id_of(row, joined);
        size_t first = i;
        if (*id)
            lookup_find(ids, id, &first);
        links[i].is_first = first == i;
        if (first != i)
            links[links[first].last].next = i;
        links[first].last = i;
    }
}

static bool read_people(Roster *roster, const RosterOptions *options, FacedError *error) {
    const size_t first = roster->columns.row + 1, end = sheet_count(&roster->sheet);
    if (end <= first)
        return refuse_list(error, "There are no people under the headings.");
    if (end - first > MAX_ROWS)
        return refuse_list(error, "There are over %d rows. Split the list.", MAX_ROWS);
    if (!(roster->people = faced_allocate((end - first) * sizeof(Listed), error)))
        return false;
    Row row = {.roster = roster, .options = options};
    Lookup ids = {0};
    Link *links = faced_allocate(end * sizeof *links, error);
    bool ok = links && check_rows(&row, links, &ids, error);
    if (ok)
        link_rows(&row, links, &ids);
    lookup_free(&ids);
    for (size_t i = first; ok && i < end; i++)
        ok = !links[i].is_first || read_person(&row, i, links, error);
    free(links);
    return ok && (roster->count || roster->problem_count ||
                  refuse_list(error, "There are no people under the headings."));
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
    bool ok = sheet_decode(file, options->encoding, &text, &roster->assumed_on, error);
    roster->ends_in_mid_line = text.size && text.data[text.size - 1] != '\n';
    ok = ok && columns_find((char *)text.data, options->columns, &roster->columns, error) &&
         sheet_parse((char *)text.data, roster->columns.separator, MAX_ROWS + 100, &roster->sheet,
                     error) &&
         read_people(roster, options, error);
    faced_buffer_free(&text);
    return ok && check_groups(roster, error);
}

void roster_free(Roster *roster) {
    for (size_t i = 0; i < roster->count; i++) {
        free(roster->people[i].name);
        cJSON_Delete(roster->people[i].fields);
        cJSON_Delete(roster->people[i].photos);
    }
    free(roster->people);
    lookup_free(&roster->names);
    sheet_free(&roster->sheet);
}

#include "server/cli/enroll/columns.h"

#include "server/base/text.h"
#include "server/cli/enroll/lookup.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

// Titles and notes may come before the headings.
enum { TOP_ROWS = 20 };

const char *const column_role_names[] = {"metadata", "id",        "display_name", "groups",
                                         "enabled",  "suspended", "expires",      "photos",
                                         "ignore",   NULL};

// Patterns for fnmatch(), for a heading in lower case with only its letters and digits.
static const char *const HEADINGS[] = {
    [COLUMN_ID] =
        "@(id|identity|@(employee|staff|person|personnel|member|student|user)@(id|number|no))",
    [COLUMN_DISPLAY_NAME] = "@(display|full|employee|staff)name",
    [COLUMN_GROUPS] = "?(access)group?(s)*([0-9])",
    [COLUMN_ENABLED] = "@(?(is)@(enabled|active)|status)",
    [COLUMN_SUSPENDED] = "?(is)@(suspended|disabled|inactive|blocked)",
    [COLUMN_EXPIRY] =
        "@(@(expire?(s)|expiry|expiration)?(at|on|date)|?(valid|access)until|validto|enddate)",
    [COLUMN_PHOTOS] =
        "@(@(photo|picture|image)?(file?(name)|name|path|url)|file?(name))?(s)*([0-9])",
    [COLUMN_FIRST_NAME] = "@(first|given|fore)name",
    [COLUMN_LAST_NAME] = "@(last|family|sur)name",
    [COLUMN_NAME] = "@(name|person?(name))",
};

// Joins the words of a heading with `joint`, which may be empty.
static void simplify(const char *heading, const char *joint, char *simple, size_t size) {
    const LooseName loose = loose_name(heading);
    char *end = simple;
    bool apart = false;
    for (const char *next = loose.text; *next;) {
        const size_t length = text_character_size((const uint8_t *)next, strlen(next));
        const bool kept = length > 1 || isalnum((unsigned char)*next);
        if (kept && end + length + 1 >= simple + size)
            break;
        if (kept)
            end = mempcpy(apart && end > simple ? stpcpy(end, joint) : end, next, length);
        apart = !kept;
        next += FACED_MAX(length, 1);
    }
    *end = '\0';
}

static ColumnRole usual_role(const char *heading) {
    // Without a remark, as in "Expires (yyyy-mm-dd)".
    char bare[64], letters[64];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(heading, "(["), heading);
    simplify(bare, "", letters, sizeof letters);
    for (size_t role = 0; role < FACED_COUNT(HEADINGS); role++)
        if (HEADINGS[role] && fnmatch(HEADINGS[role], letters, FNM_EXTMATCH) == 0)
            return (ColumnRole)role;
    return COLUMN_METADATA;
}

int columns_index(const Columns *columns, ColumnRole role) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns->list[i].role == role)
            return (int)i;
    return -1;
}

bool column_is_metadata(const Column *column) {
    return column->role == COLUMN_METADATA || column->role > COLUMN_IGNORED;
}

static void recast(Columns *columns, ColumnRole from, ColumnRole to) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns->list[i].role == from)
            columns->list[i].role = to;
}

static bool is_single(ColumnRole role) {
    return role == COLUMN_ID || role == COLUMN_DISPLAY_NAME || role == COLUMN_ENABLED ||
           role == COLUMN_SUSPENDED || role == COLUMN_EXPIRY;
}

static bool apply_choices(Columns *columns, const char *choices, FacedError *error) {
    while (choices && *(choices += strspn(choices, ", "))) {
        char choice[200], field[sizeof columns->list->field];
        snprintf(choice, sizeof choice, "%.*s", (int)strcspn(choices, ","), choices);
        choices += strcspn(choices, ",");
        char *heading = choice;
        int role;
        if (!text_to_choice(strsep(&heading, "="), column_role_names, &role) || !heading) {
            text_list_choices(choice, sizeof choice, column_role_names);
            return faced_fail(error, FACED_INVALID, "invalid_flag",
                              "--columns takes ROLE=HEADING,... where ROLE is %s.", choice);
        }
        simplify(heading, "_", field, sizeof field);
        Column *column = columns->list;
        while (column < columns->list + columns->count && strcmp(column->field, field) != 0)
            column++;
        if (column == columns->list + columns->count)
            return refuse_list(error, "No column has the heading \"%s\" of --columns.", heading);
        if (is_single(role))
            recast(columns, role, COLUMN_METADATA);
        column->role = role;
        column->is_sure = true;
    }
    return true;
}

// "Name" is the display name beside an id, and otherwise the id, as the API has it. Beside both a
// display name and a staff number it could still be the id, which the user must settle.
static void settle_names(Columns *columns) {
    const int id = columns_index(columns, COLUMN_ID);
    if (id >= 0 && columns_index(columns, COLUMN_DISPLAY_NAME) < 0)
        recast(columns, COLUMN_NAME, COLUMN_DISPLAY_NAME);
    else
        recast(columns, COLUMN_NAME,
               id >= 0 && columns->list[id].is_sure ? COLUMN_METADATA : COLUMN_ID);
    if (columns_index(columns, COLUMN_ID) < 0)
        recast(columns, COLUMN_DISPLAY_NAME, COLUMN_ID);
}

// Gives the number of columns that have a meaning, or 0 if these cannot be the headings.
static int read_headings(const Sheet *sheet, const char *choices, Columns *columns,
                         FacedError *error) {
    const char *headings[SHEET_MAX_COLUMNS];
    columns->count = sheet_row(sheet, columns->row, headings).filled;
    for (size_t i = 0; i < columns->count; i++) {
        Column *column = &columns->list[i];
        simplify(headings[i], "_", column->field, sizeof column->field);
        column->role = *column->field ? usual_role(headings[i]) : COLUMN_IGNORED;
        column->is_sure = strcmp(column->field, "id") == 0;
    }
    if (!apply_choices(columns, choices, error))
        return 0;
    settle_names(columns);
    int known = 0;
    for (size_t i = 0; i < columns->count; i++)
        known += columns->list[i].role != COLUMN_METADATA && *columns->list[i].field;
    const bool has_names = columns_index(columns, COLUMN_FIRST_NAME) >= 0 &&
                           columns_index(columns, COLUMN_LAST_NAME) >= 0;
    return columns_index(columns, COLUMN_ID) >= 0 || has_names ? known : 0;
}

// As wide as most, so that one faulty row changes nothing.
static bool spans_rows_below(const Sheet *sheet, size_t index) {
    const SheetRow *rows = (const SheetRow *)sheet->rows.data;
    size_t wider = 0;
    for (size_t i = index + 1; i < sheet_count(sheet); i++)
        wider += rows[i].filled > rows[index].filled;
    return 2 * wider < sheet_count(sheet) - index - 1;
}

// Takes the first row that yields an id, unless it is a title: narrower than the table, and with
// wider headings at the table's top. A person's cell may say "ID" too, so the search ends there.
static int find_headings(const Sheet *top, const char *choices, Columns *columns,
                         FacedError *error) {
    int found = 0;
    for (Columns trial = *columns; trial.row < sheet_count(top); trial.row++) {
        const int known = read_headings(top, choices, &trial, error);
        if (known && trial.count > columns->count) {
            found = known;
            *columns = trial;
        }
        if (found && spans_rows_below(top, trial.row))
            break;
    }
    return found;
}

static bool check_repeats(const Columns *columns, size_t line, FacedError *error) {
    for (const Column *a = columns->list; a < columns->list + columns->count; a++)
        for (const Column *b = columns->list; b < a; b++) {
            if (a->role == b->role && is_single(a->role))
                return refuse_list(
                    error,
                    "Line %zu: Both %s and %s could be the column \"%s\". Choose with "
                    "--columns %s=HEADING.",
                    line, b->field, a->field, column_role_names[a->role],
                    column_role_names[a->role]);
            if (column_is_metadata(a) && column_is_metadata(b) && strcmp(a->field, b->field) == 0)
                return refuse_list(error, "Line %zu: Two columns are called %s. Rename one.", line,
                                   a->field);
        }
    return true;
}

bool columns_find(const char *text, const char *choices, Columns *columns, FacedError *error) {
    char separators[] = ",;\t|";
    // Excel's own way to name the separator, whose line then counts as a title.
    const char *hint = text + (*text == '"');
    if (strncasecmp(hint, "sep=", 4) == 0 && ispunct((unsigned char)hint[4]) && hint[4] != '"')
        snprintf(separators, sizeof separators, "%c", hint[4]);
    faced_error_set(error, FACED_INVALID, "invalid_list",
                    "No row has a heading such as id or name. Put headings above the people, or "
                    "say which column has their ids with --columns id=HEADING.");
    int best = 0;
    size_t line = 0;
    for (const char *separator = separators; *separator; separator++) {
        Sheet top = {0};
        // A fault further down shows when the whole is read, with the right separator.
        FacedError fault;
        if (!sheet_parse(text, *separator, TOP_ROWS, &top, &fault) && !sheet_count(&top) &&
            separator == separators)
            *error = fault;
        Columns trial = {.separator = *separator};
        const int known = find_headings(&top, choices, &trial, error);
        if (known > best || (known && known == best && trial.count > columns->count)) {
            best = known;
            *columns = trial;
            line = ((const SheetRow *)top.rows.data)[trial.row].line;
        }
        sheet_free(&top);
    }
    return best && check_repeats(columns, line, error);
}

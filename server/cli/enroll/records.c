#include "server/cli/enroll/records.h"

#include "server/base/clock.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t added, changed, unchanged, passed_over, missing, suspended;
} Tally;

// Gives the time up to which an expiry leads to erasure.
static bool read_collection(Records *records, int64_t *erased_until) {
    Remote *remote = records->remote;
    const char *name = remote->arguments[0];
    cJSON *collection;
    if (!remote_call(remote, (ClientRequest){"GET", .path = {"collections", name}}, &collection))
        return strcmp(remote->error.code, "collection_not_found") == 0;
    const double days = member_number(collection, "erase_expired_days");
    if (days >= 0)
        *erased_until = clock_days_ago(days);
    cJSON_Delete(collection);
    ClientRequest request = {"GET", .path = {"collections", name, "identities"}};
    return remote_gather(remote, request, "identities", 0, &records->everyone);
}

// An id that has lost its zeros would make a second person, and leave the first as they were.
static void check_spelling(Records *records, const Stored *stored) {
    Roster *roster = records->roster;
    const char *name = member_text(stored->record, "name");
    size_t index;
    if (stored->listed || lookup_find(&roster->names, name, &index) != MATCH_LOOSE ||
        records->records[index])
        return;
    roster_complain(roster, roster->people[index].line,
                    "The id %.60s is new, but the collection has %.60s. %s "
                    "Correct the list, or rename them with `faced people set --name`.",
                    roster->people[index].name, name,
                    *name == '0' ? "A spreadsheet drops leading zeros unless the column is text."
                                 : "They are probably one person.");
}

bool records_compare(Records *records) {
    Roster *roster = records->roster;
    FacedError *error = &records->remote->error;
    int64_t erased_until = INT64_MIN;
    if (!read_collection(records, &erased_until))
        return false;
    const size_t room = (size_t)cJSON_GetArraySize(records->everyone) + 1;
    if (!(records->stored = faced_allocate(room * sizeof(Stored), error)) ||
        !(records->records = faced_allocate(roster->count * sizeof(const cJSON *), error)))
        return false;
    for (const cJSON *record = cJSON_GetArrayItem(records->everyone, 0); record;
         record = record->next) {
        size_t index;
        const bool listed =
            lookup_find(&roster->names, member_text(record, "name"), &index) == MATCH_EXACT;
        records->stored[records->count++] = (Stored){record, listed};
        if (listed)
            records->records[index] = record;
    }
    for (size_t i = 0; i < records->count; i++)
        check_spelling(records, &records->stored[i]);
    for (size_t i = 0; i < roster->count; i++)
        roster->people[i].passed_over = roster->people[i].expires_at <= erased_until;
    return true;
}

static bool has_text(const cJSON *array, const char *text) {
    for (const cJSON *item = cJSON_GetArrayItem(array, 0); item; item = item->next)
        if (cJSON_IsString(item) && strcmp(item->valuestring, text) == 0)
            return true;
    return false;
}

// The order of groups does not count, and what is absent is as null or empty.
static bool is_same(const cJSON *wanted, const cJSON *stored) {
    if (!cJSON_IsArray(wanted))
        return stored ? cJSON_Compare(wanted, stored, true) : cJSON_IsNull(wanted);
    for (const cJSON *item = wanted->child; item; item = item->next)
        if (!has_text(stored, item->valuestring))
            return false;
    return cJSON_GetArraySize(wanted) == cJSON_GetArraySize(stored);
}

static const cJSON *stored_part(const cJSON *record, const cJSON *field) {
    return member(record, cJSON_IsObject(field) ? "metadata" : field->string);
}

// Leaves only the fields that differ from the record.
static void drop_same(cJSON *fields, const cJSON *record) {
    for (cJSON *field = fields->child, *next; field; field = next) {
        next = field->next;
        if (cJSON_IsObject(field))
            drop_same(field, stored_part(record, field));
        if (cJSON_IsObject(field) ? !field->child : is_same(field, stored_part(record, field)))
            cJSON_Delete(cJSON_DetachItemViaPointer(fields, field));
    }
}

static void print_fields(const cJSON *fields, const cJSON *record, bool is_new, const char *gap) {
    for (const cJSON *field = fields->child; field; field = field->next, gap = "; ") {
        if (cJSON_IsObject(field)) {
            print_fields(field, stored_part(record, field), is_new, gap);
            continue;
        }
        char lead[100];
        snprintf(lead, sizeof lead, "%s%s %s", gap, field->string, is_new ? "" : "from ");
        if (!is_new)
            terminal_value(stdout, lead, stored_part(record, field));
        terminal_value(stdout, is_new ? lead : " to ", field);
    }
}

static bool send_fields(Remote *remote, const char *method, const char *name, const cJSON *fields) {
    ClientRequest request = {
        method, .path = {"collections", remote->arguments[0], "identities", name}, .json = fields};
    return remote_flag(remote, "dry-run") || remote_call(remote, request, NULL);
}

static bool write_person(const Records *records, const Listed *person, const cJSON *record,
                         Tally *tally) {
    Remote *remote = records->remote;
    const bool dry = remote_flag(remote, "dry-run");
    if (person->passed_over && !record) {
        tally->passed_over++;
        terminal_line(
            stdout, "Passed over %s, whose expiry is so long past that the collection erases them.",
            person->name);
        return true;
    }
    if (cJSON_IsFalse(member(record, "enabled")) && !member(person->fields, "enabled"))
        terminal_line(stdout, "%s is in the list, and stays suspended.", person->name);
    drop_same(person->fields, record);
    if (record && !person->fields->child) {
        tally->unchanged++;
        return true;
    }
    // PATCH does not bring back someone who was erased a moment ago.
    if (!send_fields(remote, record ? "PATCH" : "PUT", person->name, person->fields)) {
        const FacedErrorKind kind = remote->error.kind;
        if (kind != FACED_INVALID && kind != FACED_TOO_LARGE &&
            strcmp(remote->error.code, "identity_not_found") != 0)
            return false;
        remote_refuse(remote, person->name, remote->error.message);
        return true;
    }
    ++*(record ? &tally->changed : &tally->added);
    // On the first run every line would only repeat the list.
    if (dry || records->count) {
        const char *verb =
            record ? (dry ? "Would change " : "Changed ") : (dry ? "Would add " : "Added ");
        terminal_value(stdout, verb,
                       &(cJSON){.type = cJSON_String, .valuestring = (char *)person->name});
        print_fields(person->fields, record, !record, ": ");
        putchar('\n');
    }
    return true;
}

static bool is_exempt(const Remote *remote, const cJSON *record) {
    const char *groups = remote_flag(remote, "except-group");
    for (char group[SHEET_MAX_CELL + 1]; groups && cell_next(&groups, group);)
        if (has_text(member(record, "groups"), group))
            return true;
    return false;
}

// A group that is misspelt spares no one.
static void tell_of_empty_groups(const Records *records) {
    const char *groups = remote_flag(records->remote, "except-group");
    for (char group[SHEET_MAX_CELL + 1]; groups && cell_next(&groups, group);) {
        size_t i = 0;
        while (i < records->count && !has_text(member(records->stored[i].record, "groups"), group))
            i++;
        if (i == records->count)
            terminal_line(stderr, "The group \"%s\" of --except-group has no members.", group);
    }
}

static bool write_missing(Remote *remote, const cJSON *record, Tally *tally) {
    const char *name = member_text(record, "name");
    if (is_exempt(remote, record))
        return true;
    tally->missing++;
    if (!cJSON_IsTrue(member(record, "enabled")))
        return true;
    if (!remote_flag(remote, "suspend-missing")) {
        terminal_line(stdout, "%s is not in the list. --suspend-missing would suspend them.", name);
        return true;
    }
    cJSON off = {.type = cJSON_False, .string = "enabled"};
    if (!send_fields(remote, "PATCH", name, &(cJSON){.type = cJSON_Object, .child = &off}))
        return strcmp(remote->error.code, "identity_not_found") == 0;
    tally->suspended++;
    terminal_line(stdout, "%s %s, who is not in the list.",
                  remote_flag(remote, "dry-run") ? "Would suspend" : "Suspended", name);
    return true;
}

bool records_write(const Records *records) {
    const Roster *roster = records->roster;
    tell_of_empty_groups(records);
    Tally tally = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < roster->count; i++) {
        terminal_progress("People", (double)i / (double)roster->count);
        ok = write_person(records, &roster->people[i], records->records[i], &tally);
    }
    for (size_t i = 0; ok && i < records->count; i++)
        ok = records->stored[i].listed ||
             write_missing(records->remote, records->stored[i].record, &tally);
    terminal_line(stdout,
                  "People: %zu new, %zu changed, %zu unchanged, %zu passed over, %zu not in the "
                  "list, %zu suspended.",
                  tally.added, tally.changed, tally.unchanged, tally.passed_over, tally.missing,
                  tally.suspended);
    return ok;
}

void records_free(Records *records) {
    cJSON_Delete(records->everyone);
    free(records->stored);
    free(records->records);
}

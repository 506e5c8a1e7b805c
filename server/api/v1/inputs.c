#include "server/api/v1/inputs.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_LIMIT = 100, MAX_LIMIT = 1000, MAX_ID_DIGITS = 18 };

FacedBytes read_input(Fields *fields, const FacedRecipe *recipe) {
    FacedBytes input = {0};
    if (recipe->input == FACED_INPUT_MATRIX) {
        fields_require(fields, "matrix");
        fields_matrix(fields, "matrix", recipe->size, &input);
    } else {
        fields_require(fields, "image");
        fields_file(fields, "image", &input);
    }
    return input;
}

const char *read_identity(Fields *fields) {
    const char *identity = "";
    fields_require(fields, "identity");
    fields_text(fields, "identity", &identity);
    return identity;
}

bool read_path_name(Request *request, PersonName *name) {
    return fields_done(request->fields) &&
           person_name_normalise(request->argument, name, &request->error);
}

bool read_group(Request *request, GroupName *group) {
    const char *text;
    return !fields_text(request->fields, "group", &text) ||
           group_name_parse(text, group, &request->error);
}

bool read_false_match_rate(Fields *fields, double *rate) {
    return fields_number(fields, "false_match_rate", FACED_MIN_FALSE_MATCH_RATE,
                         FACED_MAX_FALSE_MATCH_RATE, rate);
}

bool read_page(Request *request, const char *key, bool by_name, Page *page) {
    const char *cursor = "";
    page->limit = DEFAULT_LIMIT;
    fields_integer(request->fields, "limit", 1, MAX_LIMIT, &page->limit);
    fields_text(request->fields, "cursor", &cursor);
    if (!fields_done(request->fields))
        return false;
    json_object(&request->json, NULL);
    json_array(&request->json, key);

    const size_t length = by_name ? strcspn(cursor, ".") : 0;
    const char *digits = cursor + length + (by_name && cursor[length]);
    char text[PERSON_NAME_SIZE] = "";
    size_t size;
    struct base16_decode_ctx context;
    base16_decode_init(&context);
    if (strlen(digits) <= MAX_ID_DIGITS && !digits[strspn(digits, "0123456789")] &&
        length < 2 * sizeof text - 1 &&
        base16_decode_update(&context, &size, (uint8_t *)text, length, cursor) &&
        base16_decode_final(&context)) {
        page->id = *digits ? strtoll(digits, NULL, 10) : page->id;
        bool ok = !length || person_name_normalise(text, &page->name, &request->error);
        if (ok || request->error.kind != FACED_INVALID)
            return ok;
    }
    return faced_fail(&request->error, FACED_INVALID, "invalid_cursor",
                      "The cursor is not one of this list. Send \"next_cursor\" as it came.");
}

void end_page(Request *request, const Page *page) {
    char cursor[2 * PERSON_NAME_SIZE + MAX_ID_DIGITS + 4];
    const size_t length = strlen(page->name.text);
    base16_encode_update(cursor, length, (const uint8_t *)page->name.text);
    snprintf(cursor + 2 * length, sizeof cursor - 2 * length, "%s%" PRId64, length ? "." : "",
             page->id);
    json_end(&request->json);
    json_text(&request->json, "next_cursor", page->more ? cursor : NULL);
}

bool reply_page(Request *request, const Page *page) {
    end_page(request, page);
    return reply_json(request, 200);
}

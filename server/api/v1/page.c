#include "server/api/v1/page.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_LIMIT = 100, MAX_LIMIT = 1000, MAX_ID_DIGITS = 18 };

Page page_open(Request *request, const char *key) {
    Page page = {.limit = DEFAULT_LIMIT, .cursor = ""};
    fields_integer(request->fields, "limit", 1, MAX_LIMIT, &page.limit);
    fields_text(request->fields, "cursor", &page.cursor);
    json_object(&request->json, NULL);
    json_array(&request->json, key);
    return page;
}

static bool refuse_cursor(Request *request) {
    return faced_fail(&request->error, FACED_INVALID, "invalid_cursor",
                      "The cursor is not one of this list. Send \"next_cursor\" as it came.");
}

bool page_id(Request *request, const Page *page, int64_t *id) {
    size_t length = strlen(page->cursor);
    if (length > MAX_ID_DIGITS || strspn(page->cursor, "0123456789") != length)
        return refuse_cursor(request);
    if (length)
        *id = strtoll(page->cursor, NULL, 10);
    return true;
}

bool page_name(Request *request, const Page *page, PersonName *name) {
    char text[PERSON_NAME_SIZE] = "";
    size_t length = strlen(page->cursor), size;
    struct base16_decode_ctx context;
    base16_decode_init(&context);
    bool valid = length < 2 * sizeof text - 1 &&
                 base16_decode_update(&context, &size, (uint8_t *)text, length, page->cursor) &&
                 base16_decode_final(&context);
    if (!valid)
        return refuse_cursor(request);
    return person_name_normalise(text, name, &request->error) ||
           (request->error.kind == FACED_INVALID && refuse_cursor(request));
}

static bool takes(Page *page) {
    page->more = page->taken == page->limit;
    page->taken += !page->more;
    return !page->more;
}

bool page_takes_id(Page *page, int64_t id) {
    if (!takes(page))
        return false;
    snprintf(page->next, sizeof page->next, "%" PRId64, id);
    return true;
}

bool page_takes_name(Page *page, const char *name) {
    if (!takes(page))
        return false;
    size_t length = strnlen(name, PERSON_NAME_SIZE - 1);
    base16_encode_update(page->next, length, (const uint8_t *)name);
    page->next[BASE16_ENCODE_LENGTH(length)] = '\0';
    return true;
}

bool page_reply(Request *request, const Page *page) {
    json_end(&request->json);
    json_text(&request->json, "next_cursor", page->more ? page->next : NULL);
    return reply_json(request, 200);
}

// The `limit` and `cursor` of a list. A handler asks the store for one row more than the limit,
// and writes each row that the page takes.
#pragma once

#include "server/api/request.h"

typedef struct {
    int limit, taken;
    const char *cursor; // empty on the first page
    bool more;
    char next[2 * PERSON_NAME_SIZE]; // the cursor after the last row taken
} Page;

// Reads both fields, and opens the reply's list under `key`.
Page page_open(Request *request, const char *key);
// The cursor as an id, left as it is on the first page, or as a name.
bool page_id(Request *request, const Page *page, int64_t *id);
bool page_name(Request *request, const Page *page, PersonName *name);

bool page_takes_id(Page *page, int64_t id);
bool page_takes_name(Page *page, const char *name);
bool page_reply(Request *request, const Page *page);

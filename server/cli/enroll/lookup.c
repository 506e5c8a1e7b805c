#include "server/cli/enroll/lookup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

typedef struct {
    char *key;        // the loose name, and after it the text
    const char *text; // in that allocation
    size_t value;
} Entry;

LooseName loose_name(const char *text) {
    LooseName name;
    const utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                      UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_LUMP;
    utf8proc_int32_t folded[sizeof name.text + 1];
    const utf8proc_ssize_t most = sizeof name.text,
                           count =
                               utf8proc_decompose((const uint8_t *)text, 0, folded, most, options);
    if (count >= 0 && count <= most && utf8proc_reencode(folded, count, options) >= 0)
        text = (const char *)folded;
    if (!text[strspn(text, "0123456789")])
        while (text[0] == '0' && text[1])
            text++;
    char *end = name.text;
    for (; *text && end + 1 < name.text + sizeof name.text; text++)
        if (!strchr(" _-", *text))
            *end++ = *text;
        else if (end > name.text && text[1] && !strchr(" _-", text[1]))
            *end++ = ' ';
    *end = '\0';
    return name;
}

bool lookup_add(Lookup *lookup, const char *text, size_t value, FacedError *error) {
    const LooseName key = loose_name(text);
    Entry entry = {.value = value};
    if (!faced_buffer_reserve(&lookup->entries, sizeof entry, error))
        return false;
    if (asprintf(&entry.key, "%s%c%s", key.text, '\0', text) < 0)
        return faced_out_of_memory(error);
    entry.text = entry.key + strlen(entry.key) + 1;
    lookup->sorted = false;
    return faced_buffer_append(&lookup->entries, &entry, sizeof entry, error);
}

// A NULL text stands for any.
static int compare(const Entry *entry, const char *key, const char *text) {
    const int order = strcmp(entry->key, key);
    return order || !text ? order : strcmp(entry->text, text);
}

static int in_order(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    const int order = compare(a, b->key, b->text);
    return order ? order : (a->value > b->value) - (a->value < b->value);
}

static Match find(const Entry *entries, size_t count, const char *key, const char *text,
                  size_t *value) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (compare(&entries[middle], key, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count || compare(&entries[low], key, text) != 0)
        return MATCH_NONE;
    *value = entries[low].value;
    if (low + 1 < count && compare(&entries[low + 1], key, text) == 0)
        return MATCH_SEVERAL;
    return text ? MATCH_EXACT : MATCH_LOOSE;
}

Match lookup_find(Lookup *lookup, const char *text, size_t *value) {
    Entry *entries = (Entry *)lookup->entries.data;
    const size_t count = lookup->entries.size / sizeof *entries;
    if (count && !lookup->sorted)
        qsort(entries, count, sizeof *entries, in_order);
    lookup->sorted = true;
    const LooseName key = loose_name(text);
    const Match exact = find(entries, count, key.text, text, value);
    return exact ? exact : find(entries, count, key.text, NULL, value);
}

void lookup_free(Lookup *lookup) {
    const Entry *entries = (Entry *)lookup->entries.data;
    for (size_t i = 0; i < lookup->entries.size / sizeof *entries; i++)
        free(entries[i].key);
    faced_buffer_free(&lookup->entries);
}

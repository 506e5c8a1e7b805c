#include "server/service/metadata.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// cJSON would round numbers as it prints them, so they become text that reads back the same.
static bool keep_digits(cJSON *item, FacedError *error) {
    for (cJSON *child = item->child; child; child = child->next)
        if (!keep_digits(child, error))
            return false;
    if (!cJSON_IsNumber(item))
        return true;
    double value = item->valuedouble;
    if (!(fabs(value) < 0x1p53))
        return faced_fail(error, FACED_INVALID, "invalid_metadata",
                          "A number in the metadata is too large to keep exactly. Send it as a "
                          "string.");
    enum { SIZE = 32, LEAST_DIGITS = 15, MOST_DIGITS = 17 };
    if (!(item->valuestring = cJSON_malloc(SIZE)))
        return faced_out_of_memory(error);
    item->type = cJSON_Raw | (item->type & cJSON_StringIsConst);
    for (int digits = value == trunc(value) ? MOST_DIGITS : LEAST_DIGITS;; digits++) {
        snprintf(item->valuestring, SIZE, "%.*g", digits, value);
        if (digits == MOST_DIGITS || strtod(item->valuestring, NULL) == value)
            return true;
    }
}

static char *print_within_limit(const cJSON *metadata, FacedError *error) {
    char *text = cJSON_PrintUnformatted(metadata);
    if (text && strlen(text) <= MAX_METADATA_SIZE)
        return text;
    if (text)
        faced_error_set(error, FACED_TOO_LARGE, "metadata_too_large",
                        "The metadata takes %zu bytes as JSON. Keep it within %d.", strlen(text),
                        MAX_METADATA_SIZE);
    else
        faced_out_of_memory(error);
    cJSON_free(text);
    return NULL;
}

char *metadata_print(const cJSON *metadata, FacedError *error) {
    if (!cJSON_IsObject(metadata)) {
        faced_error_set(error, FACED_INVALID, "invalid_metadata",
                        "Metadata must be a JSON object, or null for none.");
        return NULL;
    }
    // The first printing refuses a huge object before it is copied.
    char *text = print_within_limit(metadata, error);
    if (!text)
        return NULL;
    cJSON_free(text);
    cJSON *copy = cJSON_Duplicate(metadata, true);
    bool ok = copy ? keep_digits(copy, error) : faced_out_of_memory(error);
    text = ok ? print_within_limit(copy, error) : NULL;
    cJSON_Delete(copy);
    return text;
}

// False if memory ran out.
static bool merge(cJSON *target, const cJSON *patch) {
    for (const cJSON *member = patch->child; member; member = member->next) {
        cJSON *old = cJSON_GetObjectItemCaseSensitive(target, member->string), *value = old;
        if (!cJSON_IsObject(member) || !cJSON_IsObject(old)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(target, old));
            if (cJSON_IsNull(member))
                continue;
            value = cJSON_IsObject(member) ? cJSON_CreateObject() : cJSON_Duplicate(member, true);
            if (!cJSON_AddItemToObject(target, member->string, value)) {
                cJSON_Delete(value);
                return false;
            }
        }
        if (cJSON_IsObject(member) && !merge(value, member))
            return false;
    }
    return true;
}

char *metadata_patch(const char *stored, const cJSON *patch, FacedError *error) {
    // Checked first, since merging takes quadratic time.
    char *text = metadata_print(patch, error);
    if (!text)
        return NULL;
    cJSON_free(text);
    cJSON *metadata = cJSON_Parse(stored ? stored : "{}");
    const bool merged = (metadata && merge(metadata, patch)) || faced_out_of_memory(error);
    text = merged ? metadata_print(metadata, error) : NULL;
    cJSON_Delete(metadata);
    return text;
}

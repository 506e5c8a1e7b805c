#include "server/base/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool refuse(FacedError *error, const char *problem) {
    return faced_fail(error, FACED_INVALID, "invalid_name", "A person's name %s.", problem);
}

static bool refuse_length(FacedError *error) {
    return faced_fail(error, FACED_INVALID, "invalid_name",
                      "A person's name may have at most %d bytes of UTF-8.", PERSON_NAME_SIZE - 1);
}

static bool map(const char *text, utf8proc_option_t options, char *mapped, size_t size,
                FacedError *error) {
    utf8proc_uint8_t *result = NULL;
    utf8proc_ssize_t length =
        utf8proc_map((const utf8proc_uint8_t *)text, 0, &result,
                     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options);
    if (length < 0)
        return length == UTF8PROC_ERROR_NOMEM ? faced_out_of_memory(error)
                                              : refuse(error, "must be valid UTF-8");
    bool fits = (size_t)length < size;
    if (fits)
        memcpy(mapped, result, length + 1);
    free(result);
    return fits || refuse_length(error);
}

bool person_name_normalise(const char *text, PersonName *name, FacedError *error) {
    // Composing cannot shrink this much text to fit, and takes quadratic time at worst.
    if (strlen(text) > sizeof name->folded)
        return refuse_length(error);
    return map(text, 0, name->text, sizeof name->text, error) &&
           map(name->text, UTF8PROC_CASEFOLD, name->folded, sizeof name->folded, error);
}

bool person_name_parse(const char *text, PersonName *name, FacedError *error) {
    if (!person_name_normalise(text, name, error))
        return false;
    bool visible = false;
    for (const char *next = name->text; *next;) {
        utf8proc_int32_t character;
        next += utf8proc_iterate((const utf8proc_uint8_t *)next, -1, &character);
        utf8proc_category_t category = utf8proc_category(character);
        if (category == UTF8PROC_CATEGORY_CC)
            return refuse(error, "cannot hold a control character, such as a tab or line break");
        visible |= category != UTF8PROC_CATEGORY_ZS && category != UTF8PROC_CATEGORY_CF;
    }
    if (!visible)
        return refuse(error, "cannot be blank");
    if (strcmp(name->text, ".") == 0 || strcmp(name->text, "..") == 0)
        return refuse(error, "cannot be \".\" or \"..\", which clients drop from URLs");
    return true;
}

bool collection_name_check(const char *name, FacedError *error) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    size_t length = strlen(name);
    if (length < COLLECTION_NAME_SIZE && strspn(name, allowed) == length && !strchr("._-", *name))
        return true;
    return faced_fail(error, FACED_INVALID, "invalid_name",
                      "A collection's name has 1 to %d ASCII letters, digits, dots, hyphens and "
                      "underscores, and starts with a letter or digit.",
                      COLLECTION_NAME_SIZE - 1);
}

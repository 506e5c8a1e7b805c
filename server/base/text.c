#include "server/base/text.h"

#include "core/base/common.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

FacedBytes text_trim(FacedBytes text) {
    while (text.size && isspace(*text.data))
        text = (FacedBytes){text.data + 1, text.size - 1};
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

FacedBytes text_first_line(const char *text) {
    return text_trim((FacedBytes){(const uint8_t *)text, strcspn(text, "\r\n")});
}

size_t text_character_size(const uint8_t *text, size_t size) {
    if (*text < 0x80)
        return *text != 0;
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate(text, (utf8proc_ssize_t)size, &character);
    return length > 0 ? (size_t)length : 0;
}

bool text_valid(FacedBytes text) {
    for (size_t at = 0, length; at < text.size; at += length) {
        length = text_character_size(text.data + at, text.size - at);
        if (!length)
            return false;
    }
    return true;
}

char *text_escape_json(char *destination, FacedBytes text) {
    for (size_t at = 0; at < text.size;) {
        uint8_t first = text.data[at];
        size_t length = 1;
        if (first == '"' || first == '\\')
            *destination++ = '\\';
        if (first < ' ')
            destination += sprintf(destination, "\\u%04x", first);
        else if (first < 0x80)
            *destination++ = (char)first;
        else if ((length = text_character_size(text.data + at, text.size - at)))
            destination = mempcpy(destination, text.data + at, length);
        else
            destination = mempcpy(destination, "\xEF\xBF\xBD", 3);
        at += FACED_MAX(length, 1);
    }
    return destination;
}

char *text_digits(char *destination, uint64_t value, int width) {
    int count = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        count++;
    count = FACED_MAX(count, width);
    for (int i = count - 1; i >= 0; i--, value /= 10)
        destination[i] = (char)('0' + value % 10);
    return destination + count;
}

bool text_to_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

bool text_to_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool text_to_flag(const char *text, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < FACED_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    return false;
}

bool text_to_choice(const char *text, const char *const *choices, int *value) {
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
    return false;
}

void text_list_choices(char *destination, size_t size, const char *const *choices) {
    *destination = 0;
    for (size_t i = 0, used = 0; choices[i] && used < size; i++) {
        const char *separator = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(destination + used, size - used, "%s%s", separator, choices[i]);
    }
}

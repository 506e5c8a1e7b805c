#include "server/cli/common/terminal.h"

#include "core/base/common.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum { BAR_WIDTH = 40, MAX_COLUMNS = 16, GAP = 2, REPLACEMENT = 0xfffd };

// Control characters, and those that break a line or reorder the text around them.
static bool is_control(utf8proc_int32_t character) {
    return utf8proc_category(character) == UTF8PROC_CATEGORY_CC ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

// Gives the width on the screen. A NULL stream only measures.
static int write_escaped(FILE *stream, const char *text) {
    int width = 0;
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
        bool escaped = size < 1 || is_control(character);
        if (stream && escaped)
            fprintf(stream, "\\u%04x", size < 1 ? REPLACEMENT : (unsigned)character);
        else if (stream)
            fwrite(text, 1, (size_t)size, stream);
        width += escaped ? (int)strlen("\\u0000") : utf8proc_charwidth(character);
        text += FACED_MAX(size, 1);
    }
    return width;
}

void terminal_progress(const char *work, double fraction) {
    static const char full[BAR_WIDTH + 1] = "########################################";
    if (isatty(STDERR_FILENO) && fraction >= 0 && fraction <= 1)
        fprintf(stderr, "%-11s [%-*.*s] %3.0f%%\r", work, BAR_WIDTH, (int)(fraction * BAR_WIDTH),
                full, 100 * fraction);
}

void terminal_status(const char *text) {
    if (!isatty(STDERR_FILENO))
        return;
    // A line that wrapped could not be taken back, so wrapping is turned off for it.
    fputs("\033[K\033[?7l", stderr);
    write_escaped(stderr, text);
    fputs("\033[?7h\r", stderr);
}

void terminal_clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}

void terminal_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line;
    if (vasprintf(&line, format, arguments) < 0)
        line = NULL;
    va_end(arguments);
    terminal_clear_progress();
    write_escaped(stream, line ? line : "Out of memory.");
    fputc('\n', stream);
    free(line);
}

bool terminal_json(const cJSON *value, FacedError *error) {
    char *text = cJSON_PrintUnformatted(value);
    if (!text)
        return faced_out_of_memory(error);
    terminal_clear_progress();
    write_escaped(stdout, text);
    putchar('\n');
    cJSON_free(text);
    return true;
}

bool terminal_flush(FacedError *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           faced_fail(error, FACED_INTERNAL, "cannot_write", "Cannot write the output: %m.");
}

VerdictText verdict_text(const cJSON *face) {
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(face, "identity")),
               *code = cJSON_GetStringValue(cJSON_GetObjectItem(face, "reason"));
    VerdictText verdict;
    if (name) {
        copy_text(verdict.text, name);
        return verdict;
    }
    snprintf(verdict.text, sizeof verdict.text, "(%.31s)",
             !code || strcmp(code, "stranger") == 0 ? "unknown" : code);
    for (char *gap = verdict.text; (gap = strchr(gap, '_'));)
        *gap = ' ';
    return verdict;
}

// A NULL stream only measures.
static int write_value(FILE *stream, const cJSON *value) {
    char number[32];
    if (cJSON_IsString(value) && *value->valuestring)
        return write_escaped(stream, value->valuestring);
    if (cJSON_IsBool(value))
        return write_escaped(stream, cJSON_IsTrue(value) ? "yes" : "no");
    if (cJSON_IsNumber(value)) {
        snprintf(number, sizeof number, "%.15g", value->valuedouble);
        return write_escaped(stream, number);
    }
    if (!value || !value->child)
        return write_escaped(stream, "-");
    int width = 0;
    for (const cJSON *item = value->child; item; item = item->next) {
        if (cJSON_IsObject(value)) {
            width += write_escaped(stream, item->string);
            width += write_escaped(stream, "=");
        }
        width += write_value(stream, item);
        width += write_escaped(stream, item->next ? ", " : "");
    }
    return width;
}

void terminal_value(FILE *stream, const char *lead, const cJSON *value) {
    terminal_clear_progress();
    write_escaped(stream, lead);
    write_value(stream, value);
}

// The heading, if there is no row. A NULL stream only measures.
static int write_cell(FILE *stream, const cJSON *row, const char *column) {
    if (row)
        return write_value(stream, cJSON_GetObjectItemCaseSensitive(row, column));
    char heading[32];
    snprintf(heading, sizeof heading, "%s", column);
    for (char *letter = heading; *letter; letter++)
        *letter = (char)toupper(*letter);
    return write_escaped(stream, heading);
}

static void write_row(const cJSON *row, const char *const *columns, const int *widths) {
    for (size_t i = 0; columns[i]; i++) {
        int width = write_cell(stdout, row, columns[i]);
        printf("%*s", columns[i + 1] ? widths[i] - width + GAP : 0, "");
    }
    putchar('\n');
}

void terminal_table(const cJSON *rows, const char *const *columns) {
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; columns[i]; i++) {
        assert(i < MAX_COLUMNS);
        widths[i] = write_cell(NULL, NULL, columns[i]);
        for (const cJSON *row = rows->child; row; row = row->next) {
            int width = write_cell(NULL, row, columns[i]);
            widths[i] = FACED_MAX(widths[i], width);
        }
    }
    terminal_clear_progress();
    write_row(NULL, columns, widths);
    for (const cJSON *row = rows->child; row; row = row->next)
        write_row(row, columns, widths);
}

void terminal_record(const cJSON *object) {
    int widest = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        const int width = write_escaped(NULL, item->string);
        widest = FACED_MAX(widest, width);
    }
    for (const cJSON *item = object->child; item; item = item->next) {
        const int width = write_escaped(stdout, item->string);
        printf("%*s", widest - width + GAP, "");
        write_value(stdout, item);
        putchar('\n');
    }
}

#include "server/cli/terminal.h"

#include "core/base/common.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum { BAR_WIDTH = 40, GAP = 2, REPLACEMENT = 0xfffd };

// Control characters, and those that break a line or reorder the text around them.
static bool is_obeyed(utf8proc_int32_t character) {
    return utf8proc_category(character) == UTF8PROC_CATEGORY_CC ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

// Gives the width on the screen. A NULL stream only measures.
static int write_harmless(FILE *stream, const char *text) {
    int width = 0;
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
        bool escaped = size < 1 || is_obeyed(character);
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

void terminal_clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}

static char *format_text(const char *format, va_list arguments) {
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

void terminal_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = format_text(format, arguments);
    va_end(arguments);
    terminal_clear_progress();
    write_harmless(stream, line ? line : "Out of memory.");
    fputc('\n', stream);
    free(line);
}

bool terminal_json(const cJSON *value, FacedError *error) {
    char *text = cJSON_PrintUnformatted(value);
    if (!text)
        return faced_out_of_memory(error);
    terminal_clear_progress();
    write_harmless(stdout, text);
    putchar('\n');
    cJSON_free(text);
    return true;
}

void table_cell(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *cell = format_text(format, arguments);
    va_end(arguments);
    FacedError error;
    table->failed |= !cell || !faced_buffer_append(&table->cells, cell, strlen(cell) + 1, &error);
    free(cell);
}

static void print_aligned(const Table *table, int *widths) {
    const char *first = (const char *)table->cells.data, *end = first + table->cells.size;
    size_t i = 0;
    for (const char *cell = first; cell < end;
         cell += strlen(cell) + 1, i = (i + 1) % table->columns) {
        int width = write_harmless(NULL, cell);
        widths[i] = FACED_MAX(widths[i], width);
    }
    for (const char *cell = first; cell < end;
         cell += strlen(cell) + 1, i = (i + 1) % table->columns) {
        int width = write_harmless(stdout, cell);
        if (i + 1 < table->columns)
            printf("%*s", widths[i] - width + GAP, "");
        else
            putchar('\n');
    }
}

bool table_print(Table *table, FacedError *error) {
    int *widths = calloc(table->columns, sizeof *widths);
    bool ok = (widths && !table->failed) || faced_out_of_memory(error);
    terminal_clear_progress();
    if (ok)
        print_aligned(table, widths);
    free(widths);
    faced_buffer_free(&table->cells);
    return ok;
}

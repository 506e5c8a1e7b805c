#include "server/cli/enroll/sheet.h"

#include "server/base/text.h"

#include <csv.h>
#include <iconv.h>
#include <stdlib.h>
#include <utf8proc.h>

#define SAVE_AGAIN "Save it as \"CSV UTF-8\"."

static bool begins_with(FacedBytes bytes, const char *front) {
    return bytes.size >= strlen(front) && memcmp(bytes.data, front, strlen(front)) == 0;
}

// The line of `place`, whether lines end in LF, CRLF or CR.
static size_t line_at(const uint8_t *text, size_t place) {
    size_t line = 1;
    for (size_t i = 0; i < place; i++)
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return line;
}

// A file that has any character of UTF-8 beyond ASCII is meant as that, even if it is damaged.
static const char *choose_encoding(FacedBytes file, size_t *assumed_on) {
    if (begins_with(file, "\xFF\xFE") || begins_with(file, "\xFE\xFF"))
        return "UTF-16";
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < file.size; i++)
        if (file.data[i] >= 0x80 && text_character_size(file.data + i, file.size - i))
            return "UTF-8";
        else if (file.data[i] >= 0x80)
            first = FACED_MIN(first, i);
    if (first != SIZE_MAX)
        *assumed_on = line_at(file.data, first);
    return "WINDOWS-1252";
}

static bool convert(FacedBytes file, const char *encoding, FacedBuffer *text, FacedError *error) {
    size_t left = file.size, room = 4 * file.size;
    if (!faced_buffer_reserve(text, room + 1, error))
        return false;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return refuse_list(error, "There is no encoding \"%.40s\". `iconv -l` lists them.",
                           encoding);
    char *in = (char *)file.data, *out = (char *)text->data;
    const bool ok = iconv(converter, &in, &left, &out, &room) != (size_t)-1 &&
                    iconv(converter, NULL, NULL, &out, &room) != (size_t)-1;
    iconv_close(converter);
    *out = '\0';
    text->size = (size_t)(out - (char *)text->data);
    const size_t length = strlen((char *)text->data);
    if (length < text->size)
        return refuse_list(
            error,
            "Line %zu has a NUL byte. If the file is UTF-16 without a byte order mark, add "
            "--encoding utf-16le. If not, save it as \"CSV UTF-8\".",
            line_at(text->data, length));
    return ok || refuse_list(error,
                             "Line %zu is not in %.40s. Name the encoding with --encoding, or save "
                             "the file as \"CSV UTF-8\".",
                             line_at(text->data, length), encoding);
}

static void simplify_blanks(FacedBuffer *text) {
    static const char *const swaps[][2] = {{"\r\n", "\n"},  {"\r", "\n"},   {"\u00a0", " "},
                                           {"\u202f", " "}, {"\u200b", ""}, {"\ufeff", ""}};
    char *out = (char *)text->data;
    for (const char *in = out; *in;) {
        size_t i = 0;
        while (i < FACED_COUNT(swaps) &&
               (*in != *swaps[i][0] || strncmp(in, swaps[i][0], strlen(swaps[i][0])) != 0))
            i++;
        if (i == FACED_COUNT(swaps)) {
            *out++ = *in++;
        } else {
            in += strlen(swaps[i][0]);
            out = mempcpy(out, swaps[i][1], strlen(swaps[i][1]));
        }
    }
    *out = '\0';
    text->size = (size_t)(out - (char *)text->data);
}

bool sheet_decode(FacedBytes file, const char *encoding, FacedBuffer *text, size_t *assumed_on,
                  FacedError *error) {
    *assumed_on = 0;
    if (!file.size)
        return refuse_list(error, "The file is empty.");
    if (begins_with(file, "PK\3\4") || begins_with(file, "\xD0\xCF\x11\xE0"))
        return refuse_list(error,
                           "This is a workbook, such as an .xlsx file, and not CSV. " SAVE_AGAIN);
    if (!convert(file, encoding ? encoding : choose_encoding(file, assumed_on), text, error))
        return false;
    simplify_blanks(text);
    return true;
}

typedef struct {
    Sheet *sheet;
    SheetRow row; // that is being read
    bool lenient; // of quotes that are not doubled, as in 12" or ="007"
    bool ok;
    FacedError *error;
} Reader;

// Some exporters write ="007" to keep a spreadsheet from dropping the zeros.
static FacedBytes unwrap(FacedBytes cell) {
    if (cell.size > 2 && begins_with(cell, "=\"") && cell.data[cell.size - 1] == '"')
        return (FacedBytes){cell.data + 2, cell.size - 3};
    return cell;
}

static bool add_cell(Reader *reader, FacedBytes cell) {
    SheetRow *row = &reader->row;
    FacedError *error = reader->error;
    if (reader->lenient && memchr(cell.data, '\n', cell.size))
        return refuse_list(
            error, "Line %zu has a quote that may not be closed where it should be. " SAVE_AGAIN,
            row->line);
    if (cell.size > SHEET_MAX_CELL)
        return refuse_list(error,
                           "Line %zu has a cell of over %d bytes, or a quote that is not closed.",
                           row->line, SHEET_MAX_CELL);
    if (row->width > SHEET_MAX_COLUMNS)
        return refuse_list(error, "Line %zu has over %d columns.", row->line, SHEET_MAX_COLUMNS);
    FacedBuffer *text = &reader->sheet->text;
    for (; row->filled + 1 < row->width; row->filled++)
        if (!faced_buffer_append(text, "", 1, error))
            return false;
    row->filled++;
    uint8_t *composed = NULL;
    const utf8proc_ssize_t size = utf8proc_map(cell.data, (utf8proc_ssize_t)cell.size, &composed,
                                               UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    const bool ok = size >= 0
                        ? faced_buffer_append(text, composed, (size_t)size + 1, error)
                        : refuse_list(error, "Line %zu: %s", row->line, utf8proc_errmsg(size));
    free(composed);
    return ok;
}

static void on_cell(void *data, size_t size, void *context) {
    Reader *reader = context;
    reader->row.width++;
    const FacedBytes cell = size ? unwrap(text_trim((FacedBytes){data, size})) : (FacedBytes){0};
    reader->ok = reader->ok && (!cell.size || add_cell(reader, cell));
}

static void on_row(int ending, void *context) {
    (void)ending;
    Reader *reader = context;
    Sheet *sheet = reader->sheet;
    if (reader->ok && reader->row.filled)
        reader->ok =
            faced_buffer_append(&sheet->rows, &reader->row, sizeof reader->row, reader->error);
    reader->row = (SheetRow){.offset = sheet->text.size};
}

// By default libcsv would pass over tabs too, even where they separate.
static int is_space(unsigned char character) {
    return character == ' ';
}

// False for a quote out of place. Other failures show in the reader.
static bool read_rows(Reader *reader, const char *text, char separator, size_t most_rows) {
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (reader->lenient ? 0 : CSV_STRICT));
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, 1 << 16);
    bool parsed = true;
    for (size_t line = 1; parsed && reader->ok && *text && sheet_count(reader->sheet) < most_rows;
         line++) {
        const char *end = strchrnul(text, '\n');
        const size_t size = (size_t)(end - text) + (*end == '\n');
        if (!reader->row.line)
            reader->row.line = line;
        parsed = csv_parse(&parser, text, size, on_cell, on_row, reader) == size;
        text += size;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    parsed = parsed && csv_fini(&parser, on_cell, on_row, reader) == 0;
    if (csv_error(&parser) == CSV_ENOMEM)
        reader->ok = faced_out_of_memory(reader->error);
    csv_free(&parser);
    return parsed || !reader->ok;
}

bool sheet_parse(const char *text, char separator, size_t most_rows, Sheet *sheet,
                 FacedError *error) {
    // Stray quotes can be borne only while every row is one line: else one may swallow a row.
    Reader reader = {.sheet = sheet, .ok = true, .error = error};
    if (read_rows(&reader, text, separator, most_rows))
        return reader.ok;
    sheet->text.size = sheet->rows.size = 0;
    reader = (Reader){.sheet = sheet, .lenient = true, .ok = true, .error = error};
    if (read_rows(&reader, text, separator, most_rows))
        return reader.ok;
    return refuse_list(error, "Line %zu opens a quote that is never closed.", reader.row.line);
}

void sheet_free(Sheet *sheet) {
    faced_buffer_free(&sheet->text);
    faced_buffer_free(&sheet->rows);
}

SheetRow sheet_row(const Sheet *sheet, size_t index, const char *cells[SHEET_MAX_COLUMNS]) {
    const SheetRow row = ((const SheetRow *)sheet->rows.data)[index];
    const char *next = (const char *)sheet->text.data + row.offset;
    for (size_t i = 0; i < SHEET_MAX_COLUMNS; i++) {
        cells[i] = i < row.filled ? next : "";
        next += i < row.filled ? strlen(next) + 1 : 0;
    }
    return row;
}

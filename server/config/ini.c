#include "server/config/ini.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <string.h>

enum { MAX_LINE = 4096 };

typedef struct {
    int max_line;
    bool multiline, inline_comments, stop_on_first_error;
} Dialect;

typedef struct {
    FILE *file;
    IniSetter *set;
    void *context;
    int line;
    FacedError fault; // has a code once there is one
} Reader;

static bool malformed(Reader *reader, const char *message) {
    return faced_fail(&reader->fault, FACED_INVALID, "invalid_setting", "%s", message);
}

// LF, CRLF and a lone CR all read as LF.
static int next_byte(FILE *file) {
    int byte = getc(file);
    if (byte != '\r')
        return byte;
    byte = getc(file);
    if (byte != '\n')
        ungetc(byte, file);
    return '\n';
}

// inih would cut a long line, or one with a NUL in it, and pass the rest off as the value.
static char *read_line(char *line, int size, void *context) {
    Reader *reader = context;
    reader->line++;
    int length = 0;
    for (int byte = 0; byte != '\n' && (byte = next_byte(reader->file)) != EOF;) {
        if (!byte || length == size - 1) {
            malformed(reader,
                      byte ? "The line is too long." : "Save the file as UTF-8, not UTF-16.");
            return NULL;
        }
        line[length++] = (char)byte;
    }
    if (ferror(reader->file))
        malformed(reader, strerror(errno));
    line[length] = 0;
    return length ? line : NULL;
}

static bool is_comment(const char *text) {
    return *text == ';' || *text == '#';
}

// NULL if a quote is left open or is followed by more than a comment.
static char *bare_value(char *value) {
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        const char *rest = end ? end + 1 + strspn(end + 1, " \t") : NULL;
        if (!rest || (*rest && !is_comment(rest)))
            return NULL;
        *end = 0;
        return value + 1;
    }
    char *end = value;
    while (*end && !(is_comment(end) && (end == value || isspace((unsigned char)end[-1]))))
        end++;
    while (end > value && isspace((unsigned char)end[-1]))
        end--;
    *end = 0;
    return value;
}

static int take_pair(void *context, const char *section, const char *name, const char *value) {
    (void)section;
    Reader *reader = context;
    char copy[MAX_LINE];
    snprintf(copy, sizeof copy, "%s", value);
    value = bare_value(copy);
    return value ? reader->set(reader->context, name, value, &reader->fault)
                 : malformed(reader, "The quotes must enclose the whole value.");
}

// inih's options are globals, and the networks' manifests are read with the usual ones.
static Dialect swap_dialect(Dialect dialect) {
    Dialect old = {ini_max_line, ini_allow_multiline, ini_allow_inline_comments,
                   ini_stop_on_first_error};
    ini_max_line = dialect.max_line;
    ini_allow_multiline = dialect.multiline;
    ini_allow_inline_comments = dialect.inline_comments;
    ini_stop_on_first_error = dialect.stop_on_first_error;
    return old;
}

bool ini_read(FILE *file, const char *path, IniSetter *set, void *context, FacedError *error) {
    Dialect usual = swap_dialect((Dialect){.max_line = MAX_LINE, .stop_on_first_error = true});
    Reader reader = {.file = file, .set = set, .context = context};
    if (ini_parse_stream(read_line, &reader, take_pair, &reader) != 0 && !reader.fault.code)
        malformed(&reader, "Write each setting as name = value.");
    swap_dialect(usual);
    return !reader.fault.code ||
           faced_fail(error, reader.fault.kind, reader.fault.code, "%s, line %d: %s", path,
                      reader.line, reader.fault.message);
}

#include "server/config/settings.h"

#include "core/base/common.h"
#include "server/base/clock.h"
#include "server/base/text.h"
#include "server/config/resources.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

// OpenBLAS has buffers for 128 callers at once.
enum { MAX_THREADS = 64 };
enum { MAX_NAME = 48, MAX_HELP = 160, MAX_LINE = 4096 };

typedef enum { TEXT, SECRET, CHOICE, INT, INT64, BYTES } SettingType;

typedef struct {
    const char *name;
    SettingType type;
    size_t offset;
    const char *placeholder, *fallback, *help;
    int64_t min, max;
    const char *const *choices;
} Setting;

// A SECRET has no flag, since every user of the machine can read a command line.
// clang-format off
#define AT(member) .offset = offsetof(Settings, member)
static const Setting SETTINGS[] = {
    {"data", TEXT, AT(service.data), "DIR", "./data", "the data folder"},
    {"listen", TEXT, AT(http.listen), "HOST:PORT", "127.0.0.1:8080", "the address to serve"},
    {"models", TEXT, AT(service.models), "DIR", default_models, "the folder with the networks"},
    {"database", TEXT, AT(service.database), "URL", NULL, "postgres://... in place of SQLite"},
    {"admin_key", SECRET, AT(service.admin_key)},
    {"tls_certificate", TEXT, AT(http.tls_certificate), "FILE", NULL, "a PEM certificate chain"},
    {"tls_key", TEXT, AT(http.tls_key), "FILE", NULL, "its PEM private key"},
    {"public_url", TEXT, AT(service.public_url), "URL", NULL,
     "the address that invitations link to"},
    {"allowed_origins", TEXT, AT(http.allowed_origins), "LIST", NULL,
     "other sites whose pages may call the API"},
    {"threads", INT, AT(service.threads), "N", "0", "cores to work on, or 0 for all",
     0, MAX_THREADS},
    {"queue_length", INT, AT(service.queue_length), "N", "256", "requests that may wait for a turn",
     0, 1000000},
    {"max_pixels", INT64, AT(service.max_pixels), "N", "60000000", "pixels in an image",
     1, 1000000000},
    {"max_body", BYTES, AT(http.max_body), "SIZE", "64M", "bytes in a request's body",
     1 << 10, 1 << 30},
    {"max_buffered", BYTES, AT(http.max_buffered), "SIZE", "0",
     "memory for all requests, or 0 for a quarter of all", 0, (int64_t)1 << 40},
    {"max_connections", INT, AT(http.max_connections), "N", "1024", "open connections", 1, 100000},
    {"request_seconds", INT, AT(http.request_seconds), "N", "60",
     "time to arrive and get a turn", 1, SECONDS_PER_DAY},
    {"idle_seconds", INT, AT(http.idle_seconds), "N", "75", "time between requests",
     1, SECONDS_PER_DAY},
    {"erasure_seconds", INT, AT(service.erasure_seconds), "N", "600",
     "time until models forget a deleted person", 0, 30 * SECONDS_PER_DAY},
    {"audit_days", INT, AT(service.audit_days), "N", "0",
     "days to keep the audit trail, or 0 for ever", 0, 36500},
    {"search_kernel", TEXT, AT(service.search_kernel), "NAME", NULL,
     "avx512, avx2, dotprod, neon or portable, in place of the best"},
    {"log_level", CHOICE, AT(log_level), "LEVEL", "info", "error, warning or info",
     .choices = (const char *const[]){"error", "warning", "info", NULL}},
};
// clang-format on
enum { SETTING_COUNT = FACED_COUNT(SETTINGS) };
_Static_assert((int)SETTING_COUNT < (int)FLAGS_MAX, "every setting needs a flag and a text");

static const char DESCRIPTION[] =
    "Runs the daemon. Each flag can also be a variable, as in FACED_MAX_BODY=100M, or a line of\n"
    "the INI file, as in max_body = 100M. Flags beat variables, and variables beat the file.\n"
    "The admin key is FACED_ADMIN_KEY or admin_key, or else is generated into admin.key in the\n"
    "data folder.";

#define invalid(error, ...) faced_fail(error, FACED_INVALID, "invalid_setting", __VA_ARGS__)

// Spells a name as a flag (--max-body), a variable (FACED_MAX_BODY) or a setting (max_body).
static char *respell(char spelling[MAX_NAME], const char *prefix, const char *name, char joiner,
                     int (*change_case)(int)) {
    snprintf(spelling, MAX_NAME, "%s%s", prefix, name);
    for (char *at = spelling + strlen(prefix); *at; at++)
        *at = *at == '_' || *at == '-' ? joiner : (char)change_case((unsigned char)*at);
    return spelling;
}

// Takes 1048576, 1024K, 1M, 1 MB and 1MiB alike.
static bool text_to_size(const char *text, int64_t *value) {
    static const char units[] = "KMG";
    char *end;
    double size = strtod(text, &end);
    if (end == text)
        return false;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(1 << 10 * (unit - units + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    if (!(size >= 0 && size < 1e18) || (*end && strcasecmp(end, "B") != 0))
        return false;
    *value = (int64_t)size;
    return true;
}

// `source` is the setting's name as the user spelled it. An empty text sets nothing.
static bool set(Settings *settings, size_t index, const char *source, const char *text,
                FacedError *error) {
    FacedBytes trimmed = text_trim(text_bytes(text ? text : ""));
    if (!trimmed.size)
        return true;
    char *copy = strndup((const char *)trimmed.data, trimmed.size);
    if (!copy)
        return faced_out_of_memory(error);
    free(settings->texts[index]);
    settings->texts[index] = copy;

    const Setting *setting = &SETTINGS[index];
    void *place = (char *)settings + setting->offset;
    if (setting->type == TEXT || setting->type == SECRET) {
        *(const char **)place = copy;
        return true;
    }
    if (setting->type == CHOICE) {
        char list[MAX_HELP], word[MAX_NAME];
        text_list_choices(list, sizeof list, setting->choices);
        return text_to_choice(respell(word, "", copy, '_', tolower), setting->choices, place) ||
               invalid(error, "%s must be %s, not \"%s\".", source, list, copy);
    }
    int64_t value;
    bool is_size = setting->type == BYTES;
    if (!(is_size ? text_to_size : text_to_integer)(copy, &value) || value < setting->min ||
        value > setting->max)
        return invalid(error, "%s must be %s from %" PRId64 " to %" PRId64 ", not \"%s\".", source,
                       is_size ? "a size such as 64M," : "a whole number", setting->min,
                       setting->max, copy);
    if (is_size)
        *(size_t *)place = (size_t)value;
    else if (setting->type == INT64)
        *(int64_t *)place = value;
    else
        *(int *)place = (int)value;
    return true;
}

// Whether nothing but a comment is left of the line.
static bool ends_line(const char *text) {
    text += strspn(text, " \t");
    return !*text || *text == '#' || *text == ';';
}

// Cuts a value's quotes or its comment off. NULL if the quotes do not enclose all of it.
static char *bare_value(char *value) {
    value += strspn(value, " \t");
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        if (!end || !ends_line(end + 1))
            return NULL;
        *end = 0;
        return value + 1;
    }
    char *end = value;
    while (!ends_line(end)) {
        end += strspn(end, " \t");
        end += strcspn(end, " \t");
    }
    *end = 0;
    return value;
}

// Takes "name = value" or "name: value", and passes over comments and section headings. inih, which
// reads the networks' manifests, cannot do this: it has no quotes, and cuts lines at 200 bytes.
static bool read_line(Settings *settings, char *line, FacedError *error) {
    if (strlen(line) >= MAX_LINE)
        return invalid(error, "The line is too long.");
    line += strspn(line, " \t\v\f");
    if (ends_line(line) || (*line == '[' && strchr(line, ']')))
        return true;
    char *separator = strpbrk(line, "=:");
    if (!separator)
        return invalid(error, "Write each setting as name = value.");
    const char *value = bare_value(separator + 1);
    if (!value)
        return invalid(error, "The quotes must enclose the whole value.");
    *separator = 0;
    line[text_trim(text_bytes(line)).size] = 0;
    char name[MAX_NAME];
    respell(name, "", line, '_', tolower);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (strcmp(name, SETTINGS[i].name) == 0)
            return settings->texts[i] ? invalid(error, "%s is set twice. Keep one.", name)
                                      : set(settings, i, name, value, error);
    return invalid(error, "There is no setting \"%.40s\".", line);
}

static bool read_file(Settings *settings, const char *path, FacedError *error) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    // This reads to the end, or to the first NUL.
    ssize_t size = file ? getdelim(&text, &(size_t){0}, 0, file) : -1;
    bool ok = size > 0 || (file && feof(file)) ||
              invalid(error, "Cannot read %s: %s.", path, strerror(errno));
    if (size > 0 && !text[size - 1])
        ok = invalid(error, "%s holds a NUL. Save the file as UTF-8, not UTF-16.", path);
    char *rest = size > 0 ? text + text_mark_size(text_bytes(text)) : NULL;
    for (int number = 1; ok && rest; number++) {
        // A line ends with LF, CRLF or CR alone.
        bool crlf = strncmp(rest + strcspn(rest, "\r\n"), "\r\n", 2) == 0;
        FacedError fault;
        if (!read_line(settings, strsep(&rest, "\r\n"), &fault))
            ok = faced_fail(error, fault.kind, fault.code, "%s, line %d: %s", path, number,
                            fault.message);
        if (crlf)
            rest++;
    }
    free(text);
    if (file)
        fclose(file);
    return ok;
}

// Reads the file, and lays the variables and `flags` over it. Other FACED_* variables are no error:
// the client commands and Kubernetes have their own.
static bool gather(Settings *settings, const char *path, const char *const *flags,
                   FacedError *error) {
    path = path ? path : getenv("FACED_CONFIG");
    if (path && *path && !read_file(settings, path, error))
        return false;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char name[MAX_NAME];
        if (flags[i])
            respell(name, "--", SETTINGS[i].name, '-', tolower);
        else
            respell(name, "FACED_", SETTINGS[i].name, '_', toupper);
        // An empty flag is most often a shell variable that was never set.
        if (flags[i] && !text_trim(text_bytes(flags[i])).size)
            return invalid(error, "%s needs a value.", name);
        if (!set(settings, i, name, flags[i] ? flags[i] : getenv(name), error))
            return false;
        if (!settings->texts[i] && !set(settings, i, name, SETTINGS[i].fallback, error))
            return false;
    }
    if (!settings->service.threads)
        settings->service.threads = FACED_MIN(cores_available(), MAX_THREADS);
    // The rest is for the galleries, the networks, and an image that has to be decoded alone.
    if (!settings->http.max_buffered)
        settings->http.max_buffered = memory_available() / 4;
    return true;
}

bool settings_find(Settings *settings, const char *path, FacedError *error) {
    *settings = (Settings){0};
    return gather(settings, path, (const char *[SETTING_COUNT]){0}, error);
}

bool settings_load(Settings *settings, int argc, char **argv, int *status) {
    *settings = (Settings){0};
    const char *path = NULL, *given[SETTING_COUNT] = {0};
    char names[SETTING_COUNT][MAX_NAME], helps[SETTING_COUNT][MAX_HELP];
    Flag flags[SETTING_COUNT + 1] = {{"config", "FILE", "an INI file of settings", &path}};
    CommandLine line = {
        .usage = "serve", .description = DESCRIPTION, .flags = flags, .flag_count = 1};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const Setting *setting = &SETTINGS[i];
        if (setting->type == SECRET)
            continue;
        snprintf(helps[i], MAX_HELP, setting->fallback ? "%s (default %s)" : "%s", setting->help,
                 setting->fallback);
        flags[line.flag_count++] = (Flag){respell(names[i], "", setting->name, '-', tolower),
                                          setting->placeholder, helps[i], &given[i]};
    }
    FacedError error;
    if (!flags_parse(&line, argc, argv, status))
        return false;
    if (gather(settings, path, given, &error))
        return true;
    *status = flags_complain(&line, "%s", error.message);
    return false;
}

void settings_free(Settings *settings) {
    for (size_t i = 0; i < SETTING_COUNT; i++)
        free(settings->texts[i]);
    *settings = (Settings){0};
}

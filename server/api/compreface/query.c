// The JavaScript SDK joins some options to the query with a second "?", as in
// ?subject=Ann?det_prob_threshold=0.8. A plain parser would make all of that the name.
// Other clients leave a number empty, which asks for its default.
#include "server/api/compreface/routes.h"
#include "server/base/text.h"

#include <string.h>

// The first "?" that an option's name and "=" follow, or NULL.
static char *find_joint(char *value) {
    static const char *const options[] = {
        "?det_prob_threshold=", "?status=", "?limit=", "?prediction_count=", "?face_plugins="};
    for (char *mark = strchr(value, '?'); mark; mark = strchr(mark + 1, '?'))
        for (size_t i = 0; i < FACED_COUNT(options); i++)
            if (strncmp(mark, options[i], strlen(options[i])) == 0)
                return mark;
    return NULL;
}

static size_t drop_empty_numbers(HttpParameter *parameters, size_t count) {
    static const char *const numbers[] = {"limit", "det_prob_threshold", "prediction_count", NULL};
    size_t kept = 0;
    int which;
    for (size_t i = 0; i < count; i++)
        if (*parameters[i].value || !text_to_choice(parameters[i].name, numbers, &which))
            parameters[kept++] = parameters[i];
    return kept;
}

bool compreface_mend_query(Request *request, HttpRequest *http) {
    size_t most = http->query_count, text_size = 0;
    for (size_t i = 0; i < http->query_count; i++)
        for (const char *next = http->query[i].value; text_size++, *next; next++)
            most += *next == '?';
    if (!most)
        return true;
    FacedBuffer *memory = &request->mended_query;
    if (!faced_buffer_reserve(memory, most * sizeof(HttpParameter) + text_size, &request->error))
        return false;
    HttpParameter *mended = (HttpParameter *)memory->data;
    char *text = (char *)(mended + most);
    size_t count = 0;
    for (size_t i = 0; i < http->query_count; i++) {
        char *value = text;
        text = stpcpy(text, http->query[i].value) + 1;
        mended[count++] = (HttpParameter){http->query[i].name, value};
        for (char *joint; (joint = find_joint(value));) {
            *joint = '\0';
            value = joint + 1;
            const char *name = strsep(&value, "=");
            mended[count++] = (HttpParameter){name, value};
        }
    }
    http->query = mended;
    http->query_count = drop_empty_numbers(mended, count);
    return true;
}

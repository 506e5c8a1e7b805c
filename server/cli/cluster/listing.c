#include "server/cli/cluster/listing.h"

#include "server/cli/common/terminal.h"
#include "server/cli/common/words.h"
#include "server/http/json.h"

#include <stdlib.h>

bool listing_json(const Album *album, FacedError *error) {
    Json json = {0};
    json_array(&json, NULL);
    const size_t *group = album->groups;
    for (size_t photo = 0; photo < album->photos.count; photo++)
        for (size_t i = 0; i < album->found[photo].count; i++) {
            const FacedBox box = album->found[photo].faces[i].box;
            json_object(&json, NULL);
            json_text(&json, "file", album->photos.list[photo].path);
            json_object(&json, "box");
            json_integer(&json, "x", box.x);
            json_integer(&json, "y", box.y);
            json_integer(&json, "width", box.width);
            json_integer(&json, "height", box.height);
            json_end(&json);
            json_integer(&json, "group", (int64_t)*group++);
            json_end(&json);
        }
    FacedBuffer text = {0};
    const bool ok = json_finish(&json, &text, error);
    if (ok)
        terminal_line(stdout, "%s", (const char *)text.data);
    faced_buffer_free(&text);
    return ok;
}

typedef struct {
    const char *file;
    const FacedDetectedFace *face;
} Example;

static void find_clearest(const Album *album, Example *examples) {
    const size_t *group = album->groups;
    for (size_t photo = 0; photo < album->photos.count; photo++)
        for (size_t i = 0; i < album->found[photo].count; i++) {
            const FacedDetectedFace *face = &album->found[photo].faces[i];
            Example *best = &examples[*group++];
            if (!best->face || face->quality.value > best->face->quality.value)
                *best = (Example){album->photos.list[photo].path, face};
        }
}

static bool add_row(cJSON *rows, size_t group, size_t size, Example example) {
    const FacedBox box = example.face->box;
    char place[64];
    snprintf(place, sizeof place, "%dx%d+%d+%d", box.width, box.height, box.x, box.y);
    cJSON *row = cJSON_CreateObject();
    return cJSON_AddItemToArray(rows, row) &&
           cJSON_AddNumberToObject(row, "group", (double)group) &&
           cJSON_AddNumberToObject(row, "faces", (double)size) &&
           cJSON_AddStringToObject(row, "example", example.file) &&
           cJSON_AddStringToObject(row, "box", place);
}

static void print_totals(const Album *album) {
    const size_t photos = album->photos.count - album->unreadable;
    size_t groups = 0, alone = album->count;
    while (album->sizes[groups] > 1)
        alone -= album->sizes[groups++];
    terminal_line(stdout, "Found %zu face%s in %zu photo%s: %zu in %zu group%s, and %zu alone.",
                  album->count, plural(album->count), photos, plural(photos), album->count - alone,
                  groups, plural(groups), alone);
}

bool listing_summary(const Album *album, size_t least, FacedError *error) {
    Example *examples = calloc(album->count + 1, sizeof *examples);
    cJSON *rows = cJSON_CreateArray();
    bool ok = examples && rows;
    if (ok)
        find_clearest(album, examples);
    for (size_t group = 0; ok && examples[group].face && album->sizes[group] >= least; group++)
        ok = add_row(rows, group, album->sizes[group], examples[group]);
    if (ok && rows->child)
        terminal_table(rows, (const char *const[]){"group", "faces", "example", "box", NULL});
    if (ok)
        print_totals(album);
    cJSON_Delete(rows);
    free(examples);
    return ok || faced_out_of_memory(error);
}

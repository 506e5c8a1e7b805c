#include "core/face/manifest.h"

#include "core/base/common.h"

#include <ini.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_SIZE = 16, MAX_SIZE = 512 };

// A key whose value is a list of numbers, which may go on over indented lines.
typedef struct {
    const char *name;
    float *values;
    size_t capacity, count;
    bool required;
} Numbers;

enum { SIZE, MEAN, DEVIATION, TEMPLATE, DISTANCE, EXPONENT, CENTRE, LISTS };

typedef struct {
    FacedManifest *manifest;
    Numbers lists[LISTS];
} Reading;

static bool read_numbers(Numbers *list, const char *text) {
    for (char *end; *text; text = end) {
        const float value = strtof(text, &end);
        if (end == text || !isfinite(value) || list->count == list->capacity)
            return false;
        list->values[list->count++] = value;
    }
    return true;
}

static int read_entry(void *context, const char *section, const char *name, const char *value) {
    (void)section;
    Reading *reading = context;
    FacedManifest *manifest = reading->manifest;
    for (int i = 0; i < LISTS; i++)
        if (strcmp(name, reading->lists[i].name) == 0)
            return read_numbers(&reading->lists[i], value);
    if (strcmp(name, "file") == 0)
        return snprintf(manifest->file, sizeof manifest->file, "%s", value) <
               (int)sizeof manifest->file;
    if (strcmp(name, "channels") == 0) {
        manifest->scaling.blue_first = strcmp(value, "bgr") == 0;
        return manifest->scaling.blue_first || strcmp(value, "rgb") == 0;
    }
    if (strcmp(name, "bits") == 0) {
        manifest->states_bits = true;
        manifest->scaling.eight_bits = strcmp(value, "8") == 0;
        return manifest->scaling.eight_bits || strcmp(value, "16") == 0;
    }
    return strcmp(name, "licence") == 0;
}

// What a manifest that has all its numbers still lacks, or NULL.
static const char *unmet_need(const FacedManifest *manifest, float size) {
    const float *deviation = manifest->scaling.deviation;
    if (!manifest->file[0])
        return "a `file`";
    if (size < MIN_SIZE || size > MAX_SIZE || size != floorf(size))
        return "a whole `size` from 16 to 512";
    if (deviation[0] <= 0 || deviation[1] <= 0 || deviation[2] <= 0)
        return "a positive `deviation`";
    if (manifest->landmarks[1].x - manifest->landmarks[0].x < 1)
        return "a `template` that starts with the image-left eye";
    if ((manifest->distance != 0 || manifest->exponent != 0) &&
        (manifest->distance <= 0 || manifest->distance >= 2 || manifest->exponent < 1))
        return "a `distance` between 0 and 2 together with an `exponent` of 1 or more";
    return NULL;
}

static bool parse(const char *path, Reading *reading, FacedError *error) {
    const int bad_line = ini_parse(path, read_entry, reading);
    if (bad_line < 0)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable", "Cannot read %s: %m", path);
    if (bad_line > 0)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "Line %d of %s has an unknown key or a bad value", bad_line, path);
    for (const Numbers *list = reading->lists; list < reading->lists + LISTS; list++)
        if (list->required && list->count != list->capacity)
            return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                              "%s has %zu of the %zu numbers of `%s`", path, list->count,
                              list->capacity, list->name);
    return true;
}

bool faced_manifest_read(const char *path, FacedManifest *manifest, FacedError *error) {
    *manifest = (FacedManifest){0};
    float size = 0, points[2 * FACED_LANDMARKS] = {0};
    Reading reading = {
        manifest,
        {[SIZE] = {"size", &size, 1, .required = true},
         [MEAN] = {"mean", manifest->scaling.mean, 3, .required = true},
         [DEVIATION] = {"deviation", manifest->scaling.deviation, 3, .required = true},
         [TEMPLATE] = {"template", points, FACED_COUNT(points), .required = true},
         [DISTANCE] = {"distance", &manifest->distance, .capacity = 1},
         [EXPONENT] = {"exponent", &manifest->exponent, .capacity = 1},
         [CENTRE] = {"centre", manifest->centre, .capacity = FACED_COUNT(manifest->centre)}}};
    if (!parse(path, &reading, error))
        return false;
    memcpy(manifest->landmarks, points, sizeof points);
    manifest->centre_count = reading.lists[CENTRE].count;
    const char *need = unmet_need(manifest, size);
    if (need)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable", "%s needs %s", path, need);
    manifest->size = (int)size;
    return true;
}

#include "server/cli/eval/dataset.h"

#include "core/pipeline/sample.h"
#include "server/cli/common/photos.h"
#include "server/cli/common/terminal.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_MATRIX_GIGABYTES = 2, MAX_WARNINGS = 20 };

// Takes the same steps as enrolment. In a photo of several people, the central face counts.
static bool describe(const FacedRecipe *recipe, const char *path, float *matrix,
                     FacedError *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) // a pipe would never end
        return faced_fail(error, FACED_UNUSABLE, "unreadable", "It is not a file.");
    FacedExtractOptions options = {.pick = FACED_PICK_CENTRAL};
    FacedBuffer file = {0};
    FacedFrame frame;
    FacedSample sample = {0};
    bool ok = photo_read(path, &file, error) &&
              faced_frame_of_file(faced_buffer_bytes(&file), 0, &frame, error) &&
              faced_capture(recipe, &frame, &options, &sample, error) &&
              faced_sample_describe(recipe, &sample, matrix, error);
    faced_sample_free(&sample);
    faced_buffer_free(&file);
    return ok;
}

// Sorted, so that a seed gives the same splits on any file system.
static bool list_files(const char *folder, glob_t *paths, FacedError *error) {
    DIR *directory = opendir(folder);
    if (!directory)
        return faced_fail(error, FACED_NOT_FOUND, "no_folder", "Cannot read %s: %s.", folder,
                          strerror(errno));
    closedir(directory);
    char *pattern = malloc(2 * strlen(folder) + sizeof "/*/*"), *end = pattern;
    if (!pattern)
        return faced_out_of_memory(error);
    for (const char *c = folder; *c; *end++ = *c++) // escapes glob's special characters
        if (strchr("*?[\\", *c))
            *end++ = '\\';
    memcpy(end, "/*/*", sizeof "/*/*");
    int status = glob(pattern, 0, NULL, paths);
    free(pattern);
    if (status == GLOB_NOSPACE)
        return faced_out_of_memory(error);
    return !status ||
           faced_fail(error, FACED_UNUSABLE, "no_images",
                      "%s has no images in folders. Put each person's in a folder of their own.",
                      folder);
}

bool dataset_read(Dataset *dataset, const char *folder, const FacedRecipe *recipe,
                  bool keep_repeats, FacedError *error) {
    if (!list_files(folder, &dataset->paths, error))
        return false;
    const FacedShape shape = faced_recipe_shape(recipe);
    const size_t total = dataset->paths.gl_pathc, size = faced_shape_size(shape);
    if (total * size * sizeof(float) > (size_t)MAX_MATRIX_GIGABYTES << 30)
        return faced_fail(error, FACED_TOO_LARGE, "too_many_images",
                          "%zu matrices of %d x %d need more than the limit of %d GB. Evaluate a "
                          "part of the folder, or lower --size.",
                          total, shape.rows, shape.columns, MAX_MATRIX_GIGABYTES);
    float *matrices = calloc(total, size * sizeof *matrices);
    uint32_t *labels = calloc(total, sizeof *labels);
    const char **files = dataset->files = calloc(total, sizeof *files);
    FacedStack *stack = &dataset->stack;
    *stack = (FacedStack){shape, .matrices = matrices, .labels = labels};
    if (!matrices || !labels || !files)
        return faced_out_of_memory(error);

    // One person's files come together. `first` is the first face of the current person.
    for (size_t i = 0, first = 0; i < total; i++) {
        terminal_progress("Reading", (double)i / (double)total);
        const char *path = dataset->paths.gl_pathv[i], *slash = strrchr(path, '/');
        const char *file = (const char *)memrchr(path, '/', slash - path) + 1;
        float *matrix = matrices + stack->count * size;
        if (!describe(recipe, path, matrix, error)) {
            if (error->kind == FACED_UNAVAILABLE)
                return false;
            if (++dataset->skipped <= MAX_WARNINGS)
                terminal_line(stderr, "Skipped %s: %s", path, error->message);
            if (dataset->skipped == MAX_WARNINGS)
                terminal_line(stderr, "Any further files are skipped in silence.");
            continue;
        }
        if (!stack->count || strncmp(file, files[first], slash + 1 - file) != 0) {
            stack->people++;
            first = stack->count;
        }
        bool repeat = false;
        for (size_t face = first; face < stack->count && !keep_repeats && !repeat; face++)
            repeat = memcmp(matrices + face * size, matrix, size * sizeof *matrix) == 0;
        dataset->repeated += repeat;
        if (!repeat) {
            labels[stack->count] = stack->people - 1;
            files[stack->count++] = file;
        }
    }
    return true;
}

void dataset_free(Dataset *dataset) {
    free((void *)dataset->stack.matrices);
    free((void *)dataset->stack.labels);
    free((void *)dataset->files);
    globfree(&dataset->paths);
}

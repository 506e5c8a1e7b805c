// Each folder in FOLDER is a person, and each file in that is a face. Hidden ones are passed over.
#include "core/pipeline/sample.h"
#include "server/cli/eval/eval.h"
#include "server/cli/photos.h"
#include "server/cli/terminal.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_MATRIX_GIGABYTES = 2, MAX_WARNINGS = 20 };

// Takes the text, also on failure.
static bool keep_text(FacedBuffer *list, char *text, FacedError *error) {
    if (text ? faced_buffer_append(list, (const void *)&text, sizeof text, error)
             : faced_out_of_memory(error))
        return true;
    free(text);
    return false;
}

static void free_texts(FacedBuffer *list) {
    for (size_t i = 0; i < list->size / sizeof(char *); i++)
        free((char *)eval_name(list, i));
    faced_buffer_free(list);
}

// A pipe would never end.
static bool is_no_pipe(const char *path, FacedError *error) {
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           faced_fail(error, FACED_UNUSABLE, "unreadable", "It is not a file.");
}

// As enrolment does. In a photo of several people, the label is the central one's.
static bool describe(const FacedRecipe *recipe, const char *path, float *matrix,
                     FacedError *error) {
    FacedExtractOptions options = {.pick = FACED_PICK_CENTRAL};
    FacedBuffer file = {0};
    FacedFrame frame;
    FacedSample sample = {0};
    bool ok = is_no_pipe(path, error) && photo_read(path, &file, error) &&
              faced_frame_of_file(faced_buffer_bytes(&file), 0, &frame, error) &&
              faced_capture(recipe, &frame, &options, &sample, error) &&
              faced_sample_describe(recipe, &sample, matrix, error);
    faced_sample_free(&sample);
    faced_buffer_free(&file);
    return ok;
}

static void warn(EvalFaces *faces, const char *path, const FacedError *error) {
    if (++faces->skipped <= MAX_WARNINGS)
        terminal_line(stderr, "Skipped %s: %s", path, error->message);
    if (faces->skipped == MAX_WARNINGS)
        terminal_line(stderr, "Any further files are skipped in silence.");
}

static bool is_repeat(const EvalFaces *faces, size_t bytes) {
    const uint8_t *end = faces->matrices.data + faces->matrices.size;
    const uint32_t *labels = (const uint32_t *)faces->labels.data;
    for (size_t i = faces->stack.count; i > 0 && labels[i - 1] + 1 == faces->stack.people; i--)
        if (!memcmp(faces->matrices.data + (i - 1) * bytes, end, bytes))
            return true;
    return false;
}

// `name` is PERSON/FILE, and one person's files come together.
static bool add_face(Eval *eval, const char *path, const char *name, FacedError *error) {
    EvalFaces *faces = &eval->faces;
    FacedStack *stack = &faces->stack;
    size_t bytes = faced_shape_size(stack->shape) * sizeof(float), length = strcspn(name, "/");
    if (!describe(&eval->recipe, path, (float *)(faces->matrices.data + faces->matrices.size),
                  error)) {
        if (error->kind == FACED_UNAVAILABLE)
            return false;
        warn(faces, path, error);
        return true;
    }
    if (!stack->count ||
        strncmp(name, eval_name(&faces->files, stack->count - 1), length + 1) != 0) {
        stack->people++;
        if (!keep_text(&faces->people, strndup(name, length), error))
            return false;
    }
    if (!eval->keep_repeats && is_repeat(faces, bytes)) {
        faces->repeated++;
        return true;
    }
    uint32_t label = stack->people - 1;
    stack->count++;
    faces->matrices.size += bytes;
    return faced_buffer_append(&faces->labels, &label, sizeof label, error) &&
           keep_text(&faces->files, strdup(name), error);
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
    for (const char *c = folder; *c; *end++ = *c++)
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

static bool reserve_matrices(EvalFaces *faces, size_t count, FacedError *error) {
    FacedShape shape = faces->stack.shape;
    size_t bytes = count * faced_shape_size(shape) * sizeof(float);
    if (bytes > (size_t)MAX_MATRIX_GIGABYTES << 30)
        return faced_fail(error, FACED_TOO_LARGE, "too_many_images",
                          "%zu matrices of %d x %d need more than the limit of %d GB. Evaluate a "
                          "part of the folder, or lower --size.",
                          count, shape.rows, shape.columns, MAX_MATRIX_GIGABYTES);
    return faced_buffer_reserve(&faces->matrices, bytes, error);
}

static const char *last_two_parts(const char *path) {
    return (const char *)memrchr(path, '/', strrchr(path, '/') - path) + 1;
}

bool eval_read_faces(Eval *eval, const FacedProgress *progress, FacedError *error) {
    EvalFaces *faces = &eval->faces;
    faces->stack.shape = faced_recipe_shape(&eval->recipe);
    glob_t paths = {0};
    bool ok =
        list_files(eval->folder, &paths, error) && reserve_matrices(faces, paths.gl_pathc, error);
    for (size_t i = 0; ok && i < paths.gl_pathc; i++) {
        progress->report(progress->context, (double)i / paths.gl_pathc);
        ok = add_face(eval, paths.gl_pathv[i], last_two_parts(paths.gl_pathv[i]), error);
    }
    globfree(&paths);
    faces->stack.matrices = (const float *)faces->matrices.data;
    faces->stack.labels = (const uint32_t *)faces->labels.data;
    return ok;
}

void eval_faces_free(EvalFaces *faces) {
    faced_buffer_free(&faces->matrices);
    faced_buffer_free(&faces->labels);
    free_texts(&faces->people);
    free_texts(&faces->files);
}

// Prints core/decide/fitted.h. `make priors` runs it.
//
//     fit_priors LOOSE TIGHT...
//
// Each argument holds a folder of crops for each person. The faces of LOOSE leave much background,
// and those of TIGHT fill the frame.
#include "core/pipeline/sample.h"
#include "core/recognizer/recognizer.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <lapacke.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The smallest set has about 11,000 pairs, so five of them lie under the last level.
enum { LEVELS = 11, DEEP_LEVELS = 5 };
// Enough for pose and light, and too few to hold any one person.
enum { TIGHT_AXES = 8 };
static const FacedShape SIZE = {112, 92};
// Room for people who are not in the sets, and for pixels also for cameras of lower contrast.
static const float GRADIENTS_MARGIN = 0.95F, PIXELS_MARGIN = 0.5F;

static void project_file(const FacedRecognizer *recognizer, const char *path, float *features) {
    int file = open(path, O_RDONLY);
    size_t size = file < 0 ? 0 : (size_t)lseek(file, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        err(1, "%s", path);
    FacedError error;
    FacedDetectedFaces seen;
    FacedFrame frame;
    if (!faced_frame_of_file((FacedBytes){data, size}, 0, &frame, &error) ||
        !faced_extract_faces(&faced_recognizer_info(recognizer)->recipe, &frame,
                             &(FacedExtractOptions){0}, &seen, &error) ||
        !faced_recognizer_project(recognizer, seen.faces->matrix, 1, features, &error))
        errx(1, "%s: %s", path, error.message);
    faced_detected_faces_free(&seen);
    munmap(data, size);
    close(file);
}

static FacedFaces project_set(FacedDescriptor descriptor, const char *folder) {
    FacedRecipe recipe = {.input = FACED_INPUT_CROP,
                          .descriptor = descriptor,
                          .size = SIZE,
                          .normalize = FACED_NORMALIZE_MEAN, // which brings pixels nearer
                          .metric = faced_default_metric(descriptor)};
    FacedError error;
    FacedRecognizer *recognizer = faced_recognizer_untrained(&recipe, &error);
    if (!recognizer)
        errx(1, "%s", error.message);
    char *pattern;
    glob_t files;
    if (asprintf(&pattern, "%s/*/*", folder) < 0 || glob(pattern, 0, NULL, &files))
        errx(1, "%s holds no folders of images", folder);
    FacedFaces faces;
    size_t dimensions = faced_recognizer_info(recognizer)->dimensions;
    if (!faced_faces_allocate(&faces, files.gl_pathc, dimensions, &error))
        errx(1, "%s", error.message);
    for (size_t i = 0; i < faces.count; i++) {
        const char *path = files.gl_pathv[i];
        bool same = i && !strncmp(path, files.gl_pathv[i - 1], strrchr(path, '/') + 1 - path);
        faces.people[i] = same ? faces.people[i - 1] : (int64_t)i;
        project_file(recognizer, path, faces.features + i * dimensions);
    }
    globfree(&files);
    free(pattern);
    faced_recognizer_free(recognizer);
    return faces;
}

static int by_distance(const void *a, const void *b) {
    const FacedComparison *first = a, *second = b;
    return (first->squared > second->squared) - (first->squared < second->squared);
}

static FacedImpostors measure(FacedDescriptor descriptor, const char *folder) {
    FacedFaces faces = project_set(descriptor, folder);
    FacedError error;
    FacedImpostorSample sample = {0};
    if (!faced_impostor_sample_add(&sample, &faces, &faces, 1, &error) ||
        sample.count < 1 << LEVELS)
        errx(1, "%s is too small to fit", folder);
    qsort(sample.comparisons, sample.count, sizeof *sample.comparisons, by_distance);
    FacedImpostors prior = {.levels = LEVELS};
    for (int i = 0; i < LEVELS; i++)
        prior.distances[i] = sqrtf(sample.comparisons[sample.count >> (i + 1)].squared);
    prior.slope = log2f(prior.distances[LEVELS - 1 - DEEP_LEVELS] / prior.distances[LEVELS - 1]) /
                  DEEP_LEVELS;
    free(sample.comparisons);
    faced_faces_free(&faces);
    return prior;
}

// The nearest that strangers come in any of the sets.
static FacedImpostors lowest(FacedDescriptor descriptor, char **folders) {
    FacedImpostors low = measure(descriptor, *folders);
    while (*++folders) {
        FacedImpostors prior = measure(descriptor, *folders);
        for (int i = 0; i < LEVELS; i++)
            low.distances[i] = fminf(low.distances[i], prior.distances[i]);
        low.slope = fmaxf(low.slope, prior.slope);
    }
    return low;
}

static void print(const char *comment, const char *name, FacedImpostors prior, float scale) {
    printf("\n// %s\nstatic const FacedImpostors %s = {.levels = %d, .distances = {", comment, name,
           LEVELS);
    for (int i = 0; i < LEVELS; i++)
        printf("%s%.3fF", i ? ", " : "", prior.distances[i] * scale);
    printf("}, .slope = %.3fF};\n", prior.slope);
}

// The mean of f f' over the features f of each set, summed over the sets. The caller frees it.
static double *sum_moments(char **folders, size_t *order) {
    double *moments = NULL;
    do {
        FacedFaces faces = project_set(FACED_DESCRIPTOR_GRADIENTS, *folders);
        size_t width = *order = faces.dimensions;
        moments = moments ? moments : calloc(width * width, sizeof *moments);
        if (!moments)
            errx(1, "out of memory");
        for (size_t i = 0; i < faces.count; i++) {
            const float *face = faces.features + i * width;
            for (size_t j = 0; j < width * width; j++)
                moments[j] += (double)face[j / width] * face[j % width] / (double)faces.count;
        }
        faced_faces_free(&faces);
    } while (*++folders);
    return moments;
}

static void print_tight_axes(char **folders) {
    size_t order;
    double *vectors = sum_moments(folders, &order), *values = malloc(order * sizeof *values);
    if (!values || LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', order, vectors, order, values))
        errx(1, "the tightly framed sets have no principal axes");
    printf("\n// The orthonormal axes that hold the most of model 0's features of tightly framed "
           "faces.\nstatic const float tight_axes[%d][%zu] = {",
           TIGHT_AXES, order);
    for (size_t i = 0; i < TIGHT_AXES; i++) {
        const double *axis = vectors + (order - 1 - i) * order;
        // The sign of an eigenvector depends on the library.
        double sign = copysign(1, axis[0]);
        for (size_t j = 0; j < order; j++)
            printf("%s%.3fF", j ? ", " : "{", sign * axis[j]);
        printf("},");
    }
    puts("};");
    free(vectors);
    free(values);
}

int main(int count, char **arguments) {
    if (count < 3)
        errx(2, "usage: fit_priors LOOSE TIGHT...");
    FacedImpostors loose = measure(FACED_DESCRIPTOR_GRADIENTS, arguments[1]);
    FacedImpostors tight = lowest(FACED_DESCRIPTOR_GRADIENTS, arguments + 2);
    float scale = INFINITY;
    for (int i = LEVELS - 1 - DEEP_LEVELS; i < LEVELS; i++)
        scale = fminf(scale, tight.distances[i] / loose.distances[i]);
    loose.slope = fmaxf(loose.slope, tight.slope);
    puts("// Written by `make priors`, from the ORL, Yale and Extended Yale B face sets.\n"
         "#pragma once\n\n#include \"core/decide/impostors.h\"");
    print("Shaped as for loosely framed faces, so that scaling it to such a gallery is safe, and "
          "raised until its deep end is just under that of tightly framed ones.",
          "gradients_prior", loose, scale * GRADIENTS_MARGIN);
    print("In grey levels for each pixel: half the lowest that any set gives.", "pixels_prior",
          lowest(FACED_DESCRIPTOR_PIXELS, arguments + 1),
          PIXELS_MARGIN / sqrtf((float)faced_shape_size(SIZE)));
    print_tight_axes(arguments + 2);
    return 0;
}

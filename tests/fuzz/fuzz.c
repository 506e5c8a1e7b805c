#include "tests/fuzz/fuzz.h"

#include "core/base/common.h"
#include "core/subspace/blas.h"
#include "server/base/text.h"
#include "server/sandbox/sandbox.h"

#include <limits.h>

static const FuzzTarget *const TARGETS[] = {
    &request_target,    &image_target,    &recognizer_target, &model_target,
    &fields_target,     &json_target,     &multipart_target,  &base64_target,
    &url_target,        &settings_target, &manifest_target,   &network_target,
    &statistics_target, &roster_target,   &splitter_target,   &source_target,
};

static const FuzzTarget *target;
static const char *seed_folder;

void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void require_explained(const FacedError *error) {
    if (error->kind == FACED_INTERNAL)
        fprintf(stderr, "%s\n", error->message);
    require(error->kind != FACED_INTERNAL && error->code && *error->message);
}

char *copy_input(FacedBytes input) {
    char *copy = malloc(input.size + 1);
    require(copy);
    *(char *)mempcpy(copy, input.data, input.size) = 0;
    return copy;
}

void add_seed(FacedBytes seed) {
    static int count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%d", seed_folder, count++);
    FILE *file = fopen(path, "we");
    require(file && fwrite(seed.data, 1, seed.size, file) == seed.size && fclose(file) == 0);
}

void add_text_seed(const char *seed) {
    add_seed(text_bytes(seed));
}

// libFuzzer passes over flags that begin with two dashes.
static const char *flag_value(char **argv, const char *flag) {
    for (; *argv; argv++)
        if (strncmp(*argv, flag, strlen(flag)) == 0)
            return *argv + strlen(flag);
    return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    if (*argc == 2 && strcmp((*argv)[1], SANDBOX_ARGUMENT) == 0)
        sandbox_work();
    const char *name = flag_value(*argv, "--target="), *kernel;
    for (size_t i = 0; i < FACED_COUNT(TARGETS); i++)
        if (!name)
            puts(TARGETS[i]->name);
        else if (strcmp(name, TARGETS[i]->name) == 0)
            target = TARGETS[i];
    if (flag_value(*argv, "--list"))
        exit(EXIT_SUCCESS);
    FacedError error;
    require(target && faced_blas_start(&kernel, &error));
    seed_folder = flag_value(*argv, "--seeds=");
    if (seed_folder)
        target->seed();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run((FacedBytes){data, size});
    return 0;
}

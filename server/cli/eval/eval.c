// `faced eval` cross-validates methods on a folder of labelled images, without a daemon. plan.c
// turns the flags into rows, dataset.c reads the images, core/eval measures each row, and results.c
// and report.c write the outcome.
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/common/options.h"
#include "server/cli/common/terminal.h"
#include "server/cli/eval/report.h"
#include "server/config/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum { MAX_REPEATS = 1000, MAX_FOLDS = 1000 };
enum { TABLE, JSON, CSV };

// The flags as given, with their defaults.
typedef struct {
    const char *methods, *dims, *format, *report, *keep_repeats;
    const char *input, *descriptor, *size, *normalize, *metric, *models, *network;
    const char *folds, *enroll, *repeats, *seed, *strangers, *false_match_rate;
} Given;

static bool read_choice(const CommandLine *line, const char *name, const char *text,
                        const char *const *choices, int *value) {
    if (!text || text_to_choice(text, choices, value))
        return true;
    char list[200];
    text_list_choices(list, sizeof list, choices);
    flags_complain(line, "--%s must be %s.", name, list);
    return false;
}

static bool read_share(const CommandLine *line, const char *name, const char *text, bool zero,
                       double *value) {
    if (!text || (text_to_number(text, value) && *value < 1 && (zero ? *value >= 0 : *value > 0)))
        return true;
    flags_complain(line, "--%s must be a number between 0 and 1.", name);
    return false;
}

static bool read_recipe(const CommandLine *line, const Given *given, FacedRecipe *recipe) {
    static const char *const inputs[] = {"photo", "crop", NULL};
    int input = FACED_INPUT_CROP, normalize = FACED_NORMALIZE_NONE, size[2];
    if (!read_choice(line, "input", given->input, inputs, &input))
        return false;
    int descriptor = faced_default_recipe(input).descriptor;
    if (!read_choice(line, "descriptor", given->descriptor, faced_descriptor_names, &descriptor))
        return false;
    int metric = faced_default_metric(descriptor);
    if (!read_choice(line, "metric", given->metric, faced_metric_names, &metric) ||
        !read_choice(line, "normalize", given->normalize, faced_normalize_names, &normalize))
        return false;
    if (!parse_dims(given->size, size) || !size[1]) {
        flags_complain(line, "--size must be ROWSxCOLUMNS, such as 112x92.");
        return false;
    }
    *recipe = (FacedRecipe){input, descriptor, {size[0], size[1]}, normalize, .metric = metric};
    return true;
}

static bool read_protocol(const CommandLine *line, const Given *given, FacedInput input,
                          FacedProtocol *protocol) {
    *protocol = (FacedProtocol){.folds = 4,
                                .repeats = given->enroll ? 4 : 1,
                                .strangers = 0.25,
                                .false_match_rate = faced_default_false_match_rate(input)};
    if (given->folds && given->enroll) {
        flags_complain(line, "Give --folds or --enroll, not both.");
        return false;
    }
    int seed = 1;
    bool ok = flags_integer(line, "folds", given->folds, 2, MAX_FOLDS, &protocol->folds) &&
              flags_integer(line, "enroll", given->enroll, 1, INT_MAX, &protocol->enrolled) &&
              flags_integer(line, "repeats", given->repeats, 1, MAX_REPEATS, &protocol->repeats) &&
              flags_integer(line, "seed", given->seed, 0, INT_MAX, &seed) &&
              read_share(line, "strangers", given->strangers, true, &protocol->strangers) &&
              read_share(line, "false-match-rate", given->false_match_rate, false,
                         &protocol->false_match_rate);
    protocol->seed = seed;
    return ok;
}

static bool show_progress(void *context, double fraction) {
    (void)context;
    terminal_progress("Evaluating", fraction);
    return true;
}

static bool cannot_write(const char *name, FacedError *error) {
    return faced_fail(error, FACED_UNAVAILABLE, "cannot_write", "Cannot write %s: %s.", name,
                      strerror(errno));
}

static bool evaluate(Evaluation *evaluation, const Given *given, int format, FacedError *error) {
    Plan *plan = &evaluation->plan;
    bool ok =
        dataset_read(&evaluation->dataset, evaluation->folder, &evaluation->recipe,
                     given->keep_repeats, error) &&
        faced_evaluate(&evaluation->recipe, &evaluation->dataset.stack, &evaluation->protocol,
                       plan->results, plan->rows, &(FacedProgress){.report = show_progress}, error);
    terminal_clear_progress();
    if (!ok)
        return false;
    if (format == TABLE)
        results_write_table(evaluation, stdout);
    else if (format == CSV)
        results_write_csv(evaluation, stdout);
    else if (!results_write_json(evaluation, stdout, error))
        return false;
    if (!terminal_flush(error))
        return false;
    if (given->report) {
        FILE *file = fopen(given->report, "we");
        if (!file)
            return cannot_write(given->report, error);
        report_write(evaluation, file);
        bool spoilt = ferror(file);
        if (fclose(file) != 0 || spoilt)
            return cannot_write(given->report, error);
    }
    return results_best_row(plan, ANY_SERIES) < plan->rows ||
           faced_fail(error, FACED_UNUSABLE, "no_results", "%s", plan->results[0].error.message);
}

static int run(const CommandLine *line, const Given *given) {
    static const char *const formats[] = {"table", "json", "csv", NULL};
    static Evaluation evaluation; // too large for the stack
    FacedRecipe *recipe = &evaluation.recipe;
    Plan *plan = &evaluation.plan;
    int format = TABLE, status = EXIT_SUCCESS;
    if (!read_choice(line, "format", given->format, formats, &format) ||
        !read_recipe(line, given, recipe) ||
        !read_protocol(line, given, recipe->input, &evaluation.protocol))
        return EXIT_USAGE;
    evaluation.folder = line->arguments[0];
    // A report plots accuracy against dimension, which takes more than one.
    const char *dims = given->dims ? given->dims : given->report ? "2,4,8,16,auto" : "auto";
    FacedError error;
    FacedNetworks *networks = NULL;
    bool loaded = recipe->input != FACED_INPUT_PHOTO ||
                  ((networks = faced_networks_new(given->models, NETWORKS_REMEDY, NULL, &error)) &&
                   faced_recipe_load_networks(recipe, networks, given->network, &error));
    if (loaded && (!faced_recipe_check(recipe, &error) ||
                   !plan_make(plan, given->methods, dims, faced_recipe_shape(recipe), &error))) {
        status = flags_complain(line, "%s", error.message);
    } else if (!loaded || !evaluate(&evaluation, given, format, &error)) {
        fprintf(stderr, "faced eval: %s\n", error.message);
        status = EXIT_FAILURE;
    }
    for (size_t row = 0; row < plan->rows; row++)
        faced_result_free(&plan->results[row]);
    dataset_free(&evaluation.dataset);
    faced_networks_free(networks);
    return status;
}

int command_eval(int argc, char **argv) {
    Given given = {.methods = "default,all", .size = "112x92", .models = "models"};
    if (getenv("FACED_MODELS"))
        given.models = getenv("FACED_MODELS");
    const Flag flags[] = {
        {"methods", "LIST", "such as pca,2dlda:whiten,lica:dims=20 (default,all)", &given.methods},
        {"dims", "LIST", "such as 10,20,12x8 (auto; with --report, 2,4,8,16,auto)", &given.dims},
        {"folds", "K", "probe each of K folds against the rest (4)", &given.folds},
        {"enroll", "N", "instead, enrol N faces of each person and probe the rest", &given.enroll},
        {"repeats", "N", "shuffles (1; with --enroll, 4)", &given.repeats},
        {"seed", "N", "of the shuffles (1)", &given.seed},
        {"strangers", "SHARE", "of the people who are never enrolled (0.25)", &given.strangers},
        {"false-match-rate", "RATE", "that the threshold aims at", &given.false_match_rate},
        {"keep-repeats", NULL, "keep copies of an image that a person has already",
         &given.keep_repeats},
        {"input", "KIND", "crop or photo (crop)", &given.input},
        {"descriptor", "NAME", "gradients, pixels or network", &given.descriptor},
        {"size", "RxC", "that faces are resized to (112x92)", &given.size},
        {"normalize", "HOW", "none or mean (none)", &given.normalize},
        {"metric", "NAME", "euclidean or cosine", &given.metric},
        {"models", "DIR", "the model files, for photos (FACED_MODELS, or models)", &given.models},
        {"network", "NAME", "the recognition network, for photos", &given.network},
        {"format", "NAME", "table, json or csv (table)", &given.format},
        {"report", "FILE", "also write an HTML page with plots", &given.report},
    };
    CommandLine line = {.usage = "eval FOLDER",
                        .description = "Compares methods on labelled images, without a server.\n"
                                       "FOLDER holds one folder of images for each person.",
                        .flags = flags,
                        .flag_count = FACED_COUNT(flags),
                        .min_arguments = 1,
                        .max_arguments = 1};
    int status;
    return flags_parse(&line, argc, argv, &status) ? run(&line, &given) : status;
}

#include "server/cli/eval/eval.h"

#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/terminal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_REPEATS = 1000, MAX_FOLDS = 1000 };

// The flags as given, with their defaults.
typedef struct {
    const char *methods, *dims, *format, *keep_repeats;
    const char *input, *descriptor, *size, *normalize, *metric;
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
    int descriptor = faced_default_descriptor(input);
    if (!read_choice(line, "descriptor", given->descriptor, faced_descriptor_names, &descriptor))
        return false;
    int metric = faced_default_metric(descriptor);
    if (!read_choice(line, "metric", given->metric, faced_metric_names, &metric) ||
        !read_choice(line, "normalize", given->normalize, faced_normalize_names, &normalize))
        return false;
    if (!eval_parse_dims(given->size, size) || !size[1]) {
        flags_complain(line, "--size must be ROWSxCOLUMNS, such as 112x92.");
        return false;
    }
    *recipe = (FacedRecipe){input, descriptor, {size[0], size[1]}, normalize, metric, NULL};
    return true;
}

static bool read_protocol(const CommandLine *line, const Given *given, Eval *eval) {
    FacedProtocol *protocol = &eval->protocol;
    *protocol =
        (FacedProtocol){.folds = 4,
                        .repeats = given->enroll ? 4 : 1,
                        .strangers = 0.25,
                        .false_match_rate = faced_default_false_match_rate(eval->recipe.input)};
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

// `context` names the work.
static bool draw_bar(void *context, double fraction) {
    terminal_progress(context, fraction);
    return true;
}

static bool measure(Eval *eval, FacedError *error) {
    FacedProgress reading = {draw_bar, "Reading", NULL},
                  evaluating = {draw_bar, "Evaluating", NULL};
    bool ok = eval_read_faces(eval, &reading, error) &&
              faced_evaluate(&eval->recipe, &eval->faces.stack, &eval->protocol, eval->results,
                             eval->rows, &evaluating, error);
    terminal_clear_progress();
    return ok;
}

static bool cannot_write(const char *name, FacedError *error) {
    return faced_fail(error, FACED_UNAVAILABLE, "cannot_write", "Cannot write %s: %s.", name,
                      strerror(errno));
}

static bool print_results(const Eval *eval, FacedError *error) {
    if (eval->format == EVAL_TABLE)
        eval_write_table(eval, stdout);
    else if (eval->format == EVAL_CSV)
        eval_write_csv(eval, stdout);
    else if (!eval_write_json(eval, stdout, error))
        return false;
    return (!fflush(stdout) && !ferror(stdout)) || cannot_write("the results", error);
}

static bool save_report(const Eval *eval, FacedError *error) {
    FILE *file = fopen(eval->report, "we");
    if (!file)
        return cannot_write(eval->report, error);
    eval_write_report(eval, file);
    bool spoilt = ferror(file);
    return (!fclose(file) && !spoilt) || cannot_write(eval->report, error);
}

static bool evaluate(Eval *eval, FacedError *error) {
    return measure(eval, error) && print_results(eval, error) &&
           (!eval->report || save_report(eval, error)) &&
           (eval_best_row(eval, NULL) < eval->rows ||
            faced_fail(error, FACED_UNUSABLE, "no_results", "%s", eval->results[0].error.message));
}

static bool load_network(Eval *eval, FacedNetworks **networks, FacedError *error) {
    if (eval->recipe.input != FACED_INPUT_PHOTO)
        return true;
    *networks = faced_networks_new(eval->models, NULL, error);
    eval->recipe.network = *networks ? faced_networks_get(*networks, eval->network, error) : NULL;
    return eval->recipe.network;
}

static int run(const CommandLine *line, const Given *given, Eval *eval) {
    static const char *const formats[] = {"table", "json", "csv", NULL};
    int format = EVAL_TABLE, status = EXIT_SUCCESS;
    if (!read_choice(line, "format", given->format, formats, &format) ||
        !read_recipe(line, given, &eval->recipe) || !read_protocol(line, given, eval))
        return EXIT_USAGE;
    eval->folder = line->arguments[0];
    eval->format = format;
    eval->keep_repeats = given->keep_repeats;
    // A report plots accuracy against dimension, which takes more than one.
    const char *dims = given->dims ? given->dims : eval->report ? "2,4,8,16,auto" : "auto";
    FacedError error;
    FacedNetworks *networks = NULL;
    bool loaded = load_network(eval, &networks, &error);
    if (loaded && (!faced_recipe_check(&eval->recipe, &error) ||
                   !eval_plan(eval, given->methods, dims, &error))) {
        status = flags_complain(line, "%s", error.message);
    } else if (!loaded || !evaluate(eval, &error)) {
        fprintf(stderr, "faced eval: %s\n", error.message);
        status = EXIT_FAILURE;
    }
    for (size_t row = 0; row < eval->rows; row++)
        faced_result_free(&eval->results[row]);
    eval_faces_free(&eval->faces);
    faced_networks_free(networks);
    return status;
}

int command_eval(int argc, char **argv) {
    static Eval eval; // too large for the stack
    eval.models = getenv("FACED_MODELS") ? getenv("FACED_MODELS") : "models";
    Given given = {.methods = "default,all", .size = "112x92"};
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
        {"models", "DIR", "the model files, for photos (FACED_MODELS, or models)", &eval.models},
        {"network", "NAME", "the recognition network, for photos", &eval.network},
        {"format", "NAME", "table, json or csv (table)", &given.format},
        {"report", "FILE", "also write an HTML page with plots", &eval.report},
    };
    CommandLine line = {.usage = "eval FOLDER",
                        .description = "Compares methods on labelled images, without a server.\n"
                                       "FOLDER holds one folder of images for each person.",
                        .flags = flags,
                        .flag_count = FACED_COUNT(flags),
                        .min_arguments = 1,
                        .max_arguments = 1};
    int status;
    return flags_parse(&line, argc, argv, &status) ? run(&line, &given, &eval) : status;
}

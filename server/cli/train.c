#include "server/cli/remote.h"

#include "server/base/clock.h"

#include <unistd.h>

static const double POLL_SECONDS = 0.5;

// The request to train answers only at the end, so a second connection asks how far it is.
typedef struct {
    Client *client;
    const char *collection;
    double polled_at;
} Watch;

static void show_progress(void *context) {
    Watch *watch = context;
    if (!isatty(STDERR_FILENO) || clock_seconds() < watch->polled_at + POLL_SECONDS)
        return;
    ClientRequest request = {"GET", .path = {"collections", watch->collection, "model"}};
    cJSON *model;
    if (client_call(watch->client, &request, &model, &(FacedError){0}))
        terminal_progress("Training", member_number(member(model, "training"), "progress"));
    cJSON_Delete(model);
    watch->polled_at = clock_seconds();
}

static void describe(const cJSON *model) {
    const cJSON *shape = member(model, "shape"), *calibration = member(model, "calibration");
    const char *method = member_text(model, "method"), *reason = member_text(calibration, "reason");
    terminal_line(stdout, "Model %.0f serves: %s on the descriptor %s, with %.0f x %.0f features.",
                  member_number(model, "model"), *method ? method : "a fixed projection",
                  member_text(model, "descriptor"),
                  cJSON_GetNumberValue(cJSON_GetArrayItem(shape, 0)),
                  cJSON_GetNumberValue(cJSON_GetArrayItem(shape, 1)));
    terminal_line(stdout, "Threshold %.4g (%s), for a false match rate of %g.%s%s",
                  member_number(calibration, "threshold"), member_text(calibration, "status"),
                  member_number(calibration, "false_match_rate"), *reason ? " " : "", reason);
}

static bool train(Remote *remote) {
    const char *collection = remote->arguments[0];
    Watch watch = {client_open(&remote->target, &remote->error), collection, clock_seconds()};
    remote->fields[remote->field_count] = (HttpParameter){"wait", "true"};
    ClientRequest request = {"POST", .path = {"collections", collection, "train"},
                             .query = remote->fields, .waiting = show_progress, .context = &watch};
    cJSON *model = NULL;
    terminal_progress("Training", 0);
    bool ok = watch.client && remote_call(remote, &request, &model);
    if (ok && remote_flag(remote, "json"))
        ok = terminal_json(model, &remote->error);
    else if (ok)
        describe(model);
    cJSON_Delete(model);
    client_close(watch.client);
    return ok;
}

static const RemoteCommand command = {
    .usage = "train COLLECTION",
    .description =
        "Trains a new model while the old one serves, and waits for it. Without flags it uses the\n"
        "defaults. Automatic training repeats the choice. `faced eval` compares the methods.",
    .example = "faced train kiosk --method glram --dims 20x8",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags =
        {
            {"method", "NAME", "such as pca, lda, 2dpca, glram or 2dlda-parallel", "method"},
            {"dims", "N|ROWSxCOLUMNS", "the size of the features", "dims"},
            {"pca-dims", "N", "dimensions that a first step of PCA keeps", "pca_dims"},
            {"iterations", "N", "for the iterative methods", "iterations"},
            {"ridge", "NUMBER", "regularises the within-class scatter", "ridge"},
            {"whiten", "yes|no", "whiten the features within classes", "whiten"},
            {"alpha", "NUMBER", "for lica: the tolerance in finding endmembers", "alpha"},
            {"pca", "yes|no", "for lica: reduce by PCA first", "pca"},
            {"unmixing", "HOW", "for lica: pinv or fcls", "unmixing"},
            {"seed", "N", "for the methods that draw random numbers", "seed"},
            {"descriptor", "NAME", "change to network, gradients or pixels", "descriptor"},
            {"network", "NAME", "change to this network", "network"},
            {"size", "ROWSxCOLUMNS", "change what the faces of photos are resized to", "size"},
            {"normalize", "HOW", "change to none or mean", "normalize"},
            {"metric", "NAME", "change to euclidean or cosine", "metric"},
            JSON_FLAG,
        },
    .work = train,
};

int command_train(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}

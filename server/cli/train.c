// `faced train` asks the daemon for a new model, and shows the progress until it serves.
#include "server/base/clock.h"
#include "server/cli/commands.h"
#include "server/cli/common/options.h"
#include "server/cli/common/remote.h"

#include <string.h>
#include <unistd.h>

static const double POLL_SECONDS = 0.5;

// The request to train answers only at the end, so a second connection asks how far it is.
typedef struct {
    Client client;
    const char *collection;
    double polled_at;
} Poller;

static void show_progress(void *context) {
    Poller *poller = context;
    if (!isatty(STDERR_FILENO) || clock_seconds() < poller->polled_at + POLL_SECONDS)
        return;
    ClientRequest request = {"GET", .path = {"collections", poller->collection, "model"}};
    cJSON *model;
    if (client_call(&poller->client, &request, &model, &(FacedError){0}))
        terminal_progress("Training", member_number(member(model, "training"), "progress"));
    cJSON_Delete(model);
    poller->polled_at = clock_seconds();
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
    Poller poller = {{.target = remote->client.target}, collection, clock_seconds()};
    remote->query[remote->query_size] = (HttpParameter){"wait", "true"};
    ClientRequest request = {"POST", .path = {"collections", collection, "train"},
                             .query = remote->query, .waiting = show_progress, .context = &poller};
    cJSON *model;
    terminal_progress("Training", 0);
    bool ok = remote_call(remote, request, &model);
    if (ok && remote_flag(remote, "json"))
        ok = terminal_json(model, &remote->error);
    else if (ok)
        describe(model);
    cJSON_Delete(model);
    client_close(&poller.client);
    return ok;
}

int command_train(int argc, char **argv) {
    RemoteCommand command = {
        .usage = "train COLLECTION",
        .description =
            "Trains a new model while the old one serves, and waits for it. Without flags it uses\n"
            "the defaults. Automatic training repeats the choice. `faced eval` compares methods.",
        .example = "faced train kiosk --method glram --dims 20x8",
        .flags = {{"method", "NAME", "such as pca, lda, 2dpca, glram or 2dlda-parallel",
                   FLAG_SENT}},
        .run = train,
    };
    static const RemoteFlag last_flags[] = {
        {"seed", "N", "for the methods that draw random numbers", FLAG_SENT},
        {"descriptor", "NAME", "change to network, gradients or pixels", FLAG_SENT},
        {"network", "NAME", "change to this network", FLAG_SENT},
        {"size", "ROWSxCOLUMNS", "change what the faces of photos are resized to", FLAG_SENT},
        {"normalize", "HOW", "change to none or mean", FLAG_SENT},
        {"metric", "NAME", "change to euclidean or cosine", FLAG_SENT},
        JSON_FLAG,
    };
    RemoteFlag *flag = &command.flags[1];
    for (const TrainOption *option = train_options; option->flag; option++)
        *flag++ = (RemoteFlag){option->flag, option->placeholder, option->help, FLAG_SENT};
    memcpy(flag, last_flags, sizeof last_flags);
    return remote_run(&command, argc, argv);
}

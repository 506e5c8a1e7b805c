// `faced compare` sends two photos, and prints whether they show one person.
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/common/photos.h"
#include "server/cli/common/remote.h"

#include <stdlib.h>
#include <string.h>

static bool compare(Remote *remote) {
    FacedError *error = &remote->error, cause;
    FacedBuffer file = {0};
    char *photos[2] = {0}, *body = NULL;
    bool ok = true;
    for (int i = 0; ok && i < 2; i++) {
        const char *path = remote->arguments[i];
        if (photo_read(path, &file, &cause))
            ok = (photos[i] = photo_as_json(faced_buffer_bytes(&file))) ||
                 faced_out_of_memory(error);
        else
            ok = faced_fail(error, cause.kind, cause.code, "%.200s: %.190s", path, cause.message);
    }
    if (ok && asprintf(&body, "{\"a\":%s,\"b\":%s}", photos[0], photos[1]) < 0) {
        body = NULL;
        ok = faced_out_of_memory(error);
    }
    cJSON *reply = NULL;
    ok = ok &&
         remote_call(remote,
                     (ClientRequest){"POST", .path = {"compare"}, .query = remote->query,
                                     .content_type = "application/json", .body = text_bytes(body)},
                     &reply);
    if (ok && remote_flag(remote, "json")) {
        ok = terminal_json(reply, error);
    } else if (ok) {
        const bool poor = strcmp(member_text(reply, "reason"), "low_quality") == 0;
        terminal_line(stdout, "%s (score %.3f)",
                      cJSON_IsTrue(member(reply, "match")) ? "Match"
                      : poor ? "No match: a face is too poor to be sure of"
                             : "No match",
                      member_number(reply, "score"));
    }
    cJSON_Delete(reply);
    free(body);
    free(photos[0]);
    free(photos[1]);
    faced_buffer_free(&file);
    return ok;
}

static const RemoteCommand compare_command = {
    .usage = "compare A B",
    .description = "Says whether the largest faces of two photos are one person. It needs no\n"
                   "collection, and stores nothing.",
    .example = "faced compare selfie.jpg passport.jpg",
    .flags =
        {
            {"false-match-rate", "SHARE", "of pairs of different people that may match (0.001)",
             FLAG_SENT},
            JSON_FLAG,
        },
    .run = compare,
};

int command_compare(int argc, char **argv) {
    return remote_run(&compare_command, argc, argv);
}

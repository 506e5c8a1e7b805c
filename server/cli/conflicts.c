#include "server/cli/remote.h"

static bool list(Remote *remote) {
    static const char *const columns[] = {"kind",           "identity", "face",
                                          "other_identity", "message",  NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "conflicts"}};
    return remote_print_list(remote, request, "conflicts", columns);
}

static const RemoteCommand command = {
    .usage = "conflicts COLLECTION",
    .description =
        "Lists the stored faces that enrolment would refuse, and names that are probably one\n"
        "person. The web console shows them with their pictures, and can settle them.",
    .example = "faced conflicts staff",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = {JSON_FLAG},
    .work = list,
};

int command_conflicts(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}

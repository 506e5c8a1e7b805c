#include "core/subspace/blas.h"
#include "server/cli/commands.h"
#include "server/sandbox/sandbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// OpenBLAS starts a thread for each core as it loads, before main() can ask for fewer. This ends
// them. Its single-threaded build has neither the threads nor the function.
int blas_thread_shutdown_(void) __attribute__((weak));

static int print_usage(FILE *stream, int status) {
    fputs("faced identifies faces over HTTP.\n\nUsage: faced COMMAND [FLAGS]\n\nCommands:\n",
          stream);
    for (const Command *command = commands; command->name; command++)
        fprintf(stream, "  %-13s%s\n", command->name, command->summary);
    fputs("\n`faced COMMAND --help` describes one, and `faced --version` prints the version.\n",
          stream);
    return status;
}

static int run(const Command *command, int argc, char **argv) {
    const char *kernel;
    FacedError error;
    // Where pages are 16 KB a huge one is 32 MB, which a BLAS buffer's first byte would cost.
    if (getpagesize() > 4096)
        prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
    if (!faced_blas_start(&kernel, &error)) {
        fprintf(stderr, "faced: %s\n", error.message);
        return EXIT_FAILURE;
    }
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
    return command->run(argc, argv);
}

int main(int argc, char **argv) {
    if (argc < 2)
        return print_usage(stderr, EXIT_USAGE);
    const char *name = argv[1];
    if (strcmp(name, SANDBOX_ARGUMENT) == 0)
        sandbox_work();
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return print_usage(stdout, EXIT_SUCCESS);
    if (strcmp(name, "--version") == 0) {
        puts("faced " FACED_VERSION);
        return EXIT_SUCCESS;
    }
    for (const Command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return run(command, argc - 1, argv + 1);
    fprintf(stderr, "faced: There is no command \"%s\".\n\n", name);
    return print_usage(stderr, EXIT_USAGE);
}

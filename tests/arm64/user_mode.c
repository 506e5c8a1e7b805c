// Lets an unchanged faced start its decode workers under QEMU's user mode, which can neither run a
// foreign program from within nor install a seccomp filter. The tests' wrappers preload it.
//
// The workers are then not confined. `make test-arm64-kernel` tests that on an emulated machine.
#include <dlfcn.h>
#include <limits.h>
#include <seccomp.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WORDS = 64 };

// With QEMU_KEEP_SECCOMP set, the call goes to QEMU and fails.
int seccomp_load(const scmp_filter_ctx filter) {
    int (*load)(const scmp_filter_ctx) = dlsym(RTLD_NEXT, "seccomp_load");
    return getenv("QEMU_KEEP_SECCOMP") ? load(filter) : 0;
}

// libseccomp asks the kernel whether it can do what an attribute names, unless it has been told.
__attribute__((constructor)) static void assume_kernel_support(void) {
    int (*set_level)(unsigned) = dlsym(RTLD_DEFAULT, "seccomp_api_set");
    if (set_level)
        set_level(2);
}

// Appends the words that start with `prefix`, and leaves room for the closing NULL.
static size_t append(char **list, size_t count, char *const *words, const char *prefix) {
    for (; *words && count < MAX_WORDS - 1; words++)
        if (strncmp(*words, prefix, strlen(prefix)) == 0)
            list[count++] = *words;
    return count;
}

// A program that starts itself gets an emulator with the settings of its own.
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *files,
                const posix_spawnattr_t *attributes, char *const arguments[],
                char *const environment[]) {
    char program[PATH_MAX] = "";
    if (strcmp(path, "/proc/self/exe") != 0 || readlink(path, program, sizeof program - 1) < 0)
        return posix_spawnp(pid, path, files, attributes, arguments, environment);
    char *command[MAX_WORDS] = {"qemu-aarch64", program}, *variables[MAX_WORDS] = {0};
    append(command, 2, arguments + 1, "");
    append(variables, append(variables, 0, environment, ""), environ, "QEMU_");
    return posix_spawnp(pid, command[0], files, attributes, command, variables);
}

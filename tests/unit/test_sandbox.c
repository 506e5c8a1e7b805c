// What a confined process can still do, tried on a file and a socket of the test's own.
#include "server/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char path[] = "/tmp/faced-sandbox-XXXXXX";
static pid_t parent;

static long read_a_file(void) {
    return open(path, O_RDONLY);
}

static long remove_a_file(void) {
    return unlink(path);
}

static long make_a_socket(void) {
    return socket(AF_INET, SOCK_STREAM, 0);
}

static long start_a_process(void) {
    const pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    return child;
}

static long run_a_program(void) {
    return execl("/bin/true", "true", NULL);
}

static long signal_the_parent(void) {
    return kill(parent, 0);
}

static long set_a_limit(void) {
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

// The errno of the attempt in a child process, or 0 if it succeeds.
static int outcome_of(long (*attempt)(void), bool confined) {
    const pid_t child = fork();
    if (child == 0)
        _exit(confined && !sandbox_confine() ? ENOSYS : attempt() < 0 ? errno : 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void a_confined_process_reaches_nothing_outside_itself(void **state) {
    (void)state;
    long (*const attempts[])(void) = {read_a_file,     remove_a_file, make_a_socket,
                                      start_a_process, run_a_program, signal_the_parent,
                                      set_a_limit};
    parent = getpid();
    close(mkstemp(path));
    for (size_t i = 0; i < FACED_COUNT(attempts); i++) {
        assert_int_equal(outcome_of(attempts[i], true), EPERM);
        assert_int_equal(outcome_of(attempts[i], false), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_confined_process_reaches_nothing_outside_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

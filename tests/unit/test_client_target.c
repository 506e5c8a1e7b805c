// Which key goes to which URL. Nothing here opens a connection.
#include "server/cli/common/target.h"

#include "core/base/common.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[] = "/tmp/faced-target-XXXXXX";

static void write_line(const char *name, const char *line) {
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
    fclose(file);
}

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int remove_folder(void **state) {
    (void)state;
    unlink("admin.key");
    unlink("faced.url");
    return rmdir(folder);
}

static int pretend_daemon(void **state) {
    (void)state;
    write_line("admin.key", "generated");
    write_line("faced.url", "http://0.0.0.0:4321");
    return clearenv();
}

static Target find(const char *url, const char *key) {
    Target target;
    FacedError error;
    if (!target_find(&(TargetFlags){.url = url, .data = folder}, &target, &error))
        fail_msg("%s", error.message);
    assert_string_equal(target.key, key);
    return target;
}

static void assert_refused(const char *url, const char *code) {
    Target target;
    FacedError error;
    assert_false(target_find(&(TargetFlags){.url = url, .data = folder}, &target, &error));
    assert_string_equal(error.code, code);
}

static void the_local_daemon_is_found_by_its_folder(void **state) {
    (void)state;
    Target target = find(NULL, "generated");
    assert_string_equal(target.url, "http://127.0.0.1:4321");
    assert_true(target.local && target.announced);
    assert_false(find("localhost:4321/", "generated").announced);
    find("http://0.0.0.0:4321", "generated");
    setenv("FACED_ADMIN_KEY", "configured", 1);
    find(NULL, "configured");
}

static void the_local_key_goes_to_no_other_url(void **state) {
    (void)state;
    const char *others[] = {
        "http://127.0.0.1:4322",
        "http://faces.invalid:4321",
        "http://127.0.0.1.invalid:4321",
        "http://localhost.invalid:4321",
        "http://127.0.0.1:4321@faces.invalid",
        "http://faces.invalid:4321/#@127.0.0.1:4321",
    };
    for (int configured = 0; configured < 2; configured++) {
        for (size_t i = 0; i < FACED_COUNT(others); i++)
            assert_refused(others[i], "no_key");
        setenv("FACED_ADMIN_KEY", "configured", 1);
    }
}

static void without_a_running_daemon_its_key_file_is_not_used(void **state) {
    (void)state;
    unlink("faced.url");
    assert_refused(NULL, "unreachable");
    assert_refused("http://127.0.0.1:4321", "unreachable");
    setenv("FACED_ADMIN_KEY", "configured", 1);
    find("http://127.0.0.1:4321", "configured");
    assert_refused("http://faces.invalid:4321", "no_key");
}

static void a_given_key_goes_where_it_is_told(void **state) {
    (void)state;
    setenv("FACED_KEY", " given \r\nInjected: header", 1);
    setenv("FACED_URL", "https://faces.invalid/behind/proxy/", 1);
    Target target = find(NULL, "given");
    assert_string_equal(target.url, "https://faces.invalid:443/behind/proxy");
    assert_false(target.local || target.announced);
    assert_string_equal(find("http://[::]:1", "given").url, "http://[::1]:1");
    assert_refused("ftp://faces.invalid", "invalid_url");
    assert_refused("http://", "invalid_url");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_local_daemon_is_found_by_its_folder, pretend_daemon),
        cmocka_unit_test_setup(the_local_key_goes_to_no_other_url, pretend_daemon),
        cmocka_unit_test_setup(without_a_running_daemon_its_key_file_is_not_used, pretend_daemon),
        cmocka_unit_test_setup(a_given_key_goes_where_it_is_told, pretend_daemon),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}

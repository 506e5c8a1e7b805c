// The store on SQLite. What a query costs is counted in the instructions of SQLite's virtual
// machine.
#include "server/store/faces.h"

#include "server/base/ids.h"
#include "server/store/collections.h"
#include "server/store/db.h"
#include "server/store/people.h"

#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { PAGE = 20 };

static long instructions;

static int count_instruction(void *context) {
    (void)context;
    instructions++;
    return 0;
}

static int on_connection(sqlite3 *handle, char **message, const void *api) {
    (void)message, (void)api;
    sqlite3_progress_handler(handle, 1, count_instruction, NULL);
    return SQLITE_OK;
}

static Store *new_store(char *folder) {
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    Store *store = store_open(folder, NULL, &(FacedError){0});
    assert_non_null(store);
    return store;
}

static void remove_store(Store *store, const char *folder) {
    store_close(store);
    assert_false(unlink("faced.db") || unlink("faced.db-wal") || unlink("faced.db-shm"));
    assert_false(rmdir(folder));
}

// Adds `count` faces, of which every `spread`th is one person's, and pages through those.
static long cost_of_paging(int count, int spread) {
    char folder[] = "/tmp/faced-store-XXXXXX";
    Store *store = new_store(folder);
    FacedError error;
    Db *db = store_write(store, &error);
    CollectionRecord collection = {.name = "staff"};
    store_add_collection(db, &collection, (FacedBytes){0});
    int64_t alice = store_add_person(db, collection.id, &(PersonName){"alice", "alice"});
    int64_t bob = store_add_person(db, collection.id, &(PersonName){"bob", "bob"});
    for (int i = 0; i < count; i++) {
        FaceRecord face = {.person = i % spread ? bob : alice, .enrolled_by = ""};
        FaceDigest digest;
        assert_true(id_generate(&face.uuid, &error));
        memcpy(&digest, &face.uuid, sizeof digest);
        store_add_face(db, collection.id, &face, &digest, &(FacedSample){0});
    }

    instructions = 0;
    int64_t last = 0, after;
    int listed = 0;
    do {
        store_list_faces(db, collection.id, alice, after = last, PAGE);
        for (FaceRecord face; store_next_face(db, &face); last = face.id)
            assert_int_equal(face.id, bob + 1 + spread * listed++);
    } while (last != after);
    long cost = instructions;
    assert_int_equal(listed, count / spread);

    assert_true(store_end(db));
    remove_store(store, folder);
    return cost;
}

// A large deletion goes through a person in the same way.
static void paging_through_a_person_takes_linear_time(void **state) {
    (void)state;
    for (int spread = 1; spread <= 5; spread += 4)
        assert_in_range(cost_of_paging(8000, spread), 0, 5 * cost_of_paging(2000, spread));
}

static void paging_through_a_rare_person_does_not_read_everyone(void **state) {
    (void)state;
    assert_in_range(cost_of_paging(20000, 500), 0, 2 * cost_of_paging(4000, 100));
}

// PostgreSQL's sums come as blobs.
static void a_blob_does_not_pass_for_the_integer_0(void **state) {
    (void)state;
    char folder[] = "/tmp/faced-store-XXXXXX";
    Store *store = new_store(folder);
    FacedError error;
    Db *db = store_read(store, &error);
    assert_int_equal(db_scalar(db, "SELECT ?1", sql_blob("1", 1)), 0);
    assert_false(store_end(db));
    assert_non_null(strstr(error.message, "not an integer"));
    remove_store(store, folder);
}

int main(void) {
    sqlite3_auto_extension((void (*)(void))on_connection);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paging_through_a_person_takes_linear_time),
        cmocka_unit_test(paging_through_a_rare_person_does_not_read_everyone),
        cmocka_unit_test(a_blob_does_not_pass_for_the_integer_0),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

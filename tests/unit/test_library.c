// The public API, on vectors and crops. tests/install runs its example on photos.
#include "core/faced.h"

#include "tests/unit/support/image_files.h"
#include "tests/unit/support/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIMENSIONS = 48, PEOPLE = 30, EACH = 4 };

static FacedError error;

// Another sample of one person. It lasts until the next call.
static FacedSource vector_of(int person, FacedRandom *noise) {
    static float vector[DIMENSIONS];
    FacedRandom own = {(uint64_t)person + 1};
    for (int i = 0; i < DIMENSIONS; i++)
        vector[i] = (float)(faced_random_normal(&own) + 0.2 * faced_random_normal(noise));
    return (FacedSource){.data = vector, .size = sizeof vector};
}

static const char *name_of(int person) {
    static char name[20];
    snprintf(name, sizeof name, "person-%d", person);
    return name;
}

static FacedFace identify(const FacedCollection *collection, FacedSource source) {
    FacedFace faces[2];
    assert_int_equal(faced_collection_identify(collection, &source, faces, 2, &error), 1);
    assert_true(!faces->name == (faces->score <= 0.5) && !faces->name != !faces->reason);
    return faces[0];
}

// Everyone from `first` on is named, and hardly anyone else is.
static void assert_knows(const FacedCollection *collection, int first, FacedRandom *noise) {
    for (int person = first; person < PEOPLE; person++) {
        const char *name = identify(collection, vector_of(person, noise)).name;
        assert_non_null(name);
        assert_string_equal(name, name_of(person));
    }
    int named = 0;
    for (int stranger = PEOPLE; stranger < PEOPLE + 500; stranger++)
        named += identify(collection, vector_of(stranger, noise)).name != NULL;
    // The rate is 1% on average, but one gallery of 30 people may give several times that.
    assert_in_range(named, 0, 25);
}

static void people_are_named_through_training_removal_and_restoring(void **state) {
    (void)state;
    FacedRandom noise = {1};
    FacedCollection *collection = faced_collection_for_vectors(DIMENSIONS, &error);
    FacedCollection *copy = faced_collection_for_vectors(DIMENSIONS, &error);
    assert_string_equal(identify(collection, vector_of(0, &noise)).reason, "stranger");
    const size_t size = faced_collection_record_size(collection);
    void *record = malloc(size);
    for (int face = 0; face < PEOPLE * EACH; face++) {
        const FacedSource source = vector_of(face % PEOPLE, &noise);
        const char *name = name_of(face % PEOPLE);
        assert_true(faced_collection_enroll(collection, name, &source, record, &error));
        assert_true(faced_collection_restore(copy, name, record, size, &error));
    }
    assert_knows(collection, 0, &noise);
    const FacedSource probe = vector_of(3, &noise);
    assert_true(identify(collection, probe).score == identify(copy, probe).score);

    assert_true(faced_collection_remove(collection, name_of(0), &error));
    assert_null(identify(collection, vector_of(0, &noise)).name);
    assert_false(faced_collection_remove(collection, name_of(0), &error));
    assert_string_equal(error.code, "identity_not_found");

    assert_true(faced_collection_train(collection, NULL, &error));
    assert_knows(collection, 1, &noise);
    assert_false(faced_collection_train(collection, "no-such-method", &error));
    assert_knows(collection, 1, &noise);
    assert_true(faced_collection_train(collection, "pca", &error));
    assert_null(identify(collection, vector_of(0, &noise)).name);
    assert_string_equal(identify(collection, vector_of(5, &noise)).name, "person-5");
    free(record);
    faced_collection_free(copy);
    faced_collection_free(collection);
}

static void a_method_that_would_name_no_one_is_refused(void **state) {
    (void)state;
    FacedRandom noise = {2};
    FacedCollection *collection = faced_collection_for_vectors(DIMENSIONS, &error);
    for (int face = 0; face < 3 * EACH; face++) {
        const FacedSource source = vector_of(face % 3, &noise);
        assert_true(faced_collection_enroll(collection, name_of(face % 3), &source, NULL, &error));
    }
    assert_false(faced_collection_train(collection, "pca", &error));
    assert_string_equal(error.code, "too_few_people");
    assert_true(faced_collection_train(collection, NULL, &error));
    faced_collection_free(collection);
}

static void a_crop_may_come_as_a_file_or_as_pixels(void **state) {
    (void)state;
    FacedCollection *collection = faced_collection_for_crops(&error);
    FacedImage image = noise_image(&(FacedRandom){5}, 100, 3, 256);
    FacedBuffer file = {0};
    assert_true(faced_image_encode_png(&image, &file, &error));
    const FacedSource encoded = {.data = file.data, .size = file.size};
    FacedSource pixels = {NULL, image.pixels, (size_t)3 * image.width * image.height, image.width,
                          image.height};
    assert_true(faced_collection_enroll(collection, "noise", &encoded, NULL, &error));
    const FacedFace face = identify(collection, pixels);
    assert_string_equal(face.name, "noise");
    assert_true(face.width == image.width && face.height == image.height);

    pixels.size--;
    assert_false(faced_collection_enroll(collection, "short", &pixels, NULL, &error));
    assert_string_equal(error.code, "bad_size");
    faced_buffer_free(&file);
    faced_image_free(&image);
    faced_collection_free(collection);
}

static void mistakes_are_refused_with_the_cause(void **state) {
    (void)state;
    assert_null(faced_collection_for_vectors(0, &error));
    assert_string_equal(error.code, "invalid_size");
    assert_null(faced_collection_for_photos("no-such-folder", NULL, &error));
    assert_non_null(strstr(error.message, "no-such-folder"));
    assert_null(strstr(error.message, "make"));

    FacedCollection *collection = faced_collection_for_crops(&error);
    FacedFace face;
    const FacedSource missing = {.path = "no-such-file"};
    assert_int_equal(faced_collection_identify(collection, &missing, &face, 1, &error), -1);
    assert_non_null(strstr(error.message, "no-such-file"));
    assert_false(faced_collection_set_false_match_rate(collection, 0, &error));
    const size_t size = faced_collection_record_size(collection);
    void *foreign = calloc(size, 1);
    assert_false(faced_collection_restore(collection, "someone", foreign, size, &error));
    assert_string_equal(error.code, "foreign_record");
    free(foreign);
    faced_collection_free(collection);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(people_are_named_through_training_removal_and_restoring),
        cmocka_unit_test(a_method_that_would_name_no_one_is_refused),
        cmocka_unit_test(a_crop_may_come_as_a_file_or_as_pixels),
        cmocka_unit_test(mistakes_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

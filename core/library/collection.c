// The public API: the daemon's pipeline around a gallery that lies only in memory.
#include "core/faced.h"

#include "core/pipeline/sample.h"
#include "core/recognizer/recognizer.h"
#include "core/subspace/blas.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_MEGABYTES = 256 };

typedef struct {
    char *name;
    int64_t id;           // one more than their place in `people`
    FacedBuffer matrices; // X of each face, which training needs
} Person;

struct FacedCollection {
    FacedNetworks *networks; // NULL unless it is for photos
    FacedRecipe recipe;
    size_t matrix_size;               // in bytes
    char tag[FACED_FINGERPRINT_SIZE]; // opens each record, and says what made its X
    FacedRecognizer *recognizer;
    FacedIndex *gallery;
    FacedRule rule;
    FacedBuffer people; // of Person pointers, NULL for those who were removed
    void *by_name;      // a tsearch() tree of the same
    uint64_t last_face;
};

static size_t person_count(const FacedCollection *collection) {
    return collection->people.size / sizeof(Person *);
}

static Person **person_at(const FacedCollection *collection, size_t place) {
    return (Person **)collection->people.data + place;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Person *)a)->name, ((const Person *)b)->name);
}

static Person *find_person(const FacedCollection *collection, const char *name) {
    Person **found = tfind(&(Person){.name = (char *)name}, &collection->by_name, compare_names);
    return found ? *found : NULL;
}

static void free_person(void *person) {
    free(((Person *)person)->name);
    faced_buffer_free(&((Person *)person)->matrices);
    free(person);
}

static Person *add_person(FacedCollection *collection, const char *name, FacedError *error) {
    Person *person = calloc(1, sizeof *person);
    if (person && (person->name = strdup(name)) &&
        faced_buffer_reserve(&collection->people, sizeof person, error) &&
        tsearch(person, &collection->by_name, compare_names)) {
        faced_buffer_append(&collection->people, (const void *)&person, sizeof person, error);
        person->id = (int64_t)person_count(collection);
        return person;
    }
    if (person)
        free_person(person);
    faced_out_of_memory(error);
    return NULL;
}

static FacedError blas_fault;

static void start_blas(void) {
    const char *kernel;
    faced_blas_start(&kernel, &blas_fault);
}

static bool blas_is_ready(FacedError *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_blas);
    if (blas_fault.code)
        *error = blas_fault;
    return !blas_fault.code;
}

// Takes the networks, also when it fails.
static FacedCollection *new_collection(FacedRecipe recipe, FacedNetworks *networks,
                                       FacedError *error) {
    FacedCollection *collection =
        blas_is_ready(error) ? faced_allocate(sizeof *collection, error) : NULL;
    if (!collection) {
        faced_networks_free(networks);
        return NULL;
    }
    collection->networks = networks;
    collection->recipe = recipe;
    collection->matrix_size = faced_shape_size(faced_recipe_shape(&recipe)) * sizeof(float);
    snprintf(collection->tag, sizeof collection->tag, "%s",
             recipe.embedder ? faced_embedder_info(recipe.embedder)->fingerprint
                             : faced_descriptor_names[recipe.descriptor]);
    if (faced_recipe_check(&recipe, error) &&
        (collection->recognizer = faced_recognizer_untrained(&recipe, error)) &&
        (collection->gallery = faced_index_new(
             faced_recognizer_info(collection->recognizer)->dimensions, NULL, error)) &&
        faced_collection_set_false_match_rate(collection,
                                              faced_default_false_match_rate(recipe.input), error))
        return collection;
    faced_collection_free(collection);
    return NULL;
}

FacedCollection *faced_collection_for_photos(const char *models, const char *network,
                                             FacedError *error) {
    FacedRecipe recipe = faced_default_recipe(FACED_INPUT_PHOTO);
    FacedNetworks *networks =
        faced_networks_new(models, "Name the folder that holds the models.", NULL, error);
    if (networks && faced_recipe_load_networks(&recipe, networks, network, error))
        return new_collection(recipe, networks, error);
    faced_networks_free(networks);
    return NULL;
}

FacedCollection *faced_collection_for_crops(FacedError *error) {
    return new_collection(faced_default_recipe(FACED_INPUT_CROP), NULL, error);
}

FacedCollection *faced_collection_for_vectors(int dimensions, FacedError *error) {
    FacedRecipe recipe = faced_default_recipe(FACED_INPUT_MATRIX);
    recipe.size = (FacedShape){dimensions, 1};
    recipe.metric = FACED_METRIC_COSINE;
    return new_collection(recipe, NULL, error);
}

void faced_collection_free(FacedCollection *collection) {
    if (!collection)
        return;
    tdestroy(collection->by_name, free_person);
    faced_buffer_free(&collection->people);
    faced_index_free(collection->gallery);
    faced_recognizer_free(collection->recognizer);
    faced_networks_free(collection->networks);
    free(collection);
}

bool faced_collection_set_false_match_rate(FacedCollection *collection, double rate,
                                           FacedError *error) {
    if (!(rate >= FACED_MIN_FALSE_MATCH_RATE && rate <= FACED_MAX_FALSE_MATCH_RATE))
        return faced_fail(error, FACED_INVALID, "invalid_field",
                          "The false-match rate is %g. Give one from 1e-9 to 0.5.", rate);
    FacedRule rule;
    if (!faced_recognizer_rule(collection->recognizer, collection->gallery, rate, &rule, error))
        return false;
    collection->rule = rule;
    return true;
}

// The thresholds depend on who is enrolled.
static bool update_rule(FacedCollection *collection, FacedError *error) {
    return faced_collection_set_false_match_rate(collection, collection->rule.false_match_rate,
                                                 error);
}

// The frame borrows from the source, or from `file`, which the caller frees.
static bool open_source(const FacedCollection *collection, const FacedSource *source,
                        FacedBuffer *file, FacedFrame *frame, FacedError *error) {
    FacedBytes bytes = {source->data, source->size};
    if (source->path) {
        FacedError cause;
        if (!faced_read_file(source->path, MAX_FILE_MEGABYTES, file, &cause))
            return faced_fail(error, cause.kind, cause.code, "%s: %s", source->path, cause.message);
        bytes = faced_buffer_bytes(file);
    }
    if (collection->recipe.input == FACED_INPUT_MATRIX) {
        *frame = (FacedFrame){.file = bytes};
        return true;
    }
    if (!source->width && !source->height)
        return faced_frame_of_file(bytes, 0, frame, error);
    const size_t area = faced_shape_size((FacedShape){source->height, source->width});
    if (source->width < 1 || source->height < 1 || (bytes.size != area && bytes.size != 3 * area))
        return faced_fail(error, FACED_INVALID, "bad_size",
                          "%zu bytes are not %d x %d pixels. Give one or three for each pixel.",
                          bytes.size, source->width, source->height);
    *frame = faced_frame_of_pixels(&(FacedImage){source->width, source->height,
                                                 (int)(bytes.size / area), (uint8_t *)bytes.data});
    return true;
}

static bool project_into(const FacedRecognizer *recognizer, const float *matrix,
                         FacedIndex *gallery, FacedFaceId face, int64_t person, FacedError *error) {
    float *features = malloc(faced_recognizer_info(recognizer)->dimensions * sizeof *features);
    const bool ok = (features || faced_out_of_memory(error)) &&
                    faced_recognizer_project(recognizer, matrix, 1, features, error) &&
                    faced_index_add(gallery, face, person, features, error);
    free(features);
    return ok;
}

static FacedFaceId next_face_id(FacedCollection *collection) {
    FacedFaceId id = {0};
    collection->last_face++;
    memcpy(id.bytes, &collection->last_face, sizeof collection->last_face);
    return id;
}

static bool add_face(FacedCollection *collection, const char *name, const void *matrix,
                     FacedError *error) {
    Person *person = find_person(collection, name);
    if (!person && !(person = add_person(collection, name, error)))
        return false;
    FacedBuffer *matrices = &person->matrices;
    if (!faced_buffer_reserve(matrices, collection->matrix_size, error))
        return false;
    const float *copy = memcpy(matrices->data + matrices->size, matrix, collection->matrix_size);
    const FacedFaceId face = next_face_id(collection);
    if (!project_into(collection->recognizer, copy, collection->gallery, face, person->id, error))
        return false;
    if (!update_rule(collection, error)) {
        faced_index_remove_face(collection->gallery, face, person->id);
        return false;
    }
    matrices->size += collection->matrix_size;
    return true;
}

bool faced_collection_enroll(FacedCollection *collection, const char *name,
                             const FacedSource *source, void *record, FacedError *error) {
    const FacedRecipe *recipe = &collection->recipe;
    FacedBuffer file = {0}, matrix = {0};
    FacedFrame frame;
    FacedSample sample = {0};
    const bool ok = open_source(collection, source, &file, &frame, error) &&
                    faced_capture(recipe, &frame, &(FacedExtractOptions){.pick = FACED_PICK_ONLY},
                                  &sample, error) &&
                    faced_quality_check(&sample.quality, error) &&
                    faced_buffer_reserve(&matrix, collection->matrix_size, error) &&
                    faced_sample_describe(recipe, &sample, (float *)matrix.data, error) &&
                    add_face(collection, name, matrix.data, error);
    if (ok && record)
        memcpy(mempcpy(record, collection->tag, sizeof collection->tag), matrix.data,
               collection->matrix_size);
    faced_sample_free(&sample);
    faced_buffer_free(&matrix);
    faced_buffer_free(&file);
    return ok;
}

size_t faced_collection_record_size(const FacedCollection *collection) {
    return sizeof collection->tag + collection->matrix_size;
}

bool faced_collection_restore(FacedCollection *collection, const char *name, const void *record,
                              size_t size, FacedError *error) {
    if (size != faced_collection_record_size(collection) ||
        memcmp(record, collection->tag, sizeof collection->tag) != 0)
        return faced_fail(error, FACED_CONFLICT, "foreign_record",
                          "The record was made with another network or another kind of collection. "
                          "Enrol the face again.");
    return add_face(collection, name, (const char *)record + sizeof collection->tag, error);
}

bool faced_collection_remove(FacedCollection *collection, const char *name, FacedError *error) {
    Person *person = find_person(collection, name);
    if (!person || !person->matrices.size)
        return faced_fail(error, FACED_NOT_FOUND, "identity_not_found", "No one has that name.");
    faced_index_remove_person(collection->gallery, person->id);
    *person_at(collection, person->id - 1) = NULL;
    tdelete(person, &collection->by_name, compare_names);
    free_person(person);
    // If this fails, the rule for one more person stays, and that is no less strict.
    update_rule(collection, &(FacedError){0});
    return true;
}

// Every face's X, for training.
typedef struct {
    const void **matrices;
    size_t matrix_size;
} FaceList;

static bool read_listed(void *context, size_t position, float *matrix, bool *gone,
                        FacedError *error) {
    (void)gone, (void)error;
    const FaceList *list = context;
    memcpy(matrix, list->matrices[position], list->matrix_size);
    return true;
}

bool faced_collection_train(FacedCollection *collection, const char *method, FacedError *error) {
    FacedTrainOptions options = faced_train_options();
    snprintf(options.method, sizeof options.method, "%s", method ? method : "");
    const size_t faces = faced_index_faces(collection->gallery), size = collection->matrix_size;
    FaceList list = {calloc(faces + 1, sizeof *list.matrices), size};
    int64_t *people = calloc(faces + 1, sizeof *people);
    bool ok = (list.matrices && people) || faced_out_of_memory(error);
    for (size_t place = 0, face = 0; ok && place < person_count(collection); place++) {
        const Person *person = *person_at(collection, place);
        for (size_t at = 0; person && at < person->matrices.size; at += size, face++) {
            list.matrices[face] = person->matrices.data + at;
            people[face] = person->id;
        }
    }

    const FacedTrainingSet set = {faces, people, read_listed, .context = &list};
    FacedRecognizer *recognizer = NULL;
    FacedIndex *gallery = NULL;
    FacedRule rule;
    ok = ok &&
         (recognizer = faced_recognizer_train(&collection->recipe, &options, &set, NULL, error)) &&
         (gallery = faced_index_new(faced_recognizer_info(recognizer)->dimensions, NULL, error));
    for (size_t face = 0; ok && face < faces; face++)
        ok = project_into(recognizer, list.matrices[face], gallery, next_face_id(collection),
                          people[face], error);
    ok = ok && faced_recognizer_rule(recognizer, gallery, collection->rule.false_match_rate, &rule,
                                     error);
    if (ok && *options.method && rule.thresholds.search == 0)
        ok = faced_fail(error, FACED_UNUSABLE, "too_few_people",
                        "This method would name no one, since too few people are enrolled to test "
                        "it on strangers. Enrol at least %d, with several faces each.",
                        FACED_CALIBRATION_PEOPLE);

    faced_index_free(ok ? collection->gallery : gallery);
    faced_recognizer_free(ok ? collection->recognizer : recognizer);
    if (ok) {
        collection->gallery = gallery;
        collection->recognizer = recognizer;
        collection->rule = rule;
    }
    free((void *)list.matrices);
    free(people);
    return ok;
}

static bool name_face(const FacedCollection *collection, const FacedDetectedFace *detected,
                      float *features, FacedFace *face, FacedError *error) {
    FacedIdentification found = {.verdict = FACED_TOO_SMALL};
    if (detected->matrix &&
        (!faced_recognizer_project(collection->recognizer, detected->matrix, 1, features, error) ||
         !faced_identify(&collection->rule, collection->gallery,
                         &(FacedProbe){features, detected->quality}, 1, &found, error)))
        return false;
    const FacedBox box = detected->box;
    const double score = found.count ? faced_match_score(found.matches->evidence) : 0;
    *face = (FacedFace){
        NULL, faced_verdict_reasons[found.verdict], score, box.x, box.y, box.width, box.height};
    if (found.verdict == FACED_NAMED)
        face->name = (*person_at(collection, found.matches->nearest.person - 1))->name;
    return true;
}

int faced_collection_identify(const FacedCollection *collection, const FacedSource *source,
                              FacedFace *faces, int capacity, FacedError *error) {
    if (capacity < 1)
        return 0;
    const FacedExtractOptions options = {.max_faces = (size_t)capacity};
    FacedBuffer file = {0};
    FacedFrame frame;
    FacedDetectedFaces detected = {0};
    float *features =
        malloc(faced_recognizer_info(collection->recognizer)->dimensions * sizeof *features);
    bool ok = (features || faced_out_of_memory(error)) &&
              open_source(collection, source, &file, &frame, error) &&
              faced_extract_faces(&collection->recipe, &frame, &options, &detected, error);
    for (size_t i = 0; ok && i < detected.count; i++)
        ok = name_face(collection, &detected.faces[i], features, &faces[i], error);
    const int count = ok ? (int)detected.count : -1;
    faced_detected_faces_free(&detected);
    faced_buffer_free(&file);
    free(features);
    return count;
}

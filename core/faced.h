// libfaced names the faces in photos, or says that it does not know them. This is its whole API.
//
//     FacedCollection *people = faced_collection_for_photos("models", NULL, &error);
//     faced_collection_enroll(people, "alice", &(FacedSource){.path = "alice.jpg"}, NULL, &error);
//     faced_collection_identify(people, &(FacedSource){.path = "door.jpg"}, faces, 10, &error);
//
// Errors. A call that fails returns false, NULL or -1, fills the FacedError, and changes nothing.
// Ownership. No call keeps a pointer that it is given.
// Threads. Any number of threads may use a collection through const pointers at once. Every other
// call needs the collection to itself.
// Side effects. The first collection sets OpenBLAS to one thread, for the whole process. No file is
// written. Images are decoded in the calling process, and only other libraries ever print.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FACED_VERSION "0.2.0"
// Rises when programs must be changed or compiled again. The shared library is libfaced.so.N.
#define FACED_API_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

// Whose fault a failure is, which decides what the caller can do about it.
typedef enum {
    FACED_INTERNAL,        // ours
    FACED_INVALID,         // an argument is malformed
    FACED_UNSUPPORTED,     // a format that we do not read
    FACED_UNUSABLE,        // well-formed, but unfit for the job
    FACED_TOO_LARGE,       // past a stated limit
    FACED_NOT_FOUND,       // no such thing
    FACED_CONFLICT,        // clashes with what exists
    FACED_UNAUTHENTICATED, // the caller is not known
    FACED_FORBIDDEN,       // the caller may not do this
    FACED_UNAVAILABLE,     // may succeed later
    FACED_NO_SPACE,        // the disk is full
} FacedErrorKind;

typedef struct {
    FacedErrorKind kind;
    const char *code;  // stable and static, such as "no_face"
    char message[400]; // names the cause and the remedy
} FacedError;

// Where an image comes from. Set `path`, or `data` and `size`, and leave the rest zero.
typedef struct {
    const char *path; // of an image file
    const void *data; // an image file's contents, or the floats of a vector
    size_t size;      // in bytes
    // If these are set, `data` is decoded already: rows of grey or RGB bytes, from the top.
    int width, height;
} FacedSource;

// One face that was found in an image.
typedef struct {
    const char *name;        // NULL if it is unknown; lasts until that person is removed
    const char *reason;      // then "stranger", "too_small", "low_quality" or "ambiguous"; static
    double score;            // from 0 to 1, and above 0.5 exactly when there is a name
    int x, y, width, height; // in pixels of the upright image
} FacedFace;

// Named people and their faces, in memory.
typedef struct FacedCollection FacedCollection;

// For ordinary photos. `models` is the folder of the networks, and `network` may be NULL for the
// default one. One stranger in 1,000 may be named.
FacedCollection *faced_collection_for_photos(const char *models, const char *network,
                                             FacedError *error);
// For faces that are cropped already, and for your own embeddings, which are compared by their
// cosine. Neither needs model files, and one stranger in 100 may be named. Vectors name no one
// until 8 people are enrolled, since only those can show how near strangers come.
FacedCollection *faced_collection_for_crops(FacedError *error);
FacedCollection *faced_collection_for_vectors(int dimensions, FacedError *error);
// Accepts NULL.
void faced_collection_free(FacedCollection *collection);

// Sets the share of strangers that may be named, from 1e-9 to 0.5.
bool faced_collection_set_false_match_rate(FacedCollection *collection, double rate,
                                           FacedError *error);

// Adds the only face of an image to a person, who may be new. A photo is refused if the face is too
// small or too poor. Unless it is NULL, `record` receives faced_collection_record_size() bytes.
bool faced_collection_enroll(FacedCollection *collection, const char *name,
                             const FacedSource *source, void *record, FacedError *error);
// Adds a face from its record, which is far quicker than enrolling it again. A record that was made
// with other network files is refused. Records are biometric data.
bool faced_collection_restore(FacedCollection *collection, const char *name, const void *record,
                              size_t size, FacedError *error);
size_t faced_collection_record_size(const FacedCollection *collection);
// Removes a person and their faces. A model that has learned from them stays until it is trained.
bool faced_collection_remove(FacedCollection *collection, const char *name, FacedError *error);

// Learns from the enrolled faces, with a method such as "2dlda" or with NULL for the best that they
// support. Crops and vectors gain by it. Photos need none. It fails if there are too few people
// to test the method on strangers.
bool faced_collection_train(FacedCollection *collection, const char *method, FacedError *error);

// Writes the image's largest faces, at most `capacity` of them, and returns their number.
int faced_collection_identify(const FacedCollection *collection, const FacedSource *source,
                              FacedFace *faces, int capacity, FacedError *error);

#ifdef __cplusplus
}
#endif

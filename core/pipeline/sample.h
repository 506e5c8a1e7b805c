// From a frame to the matrix X that describes each of its faces: decode, find, align, describe.
// Also the samples that are kept of enrolled faces. Safe on any thread.
#pragma once

#include "core/base/bytes.h"
#include "core/describe/recipe.h"
#include "core/face/finder.h"

// One face in an image. A crop is one face that fills it, without landmarks.
typedef struct {
    FacedBox box;
    float confidence;
    FacedPoint landmarks[FACED_LANDMARKS]; // eyes, nose tip, mouth corners; image-left first
    float *matrix;                         // X; NULL if not asked for or too small to name
    FacedQuality quality;                  // judged in a photo, unless only boxes are wanted
    float liveness;                        // 0 to 1; NAN if not asked for, or it cannot be told
} FacedDetectedFace;

// Largest first. Owns the faces and their matrices.
typedef struct {
    FacedDetectedFace *faces;
    size_t count;
} FacedDetectedFaces;

typedef enum { FACED_PICK_ONLY = -1, FACED_PICK_CENTRAL = -2 } FacedPick;

typedef struct {
    float min_confidence; // 0 for the default
    size_t max_faces;     // 0 for the default
    bool boxes_only;      // find the faces without describing them
    bool whole_image;     // take a photo as one face, without looking for it
    bool face_expected;   // look harder before finding none
    int pick;             // for faced_capture(): a FacedPick, or a position in largest-first order
    const FacedSession *liveness; // the network that judges it, or NULL
} FacedExtractOptions;

// Finds and describes every face of a file. A crop of one flat colour has none. For `matrix` input,
// the frame's `file` holds the floats, which give one face with an empty box.
bool faced_extract_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedDetectedFaces *detected,
                         FacedError *error);
void faced_detected_faces_free(FacedDetectedFaces *detected);

// The two steps of that for a photo: what to ask of faced_find_faces(), and what follows it. Faces
// that are marked in `known`, which may be NULL, are not described. The caller frees `detected`,
// after a failure too.
FacedFindOptions faced_find_options(const FacedExtractOptions *options);
bool faced_examine_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, const FacedCutouts *found,
                         const bool *known, FacedDetectedFaces *detected, FacedError *error);

// What is kept of an enrolled face, so that any later recipe of the same input can describe it.
// Owns its buffers; all zeros is empty.
typedef struct {
    FacedBuffer crop;      // `crop`: grey bytes at the recipe's size; `photo`: a JPEG
    FacedBuffer landmarks; // `photo`: FACED_LANDMARKS points in the crop
    FacedBuffer values;    // floats: a network's output, or the client's matrix
    char fingerprint[FACED_FINGERPRINT_SIZE]; // of the network that gave `values`, else empty
    // None of these is stored.
    int position;         // of the face among those of its photo, largest first
    FacedQuality quality; // judged when a photo is captured or inspected
    float liveness;       // from faced_capture() alone, as in a FacedDetectedFace
} FacedSample;

// Makes the sample of one face. For `matrix` input, the frame's `file` holds the floats. A photo
// fails with "no_face", "multiple_faces" or "face_too_small".
bool faced_capture(const FacedRecipe *recipe, const FacedFrame *frame,
                   const FacedExtractOptions *options, FacedSample *sample, FacedError *error);
// The same for a photo's face that has been described already, without running a network again.
bool faced_sample_of_face(const FacedRecipe *recipe, const FacedCutout *cutout,
                          const FacedDetectedFace *face, FacedSample *sample, FacedError *error);
// Judges the quality of a photo's sample anew, which costs a run of the network.
bool faced_sample_inspect(const FacedRecipe *recipe, FacedSample *sample, FacedError *error);
// True if the recipe needs a network's output that the sample does not hold.
bool faced_sample_is_stale(const FacedRecipe *recipe, const FacedSample *sample);
// Writes X, of faced_recipe_shape(). A stale sample gets the network's output first.
bool faced_sample_describe(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                           FacedError *error);
// Appends the crop as a file that browsers show, and gives its static media type.
bool faced_sample_picture(const FacedRecipe *recipe, const FacedSample *sample, FacedBuffer *file,
                          const char **media_type, FacedError *error);
void faced_sample_free(FacedSample *sample);

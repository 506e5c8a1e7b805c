// YuNet (Wu, Peng and Yu 2023) predicts one face for each cell of three grids. For the cell at
// (column, row) of the grid with stride s:
//     confidence = sqrt(class * object)
//     centre     = s ((column, row) + box[0, 1])      size = s exp(box[2, 3])
//     landmark i = s ((column, row) + points[2i, 2i + 1])
#include "core/face/yunet.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { CLASS, OBJECT, BOX, POINTS, HEADS };
enum { GRIDS = 3, FINEST_STRIDE = 8, COARSEST_STRIDE = 32 };
static const size_t head_widths[HEADS] = {1, 1, 4, 2 * FACED_LANDMARKS};
static const char *const head_names[GRIDS][HEADS] = {{"cls_8", "obj_8", "bbox_8", "kps_8"},
                                                     {"cls_16", "obj_16", "bbox_16", "kps_16"},
                                                     {"cls_32", "obj_32", "bbox_32", "kps_32"}};
// The intersection of two boxes over their union.
static const float same_face_overlap = 0.3f;
// A prediction has a say in a face's landmarks if it has this share of the best one's confidence.
static const float voting_share = 0.8f;

FacedSession *faced_yunet_open(const char *folder, FacedPool *pool, FacedError *error) {
    static const FacedScaling scaling = {.blue_first = true, .deviation = {1, 1, 1}};
    char path[PATH_MAX];
    FacedBuffer file = {0};
    FacedSession *session = NULL;
    if (faced_model_file_read(folder, "yunet_n_dynamic.onnx", path, &file, error))
        session = faced_session_open(path, faced_buffer_bytes(&file), &scaling, COARSEST_STRIDE,
                                     pool, error);
    faced_buffer_free(&file);
    return session;
}

// Adds the faces that the cells of one grid predict.
static bool read_grid(const FacedOutput *heads, int columns, float stride, float min_confidence,
                      FacedSimilarity to_photo, FacedDetections *found, FacedError *error) {
    const size_t cells = heads[CLASS].count;
    FacedDetection *faces = realloc(found->faces, (found->count + cells) * sizeof *faces);
    if (!faces)
        return faced_out_of_memory(error);
    found->faces = faces;
    for (size_t cell = 0; cell < cells; cell++) {
        const float confidence = sqrtf(heads[CLASS].values[cell] * heads[OBJECT].values[cell]);
        if (!(confidence >= min_confidence))
            continue;
        const int column = (int)cell % columns, row = (int)cell / columns;
        const float *box = heads[BOX].values + cell * head_widths[BOX];
        const float *point = heads[POINTS].values + cell * head_widths[POINTS];
        FacedDetection face = {.centre = {stride * (column + box[0]), stride * (row + box[1])},
                               .width = stride * expf(box[2]),
                               .height = stride * expf(box[3]),
                               .confidence = confidence};
        for (int i = 0; i < FACED_LANDMARKS; i++, point += 2)
            face.landmarks[i] =
                (FacedPoint){stride * (column + point[0]), stride * (row + point[1])};
        faces[found->count++] = faced_detection_moved(&face, to_photo);
    }
    return true;
}

bool faced_yunet_detect(const FacedSession *yunet, const FacedImage *image, float min_confidence,
                        FacedSimilarity to_photo, FacedDetections *found, FacedError *error) {
    const FacedCanvas input = {image, (int)faced_round_up(image->width, COARSEST_STRIDE),
                               (int)faced_round_up(image->height, COARSEST_STRIDE)};
    FacedOutput outputs[GRIDS * HEADS];
    size_t total = 0;
    for (int i = 0; i < GRIDS * HEADS; i++) {
        const int grid = i / HEADS, head = i % HEADS, stride = FINEST_STRIDE << grid;
        const size_t cells = (size_t)(input.width / stride) * (size_t)(input.height / stride);
        outputs[i] = (FacedOutput){head_names[grid][head], NULL, cells * head_widths[head]};
        total += outputs[i].count;
    }
    float *values = malloc(total * sizeof *values), *next = values;
    if (!values)
        return faced_out_of_memory(error);
    for (int i = 0; i < GRIDS * HEADS; next += outputs[i++].count)
        outputs[i].values = next;
    bool ok = faced_session_run(yunet, &input, outputs, FACED_COUNT(outputs), error);
    for (int grid = 0, stride = FINEST_STRIDE; ok && grid < GRIDS; grid++, stride *= 2)
        ok = read_grid(outputs + grid * HEADS, input.width / stride, stride, min_confidence,
                       to_photo, found, error);
    free(values);
    return ok;
}

static int most_confident_first(const void *first, const void *second) {
    const FacedDetection *a = first, *b = second;
    return (a->confidence < b->confidence) - (a->confidence > b->confidence);
}

// The first of these sorted faces, with the weighted mean of the landmarks that they give it. A
// dozen cells see each face, and the most confident one is not the most exact.
static FacedDetection voted(const FacedDetection *faces, size_t count) {
    FacedDetection best = faces[0];
    const float least = voting_share * best.confidence;
    float total = best.confidence - least;
    for (const FacedDetection *face = faces + 1; face < faces + count && face->confidence > least;
         face++) {
        if (!faced_detections_coincide(&best, face))
            continue;
        total += face->confidence - least;
        const float share = (face->confidence - least) / total;
        for (int i = 0; i < FACED_LANDMARKS; i++) {
            best.landmarks[i].x += share * (face->landmarks[i].x - best.landmarks[i].x);
            best.landmarks[i].y += share * (face->landmarks[i].y - best.landmarks[i].y);
        }
    }
    return best;
}

void faced_detections_merge(FacedDetections *found) {
    if (found->count < 2)
        return;
    FacedDetection *faces = found->faces;
    qsort(faces, found->count, sizeof *faces, most_confident_first);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        size_t rival = 0;
        while (rival < kept && !faced_detections_coincide(&faces[rival], &faces[i]))
            rival++;
        if (rival == kept)
            faces[kept++] = voted(faces + i, found->count - i);
    }
    found->count = kept;
}

FacedDetection faced_detection_moved(const FacedDetection *face, FacedSimilarity similarity) {
    const float scale = faced_similarity_scale(similarity);
    const bool sideways = fabsf(similarity.b) > fabsf(similarity.a);
    FacedDetection moved = {.centre = faced_similarity_apply(similarity, face->centre),
                            .width = scale * (sideways ? face->height : face->width),
                            .height = scale * (sideways ? face->width : face->height),
                            .confidence = face->confidence};
    for (int i = 0; i < FACED_LANDMARKS; i++)
        moved.landmarks[i] = faced_similarity_apply(similarity, face->landmarks[i]);
    return moved;
}

float faced_detection_side(const FacedDetection *face) {
    return fmaxf(face->width, face->height);
}

// The length that two intervals share.
static float common_length(float centres_apart, float first, float second) {
    const float length = (first + second) / 2 - fabsf(centres_apart);
    return FACED_MAX(0, FACED_MIN(length, FACED_MIN(first, second)));
}

bool faced_detections_coincide(const FacedDetection *a, const FacedDetection *b) {
    const float common = common_length(a->centre.x - b->centre.x, a->width, b->width) *
                         common_length(a->centre.y - b->centre.y, a->height, b->height);
    return common >= same_face_overlap * (a->width * a->height + b->width * b->height - common);
}

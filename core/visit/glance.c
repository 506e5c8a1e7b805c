// A glance is the gradients of a small aligned face, from the brows to the chin. Two are compared
// by their correlation, which ignores brightness and contrast. It recognises no one, since a turn
// of the head spoils it, but it costs a hundredth of what an embedder does.
#include "core/visit/glance.h"

#include <cblas.h>

enum { SIDE = 32, TOP = 8, LEFT = 6 };
// Among a million pairs of different people, none passed 0.82. Four of five consecutive frames of
// one person pass this.
static const float least_correlation = 0.85f;

bool faced_glance_at(const FacedCutout *face, FacedGlance *glance, FacedError *error) {
    FacedImage grey = {0};
    if (!faced_align_grey(&face->image, face->landmarks, (FacedShape){SIDE, SIDE}, &grey, NULL,
                          error))
        return false;
    float *gradient = glance->gradients;
    for (int y = TOP; y < TOP + FACED_GLANCE_ROWS; y++)
        for (int x = LEFT; x < LEFT + FACED_GLANCE_COLUMNS; x++) {
            const uint8_t *pixel = grey.pixels + y * SIDE + x;
            *gradient++ = (float)(pixel[1] - pixel[-1]);
            *gradient++ = (float)(pixel[SIDE] - pixel[-SIDE]);
        }
    faced_image_free(&grey);
    const float length = cblas_snrm2(FACED_COUNT(glance->gradients), glance->gradients, 1);
    cblas_sscal(FACED_COUNT(glance->gradients), length ? 1 / length : 0, glance->gradients, 1);
    return true;
}

bool faced_glances_agree(const FacedGlance *a, const FacedGlance *b) {
    return cblas_sdot(FACED_COUNT(a->gradients), a->gradients, 1, b->gradients, 1) >=
           least_correlation;
}

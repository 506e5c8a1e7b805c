// The quick, lenient search of a whole photo that proposes faces. Safe on any thread.
#pragma once

#include "core/face/photo.h"

enum { FACED_HINTS = 2 };

// In pixels of the full photo. Owns the candidates; all zeros is empty.
typedef struct {
    FacedDetections candidates;
    // The strongest responses, however faint. A face on its side gives no more than such a hint.
    FacedDetection hints[FACED_HINTS];
    size_t hint_count;
} FacedProposals;

// Adds what may be faces of `min_confidence` on a closer look, rolled by about these quarter turns.
bool faced_propose_faces(const FacedSession *yunet, FacedPhoto *photo, int quarter_turns,
                         float min_confidence, FacedProposals *proposals, FacedError *error);

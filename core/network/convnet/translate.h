// From an ONNX file to layers. Safe on any thread.
#pragma once

#include "core/base/bytes.h"
#include "core/network/convnet/layer.h"

// Fails as FACED_UNSUPPORTED if the layers cannot express the file. `network` starts empty, and the
// caller frees it, after a failure too.
bool faced_translate(FacedBytes file, const FacedScaling *scaling, FacedLayers *network,
                     FacedError *error);

// The other files in which an ONNX file keeps its weights. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

// Appends each one's name and a NUL, once, in the order in which the graph mentions them. A file
// that is not ONNX has none.
bool faced_graph_data_files(FacedBytes file, FacedBuffer *names, FacedError *error);

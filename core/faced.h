// libfaced: the pipeline of the faced daemon, without its server or its storage.
//
//   file -> faced_extract_faces() -> faced_recognizer_project() -> faced_index_search() ->
//   threshold
//
// Call faced_blas_start() once first. Each header below states the ownership and thread safety of
// its stage, and core/base/error.h how calls fail.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "core/face/networks.h"
#include "core/image/image.h"
#include "core/pipeline/sample.h"
#include "core/recognizer/recognizer.h"
#include "core/search/index.h"
#include "core/subspace/blas.h"
#include "core/subspace/model.h"

#ifdef __cplusplus
}
#endif

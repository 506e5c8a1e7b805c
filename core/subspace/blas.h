// Prepares OpenBLAS for a process that calls it from many threads.
#pragma once

#include "core/base/error.h"

// Call once, before other threads start. Sets OpenBLAS to one thread for the whole process, gives
// the static name of the kernel that it chose, and checks one product against a plain loop.
bool faced_blas_start(const char **kernel, FacedError *error);

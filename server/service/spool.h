// Holds a batch's samples until they are stored. A sample can be far larger than its upload, so all
// but the first few wait in a file without a name. A spool belongs to one thread.
#pragma once

#include "core/pipeline/sample.h"
#include "server/base/budget.h"

#include <stdio.h>

// Starts as all zeros but for the first two fields, which it borrows.
typedef struct {
    const char *folder;
    BudgetShare *share; // is charged for what stays in memory
    size_t kept;
    FILE *file;
} Spool;

// All zeros is empty. Its owner frees `kept` if it is never taken.
typedef struct {
    FacedSample kept;
    bool in_file;
    off_t offset;
} SpooledSample;

// May take the sample's buffers. The caller frees `sample` in any case.
bool spool_put(Spool *spool, FacedSample *sample, SpooledSample *spooled, FacedError *error);
// Gives the sample back, once, for the caller to free.
bool spool_take(Spool *spool, SpooledSample *spooled, FacedSample *sample, FacedError *error);
void spool_close(Spool *spool);

// The caller frees `copy` in any case.
bool sample_copy(const FacedSample *sample, FacedSample *copy, FacedError *error);

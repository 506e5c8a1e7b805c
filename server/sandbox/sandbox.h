// Decodes images in worker processes, so that a file which takes over a decoder gains nothing. A
// worker can reach no file, socket or other process, and holds no key and no stored face.
//
// Safe on any thread. Each call under way has a worker to itself, so callers bound their number.
#pragma once

#include "core/image/image.h"
#include "server/base/budget.h"

// A worker is this same program, started with this one argument. main() then calls sandbox_work().
#define SANDBOX_ARGUMENT "decode-worker"

typedef struct Sandbox Sandbox;

// Starts no worker yet.
Sandbox *sandbox_new(int64_t max_pixels, FacedError *error);
// Ends the workers. No call may be under way.
void sandbox_free(Sandbox *sandbox);

// Decodes `file` to 1 or 3 channels on up to `cores` cores, if that takes no more than `*memory`
// bytes. Otherwise it succeeds with an empty image, whose size is known, and raises `*memory` to
// what is needed.
// A worker serves only one owner of shares, and is ended if budget_check() fails.
bool sandbox_decode(Sandbox *sandbox, const BudgetShare *share, FacedBytes file, int channels,
                    int cores, size_t *memory, FacedImage *image, FacedError *error);

// The worker's side. Answers requests on standard input until that is closed.
_Noreturn void sandbox_work(void);
// Leaves this process only the system calls that sandbox_work() needs, for good.
bool sandbox_confine(void);

// What the daemon and a worker send each other. Both are the same build, so the layouts agree.
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

// A worker's first message. It has read no file yet, so this one can be trusted.
typedef struct {
    bool confined;
    size_t reserved; // the address space that its libraries have taken, which varies with versions
} WorkerGreeting;

// The file follows.
typedef struct {
    size_t file_size, memory;
    int64_t max_pixels;
    int channels, cores;
} DecodeRequest;

typedef enum {
    DECODED, // the pixels follow
    NEEDS_MEMORY,
    BAD_IMAGE,
    UNSUPPORTED_FORMAT,
    IMAGE_TOO_LARGE,
    OUT_OF_MEMORY,
} DecodeOutcome;

// The daemon trusts none of this.
typedef struct {
    int outcome, width, height;
    size_t memory;
    char message[sizeof(FacedError){0}.message];
} DecodeReply;

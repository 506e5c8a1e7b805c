// One libFuzzer program holds every target, so that it is linked once:
//
//   fuzzer --list
//   fuzzer --target=json --seeds=FOLDER FOLDER   writes the target's seeds, and fuzzes from them
//   fuzzer --target=json FILE                    runs one input, such as a crash that was saved
#pragma once

#include "core/base/bytes.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    void (*seed)(void); // calls add_seed()
    void (*run)(FacedBytes input);
} FuzzTarget;

extern const FuzzTarget base64_target, json_target, multipart_target, url_target, fields_target,
    settings_target, image_target, model_target, recognizer_target, manifest_target, network_target,
    statistics_target, request_target, roster_target, splitter_target, source_target;

void add_seed(FacedBytes seed);
void add_text_seed(const char *seed);
// A writable copy with a NUL after it, for the caller to free.
char *copy_input(FacedBytes input);
// Checks that a failure says what went wrong, and does not blame the program.
void require_explained(const FacedError *error);

#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

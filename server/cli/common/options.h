// The training options, which `faced train` takes as flags and `faced eval` after a method's name.
// A new option needs one line in the table. Safe on any thread.
#pragma once

#include "core/subspace/model.h"

enum { MAX_DIMS = 1000000 };

typedef struct {
    const char *flag, *placeholder, *help; // as in Flag
    enum { OPTION_DIMS, OPTION_COUNT, OPTION_NUMBER, OPTION_SWITCH, OPTION_UNMIXING } type;
    size_t offset; // in FacedTrainOptions
} TrainOption;

// Ended by an entry of zeros.
extern const TrainOption train_options[];

// The API's name for a flag, which has underscores for its hyphens.
typedef struct {
    char text[32];
} FieldName;
FieldName field_name(const char *flag);

// Sets an option from "NAME=VALUE", or turns a switch on from "NAME". Names are the API's.
bool train_option_parse(const char *text, FacedTrainOptions *options, FacedError *error);
// Reads "12" as {12, 0} and "12x8" as {12, 8}.
bool parse_dims(const char *text, int dims[2]);

// A file of its own, so that `make install` need compile nothing else again.
#include "server/config/settings.h"

#ifndef FACED_DEFAULT_MODELS
#define FACED_DEFAULT_MODELS "./models"
#endif

const char default_models[] = FACED_DEFAULT_MODELS;

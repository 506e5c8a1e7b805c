// Silences C++'s std::cerr, and nothing else that writes to stderr. One thread at a time.
#pragma once

#include <stdbool.h>

void faced_mute_cerr(bool muted);

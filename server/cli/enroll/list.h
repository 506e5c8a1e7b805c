// `faced enroll` with a list of people. One thread only.
#pragma once

#include "server/cli/common/remote.h"

// `folder` holds their photos, or is NULL.
bool enrol_list(Remote *remote, const char *path, const char *folder);

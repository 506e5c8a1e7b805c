// `faced sightings follow`. One thread only.
#pragma once

#include "server/cli/common/remote.h"

bool follow_sightings(Remote *remote);

#pragma once

#include "server/base/budget.h"

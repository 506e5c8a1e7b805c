#pragma once
#include "core/subspace/model.h"

#pragma once

#include "core/decide/verdict.h"

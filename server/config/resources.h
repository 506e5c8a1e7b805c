// What the machine and this process's cgroup allow it. Safe on any thread.
#pragma once

#include <stddef.h>

// Also follows the affinity mask.
int cores_available(void);
// In bytes.
size_t memory_available(void);

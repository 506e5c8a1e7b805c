#pragma once

// How many cores this process may use, by its affinity mask and its cgroup's quota.
int cores_available(void);

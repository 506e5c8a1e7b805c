#include "server/config/cores.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Empty if the file cannot be read.
static char *first_line(const char *path, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        *line = 0;
    if (file)
        fclose(file);
    line[strcspn(line, "\n")] = 0;
    return line;
}

static double share(double quota, double period) {
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

// Under cgroup v2, every group from ours up to the root may set a quota.
static double unified_quota(void) {
    char line[PATH_MAX], path[PATH_MAX + 32], limit[64], *period;
    if (strncmp(first_line("/proc/self/cgroup", line, sizeof line), "0::/", 4) != 0)
        return INFINITY;
    double cores = INFINITY;
    for (char *group = line + 3, *end = strchr(group, 0); end; end = strrchr(group, '/')) {
        *end = 0;
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
        double quota = strtod(first_line(path, limit, sizeof limit), &period);
        cores = fmin(cores, share(quota, strtod(period, NULL)));
    }
    return cores;
}

static double legacy_quota(void) {
    char quota[64], period[64];
    first_line("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota, sizeof quota);
    first_line("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period, sizeof period);
    return share(strtod(quota, NULL), strtod(period, NULL));
}

int cores_available(void) {
    cpu_set_t mask;
    double cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)ceil(fmin(cores, fmin(unified_quota(), legacy_quota())));
}

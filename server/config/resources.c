#include "server/config/resources.h"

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

// A cgroup's file holds "LIMIT" or "LIMIT PERIOD". Gives the limit per period, or infinity if
// the file is absent or says "max" or -1.
static double read_limit(const char *path) {
    char text[64], *rest;
    double limit = strtod(first_line(path, text, sizeof text), &rest), period = strtod(rest, NULL);
    return limit <= 0 ? INFINITY : period > 0 ? limit / period : limit;
}

// Under cgroup v2, every group from ours up to the root may set a limit.
static double unified_limit(const char *file) {
    char line[PATH_MAX], path[PATH_MAX + 32];
    if (strncmp(first_line("/proc/self/cgroup", line, sizeof line), "0::/", 4) != 0)
        return INFINITY;
    double least = INFINITY;
    for (char *group = line + 3, *end = strchr(group, 0); end; end = strrchr(group, '/')) {
        *end = 0;
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, file);
        least = fmin(least, read_limit(path));
    }
    return least;
}

int cores_available(void) {
    cpu_set_t mask;
    double cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    // Cgroup v1 keeps the period in a file of its own.
    double period = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
    if (isfinite(period))
        cores = fmin(cores, read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") / period);
    return (int)ceil(fmin(cores, unified_limit("cpu.max")));
}

size_t memory_available(void) {
    double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double cgroup_v1 = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    return (size_t)fmin(machine, fmin(unified_limit("memory.max"), cgroup_v1));
}

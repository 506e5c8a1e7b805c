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

static double share(double quota, double period) {
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

// From "QUOTA PERIOD", where the quota may be "max".
static double parse_cores(const char *text) {
    char *period;
    double quota = strtod(text, &period);
    return share(quota, strtod(period, NULL));
}

static double parse_bytes(const char *text) {
    return share(strtod(text, NULL), 1);
}

// Under cgroup v2, every group from ours up to the root may set a limit.
static double unified_limit(const char *file, double (*parse)(const char *text)) {
    char line[PATH_MAX], path[PATH_MAX + 32], text[64];
    if (strncmp(first_line("/proc/self/cgroup", line, sizeof line), "0::/", 4) != 0)
        return INFINITY;
    double least = INFINITY;
    for (char *group = line + 3, *end = strchr(group, 0); end; end = strrchr(group, '/')) {
        *end = 0;
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, file);
        least = fmin(least, parse(first_line(path, text, sizeof text)));
    }
    return least;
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
    return (int)ceil(fmin(cores, fmin(unified_limit("cpu.max", parse_cores), legacy_quota())));
}

size_t memory_available(void) {
    char legacy[64];
    first_line("/sys/fs/cgroup/memory/memory.limit_in_bytes", legacy, sizeof legacy);
    double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(machine,
                        fmin(unified_limit("memory.max", parse_bytes), parse_bytes(legacy)));
}

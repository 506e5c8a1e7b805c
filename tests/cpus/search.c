// Checks every search kernel that this CPU runs against a plain scan. The argument, if any, names
// the kernel that the index must choose by itself.
#include "core/base/common.h"
#include "core/search/scan.h"
#include "tests/unit/support/plain_gallery.h"

#include <stdio.h>

// Every width with every kind of features.
enum { GALLERIES = 13 * FEATURE_KINDS };

int main(int count, char **arguments) {
    static const char *const names[] = {"avx512", "avx2", "portable"};
    FacedError error;
    const char *chosen = faced_kernel_choose(NULL, &error)->name;
    if (count > 1 && strcmp(chosen, arguments[1]) != 0) {
        printf("The index chose %s, not %s.\n", chosen, arguments[1]);
        return 1;
    }
    for (size_t i = 0; i < FACED_COUNT(names); i++) {
        bool runs = faced_kernel_choose(names[i], &error);
        if (runs && !kernel_agrees_with_plain_scan(names[i], 0, GALLERIES))
            return 1;
        printf("%s: %s\n", names[i], runs ? "exact" : "does not run on this CPU");
    }
    return 0;
}

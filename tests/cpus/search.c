// Checks every search kernel that this CPU runs against a plain scan. The argument, if any, names
// the kernel that the index must choose by itself.
#include "core/search/scan.h"
#include "tests/unit/support/plain_gallery.h"

#include <stdio.h>

// Every width with every kind of features.
enum { GALLERIES = 13 * FEATURE_KINDS };

int main(int count, char **arguments) {
    FacedError error;
    const char *chosen = faced_kernel_choose(NULL, &error)->name;
    if (count > 1 && strcmp(chosen, arguments[1]) != 0) {
        printf("The index chose %s, not %s.\n", chosen, arguments[1]);
        return 1;
    }
    for (const FacedKernel *const *kernel = faced_kernels; *kernel; kernel++) {
        const bool runs = (*kernel)->runs_here();
        if (runs && !kernel_agrees_with_plain_scan((*kernel)->name, 0, GALLERIES))
            return 1;
        printf("%s: %s\n", (*kernel)->name, runs ? "exact" : "does not run on this CPU");
    }
    return 0;
}

#include "core/search/kernel.h"

#include "core/base/common.h"

// Best first.
static const FacedKernel *const kernels[] = {
#ifdef __x86_64__
    &faced_kernel_avx512,
    &faced_kernel_avx2,
#endif
    &faced_kernel_portable,
};

const FacedKernel *faced_kernel_choose(const char *name, FacedError *error) {
    for (size_t i = 0; i < FACED_COUNT(kernels); i++)
        if ((!name || strcmp(name, kernels[i]->name) == 0) && kernels[i]->runs_here())
            return kernels[i];
    faced_error_set(error, FACED_INVALID, "invalid_kernel",
                    "This CPU runs no search kernel called \"%.40s\". Choose avx512, avx2 or "
                    "portable, or leave the choice out to get the best.",
                    name);
    return NULL;
}

#include "core/subspace/blas.h"

#include <cblas.h>

enum { ORDER = 37 }; // odd, so that the kernel's edge cases run too

// Small integers multiply exactly, whatever the order of the sums.
static bool multiplies_correctly(void) {
    float a[ORDER][ORDER], product[ORDER][ORDER];
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++)
            a[i][j] = (float)((7 * i + 3 * j + i * j) % 11 - 5);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, ORDER, ORDER, ORDER, 1, *a, ORDER, *a,
                ORDER, 0, *product, ORDER);
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++) {
            float sum = 0;
            for (int k = 0; k < ORDER; k++)
                sum += a[i][k] * a[k][j];
            if (sum != product[i][j])
                return false;
        }
    return true;
}

bool faced_blas_start(const char **kernel, FacedError *error) {
    // Its own threads, shared among many callers, slow each call a hundredfold or crash.
    openblas_set_num_threads(1);
    *kernel = openblas_get_corename();
    return multiplies_correctly() ||
           faced_fail(error, FACED_INTERNAL, "blas_faulty",
                      "OpenBLAS's %s kernel multiplies wrongly on this processor. Set "
                      "OPENBLAS_CORETYPE to another kernel, such as Haswell, or update OpenBLAS.",
                      *kernel);
}

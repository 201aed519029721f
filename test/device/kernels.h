/* The test device's kernels: a naive implementation of each launch kind. */
#ifndef WEFT_TEST_DEVICE_KERNELS_H
#define WEFT_TEST_DEVICE_KERNELS_H

#include "device/launch.h"

/* Returns the host address of device or pinned memory. Aborts on any other address. */
void *translate_address(const void *address);

void run_launch(const weft_launch *input);
void run_gemm(const weft_gemm *gemm);

#endif

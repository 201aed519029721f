/* Settings and counters of the test device. The plugin exports one instance, `weft_test_controls`. */
#ifndef WEFT_TEST_DEVICE_CONTROLS_H
#define WEFT_TEST_DEVICE_CONTROLS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int device_count;               /* visible to this process */
    int64_t capacity;               /* allocatable bytes, regardless of the reported memory size */
    int64_t operations_until_fault; /* kernels and transfers that still succeed; negative for no fault */
    bool is_mpi_accessible;         /* and host-accessible; set it only while no world exists */
    bool fails_to_open;

    int64_t allocated_bytes, pinned_bytes, peak_pinned_bytes, launch_count, gemm_count;
} test_controls;

#define DEFAULT_CONTROLS                                                                                               \
    {                                                                                                                  \
        1, INT64_MAX, .operations_until_fault = -1                                                                     \
    }

#endif

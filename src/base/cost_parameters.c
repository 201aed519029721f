/* The kernels' parameters are fitted to timings, as doc/architecture.md describes. The rest assume 3 GHz. */
#include "base/cost_parameters.h"

/* The device's are those of an H100, whose memory moves about 1 KiB in a host cycle. */
#define DEVICE_BYTES(count) ((count) / 1024.0)

/* A decomposition of order n counts as 2 n^3 flops. */
#define ORDER_CYCLES(n) (2.0 * (n) * (n) * (n) / 16)

/* clang-format off */
const weft_cost_parameters weft_default_costs = {
    /* 100 GB/s into a NUMA domain, 50 into a socket, 10 and 1.5 us into a node, and 0.1 us for a hop. */
    .rates = {.byte_sent = 0.45, .message_sent = 4000, .byte_copied = 0.08, .domain_byte = 0.03,
              .socket_byte = 0.06, .network_byte = 0.3, .network_message = 4500, .hop = 300, .taper = 2},
    .flop = 1.0 / 16,
    .gemm = {.vector_fma = 0.5, .call = 120, .microtile = 57, .min_iteration = 6.6, .a_spill = 0.97,
             .store = 1.2, .partial_store = 0.71, .reload = 1.5, .blas_ratio = 0.75},
    .level1 = {.call = 9.9, .line = 5.7, .vector = 2.4, .update = 1.1},
    .copy = {.call = 70, .line = 8.6, .vector = 3.3, .element = 2, .transposed_vector = 6,
             .partial_transpose = 1.5, .scattered_element = 1.2, .scattered_vector = 6.9, .entry_load = 11},
    .scatter = {.setup = 740, .entry = 2.3, .line = 59, .subtile = 1400, .pair_entry = 8, .pair_line = 250,
                .pair_region = 1200, .diagonal_ratio = 1.3},
    .memory = {.line = 4.5, .run = 14, .packed_line = 4.3, .reloaded_line = 2.9},
    .cache = {.line = 1, .run = 2, .spilled_line = 0.46, .far_line = 1.7, .pressure_line = 2.6,
              .associativity = 16},
    .conflict = {.line = 4.5, .prefetched_line = 0.75, .scattered_line = 2.8, .lines_per_run = 6.8},
    .footprint = {.prefetched = 1.8, .buffer = 0.24, .in_place = 0.11},
    .prefetch = {.next_tile_run = 13, .read_run = 6.2, .write_run = 1.6, .max_cache_fraction = 0.6,
                 .copy_run_bytes = 256, .hardware_line_bytes = 4096, .hardware_run_bytes = 16384},
    .exposed = {.during_gemm = 0.24, .during_copy = 0.69, .during_scatter = 0.23, .reused_tile = 0.9,
                .hardware = 0.7, .unprefetched = 2.2, .half_hiding_k = 2.2},
    .tile = {.setup = 500, .index = 160, .gemm_entry = 10},
    .box = {.setup = 600, .vector_access = 2, .barrier = 1500, .min_distributed = 1e5},
    .round = {.setup = 12000, .cached_ratio = 2, .uncached_ratio = 0.5},
    .device = {.launch = DEVICE_BYTES(1e7), .link_byte = DEVICE_BYTES(60), .kernel_byte = DEVICE_BYTES(1.2),
               .gett_byte = DEVICE_BYTES(1.4), .uncoalesced_ratio = 4, .cublas_flop = DEVICE_BYTES(1.0 / 18),
               .tensor_core_flop = DEVICE_BYTES(1.0 / 11), .vector_flop = DEVICE_BYTES(1.0 / 7),
               .memory_byte = DEVICE_BYTES(1)},
    .offload = {.byte = 1.0 / 16, .min_work = 1e8 / 16, .out_of_core_ratio = 4},
    .min_parallel_work = {.qr = ORDER_CYCLES(430), .svd = ORDER_CYCLES(400), .eigh = ORDER_CYCLES(800),
                          .cholesky = ORDER_CYCLES(450), .solve = ORDER_CYCLES(450)},
};
/* clang-format on */

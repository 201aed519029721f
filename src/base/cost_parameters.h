/* The machine parameters of all cost models. A value is in cycles of one host core unless it is a ratio, a
 * fraction or a size. A `line` of memory is a cache line, and a `run` is a contiguous range. */
#ifndef WEFT_BASE_COST_PARAMETERS_H
#define WEFT_BASE_COST_PARAMETERS_H

typedef struct {
    double byte_sent, message_sent, byte_copied; /* by any rank, wherever its peer is */
    double domain_byte, socket_byte;             /* added for a byte that enters a NUMA domain or a socket */
    double network_byte, network_message;        /* added for entering a node */
    double hop;                                  /* added to a message at each further link */
    double taper;                                /* a switch's downlink bandwidth over its uplink bandwidth */
} weft_rates;

typedef struct {
    weft_rates rates; /* the only ones that options set */
    double flop;      /* at the peak rate */
    struct {
        double vector_fma, call, microtile, min_iteration, a_spill, store, partial_store, reload, blas_ratio;
    } gemm; /* blas_ratio is the BLAS's time over the portable microkernel's */
    struct {
        double call, line, vector, update;
    } level1;
    struct {
        double call, line, vector, element, transposed_vector, partial_transpose;
        double scattered_element, scattered_vector, entry_load;
    } copy;
    struct {
        double setup, entry, line, subtile, pair_entry, pair_line, pair_region, diagonal_ratio;
    } scatter; /* building scatter vectors; unaligned tiles cross a diagonal diagonal_ratio times as often */
    struct {
        double line, run, packed_line, reloaded_line;
    } memory;
    struct {
        double line, run, spilled_line, far_line, pressure_line, associativity;
    } cache; /* a line of a buffer as large as the cache, of one far larger, and while the cache is full */
    struct {
        double line, prefetched_line, scattered_line, lines_per_run;
    } conflict; /* conflict misses */
    struct {
        double prefetched, buffer, in_place;
    } footprint; /* a tile's cache footprint over its size */
    struct {
        double next_tile_run, read_run, write_run, max_cache_fraction;
        double copy_run_bytes, hardware_line_bytes, hardware_run_bytes; /* that need no next-tile prefetch */
    } prefetch;
    struct {
        double during_gemm, during_copy, during_scatter, reused_tile, hardware, unprefetched, half_hiding_k;
    } exposed; /* the fraction of the memory time that is not hidden */
    struct {
        double setup, index, gemm_entry;
    } tile;
    struct {
        double setup, vector_access, barrier;
        double min_distributed; /* below this, every rank computes the full problem */
    } box;                      /* the coarse estimate, which reads or writes each operand's vectors once */
    struct {
        double setup, cached_ratio, uncached_ratio;
    } round; /* moving panels of over cached_ratio caches costs uncached_ratio more */
    struct {
        double launch, link_byte, memory_byte, kernel_byte, gett_byte, uncoalesced_ratio;
        double cublas_flop, tensor_core_flop, vector_flop;
    } device;
    struct {
        double byte, min_work, out_of_core_ratio;
    } offload; /* a resident byte is usually reused, and one out of core is not */
    struct {
        double qr, svd, eigh, cholesky, solve;
    } min_parallel_work; /* from which a decomposition gains from a second rank */
} weft_cost_parameters;

extern const weft_cost_parameters weft_default_costs;

#endif

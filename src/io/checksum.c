/* The sum over the real components of their bits times an odd weight, from their offset in packed order. */
#include "io/checksum.h"

#include "base/element.h"
#include "io/run_iterator.h"
#include "tensor/acquire.h"

#include <string.h>

/* The high half is XORed into the low one, or else two sign flips would cancel. */
WEFT_ALWAYS_INLINE uint64_t get_term(const char *real, int size, uint64_t weight)
{
    uint32_t float_bits;
    uint64_t double_bits;
    if (size == sizeof float_bits) {
        memcpy(&float_bits, real, sizeof float_bits);
        return float_bits * weight;
    }
    memcpy(&double_bits, real, sizeof double_bits);
    return (double_bits ^ (double_bits >> 32)) * weight;
}

WEFT_ALWAYS_INLINE uint64_t sum_run(const char *local_array, weft_file_run run, weft_type type)
{
    const int component_count = weft_type_get_component_count(type),
              size = (int)weft_type_get_size(type) / component_count;
    const char *real = local_array + run.offset * component_count * size;
    uint64_t sum = 0, weight = 2 * (uint64_t)(run.file_offset * component_count) + 1;
#pragma GCC unroll 4
    for (int64_t k = 0; k < run.count; k++) {
        for (int component = 0; component < component_count; component++, real += size)
            sum += get_term(real, size, weight + 2 * (uint64_t)component);
        weight += 2 * (uint64_t)(run.file_stride * component_count);
    }
    return sum;
}

static uint64_t sum_local_array(const weft_tensor *tensor)
{
    const int rank = tensor->world->comm.rank;
    uint64_t sum = 0;
    weft_run_iterator runs;
    weft_run_iterator_init(&runs, &tensor->dense->layout, rank, false);
    while (runs.run.count > 0) {
        const weft_file_run run = weft_run_iterator_next(&runs, WEFT_SATURATED_SIZE);
        WEFT_WITH_CONSTANT_TYPE(tensor->type, type, sum += sum_run(tensor->dense->local_array, run, type));
    }
    return sum;
}

weft_status weft_tensor_compute_checksum(weft_call *call, const weft_tensor *tensor, uint64_t *checksum)
{
    WEFT_TRY(weft_acquire_host_data(call, WEFT_OK, tensor, WEFT_READ_ONLY));
    *checksum = tensor->dense->layout.local_size > 0 ? sum_local_array(tensor) : 0;
    MPI_Allreduce(MPI_IN_PLACE, checksum, 1, MPI_UINT64_T, MPI_SUM, call->comm->mpi);
    return WEFT_OK;
}

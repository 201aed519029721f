/* Writes reference tensors into the library's tensors, reads them back, and compares. */
#include "reference/conversion.h"

#include "base/element.h"
#include "base/integer.h"
#include "harness/check.h"
#include "tensor/storage/dense.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weft_world *create_world(MPI_Comm comm, const char *options)
{
    weft_world *world = NULL;
    CHECK_OK(weft_world_create(comm, options, &world));
    return world;
}

weft_world_info get_world_info(const weft_world *world)
{
    weft_world_info info;
    CHECK_OK(weft_world_get_info(world, &info));
    return info;
}

void run_in_every_configuration(MPI_Comm comm, void (*body)(MPI_Comm comm, weft_world *world))
{
    static const char *const configurations[] = {"", "shared_memory=off", "replicate_below=0",
                                                 "replicate_below=0 shared_memory=off",
                                                 "replicate_below=0 ranks_per_node=2 panel_size=256"};
    for (int index = 0; index < WEFT_COUNT_OF(configurations); index++) {
        if (get_rank(comm) == 0)
            fprintf(stderr, "  with options '%s'\n", configurations[index]);
        weft_world *world = create_world(comm, configurations[index]);
        body(comm, world);
        weft_world_destroy(world);
    }
}

double complex get_element(weft_type type, const void *array, int64_t index)
{
    switch (type) {
    case WEFT_F32:
        return ((const float *)array)[index];
    case WEFT_F64:
        return ((const double *)array)[index];
    case WEFT_C64:
        return ((const float complex *)array)[index];
    default:
        return ((const double complex *)array)[index];
    }
}

void set_element(weft_type type, void *array, int64_t index, double complex value)
{
    switch (type) {
    case WEFT_F32:
        ((float *)array)[index] = (float)creal(value);
        break;
    case WEFT_F64:
        ((double *)array)[index] = creal(value);
        break;
    case WEFT_C64:
        ((float complex *)array)[index] = (float complex)value;
        break;
    default:
        ((double complex *)array)[index] = value;
    }
}

weft_tensor *create_zero_tensor(weft_world *world, const reference_tensor *reference, const char *mapping)
{
    weft_tensor *tensor = NULL;
    CHECK_OK(
        weft_tensor_create(world, reference->type, reference->order, reference->extents, reference->symmetry, &tensor));
    if (mapping && *mapping)
        CHECK_OK(weft_tensor_set_mapping(tensor, mapping));
    return tensor;
}

weft_tensor *create_tensor_from_reference(MPI_Comm comm, weft_world *world, const reference_tensor *reference,
                                          const char *mapping)
{
    weft_tensor *tensor = create_zero_tensor(world, reference, mapping);
    write_reference(comm, tensor, reference);
    return tensor;
}

void write_reference(MPI_Comm comm, weft_tensor *tensor, const reference_tensor *reference)
{
    const int rank_count = get_rank_count(comm);
    int64_t count = 0, *keys = checked_calloc(reference->size / rank_count + 1, sizeof *keys);
    void *values = checked_calloc(reference->size / rank_count + 1, (size_t)weft_type_get_size(reference->type));
    for (int64_t key = get_rank(comm), canonical; key < reference->size; key += rank_count)
        if (reference_get_canonical_key(reference, key, &canonical) != 0 && canonical == key) {
            set_element(reference->type, values, count, reference->values[key]);
            keys[count++] = key;
        }
    CHECK_OK(weft_tensor_write(tensor, count, keys, values));
    free(keys);
    free(values);
}

typedef struct {
    const reference_tensor *shape;
    uint64_t seed;
} fill_context;

static void fill_fiber(const weft_fiber *fiber, void *context)
{
    const fill_context *fill = context;
    int64_t key = 0, step = 0;
    for (int64_t mode = 0, stride = 1; mode < fill->shape->order; stride *= fill->shape->extents[mode++]) {
        key += stride * fiber->indices[mode];
        step += mode == fiber->mode ? stride * fiber->step : 0;
    }
    for (int64_t k = 0; k < fiber->count; k++)
        set_element(fill->shape->type, fiber->values, k,
                    reference_get_random_element(fill->shape, fill->seed, key + k * step));
}

void fill_random_like_reference(weft_tensor *tensor, const reference_tensor *shape, uint64_t seed)
{
    CHECK_OK(weft_tensor_fill(tensor, fill_fiber, &(fill_context){shape, seed}));
}

reference_tensor read_reference_if(const weft_tensor *tensor, const reference_tensor *shape, bool is_reader)
{
    reference_tensor reference = *shape;
    reference.values = NULL;
    if (!is_reader) {
        CHECK_OK(weft_tensor_read_all(tensor, NULL));
        return reference;
    }
    const size_t bytes = (size_t)(shape->size * weft_type_get_size(shape->type));
    void *array = checked_calloc((int64_t)bytes, 1);
    memset(array, 0x55, bytes); /* poison, so that an unwritten element does not read as zero */
    CHECK_OK(weft_tensor_read_all(tensor, array));
    reference.values = checked_calloc(reference.size, sizeof *reference.values);
    for (int64_t key = 0; key < reference.size; key++)
        reference.values[key] = get_element(reference.type, array, key);
    free(array);
    return reference;
}

/* Compares the stored bytes, since a read may take all its elements from one replica. They must be on the host. */
static void expect_identical_replicas(const weft_tensor *tensor)
{
    const weft_comm *comm = &tensor->world->comm;
    const int64_t bytes =
        tensor->dense->local_array ? tensor->dense->layout.local_size * weft_type_get_size(tensor->type) : 0;
    uint64_t hash = weft_hash_bytes(0, tensor->dense->local_array, (size_t)bytes),
             *hashes = checked_calloc(comm->size, sizeof hash);
    MPI_Allgather(&hash, 1, MPI_UINT64_T, hashes, 1, MPI_UINT64_T, comm->mpi);
    CHECK_THAT(!tensor->dense->local_array ||
                   hash == hashes[weft_layout_get_primary(&tensor->dense->layout, comm->rank)],
               "the replica on rank %d differs from its primary (mapping %s)", comm->rank, tensor->dense->mapping);
    free(hashes);
}

reference_tensor read_reference(MPI_Comm comm, const weft_tensor *tensor, const reference_tensor *shape)
{
    const reference_tensor reference = read_reference_if(tensor, shape, true);
    expect_identical_replicas(tensor);
    CHECK_THAT(is_same_on_all_ranks(comm, reference.values, (size_t)reference.size * sizeof *reference.values),
               "ranks read different bits from \"%s\" (mapping %s)", shape->labels, weft_tensor_get_mapping(tensor));
    return reference;
}

static bool is_nan(double complex value)
{
    return isnan(creal(value)) || isnan(cimag(value));
}

static bool is_close(double complex actual, double complex expected, double tolerance)
{
    if (is_nan(expected))
        return is_nan(actual);
    return fabs(creal(actual - expected)) <= tolerance && fabs(cimag(actual - expected)) <= tolerance;
}

void expect_close(const reference_tensor *actual, const reference_tensor *expected, double tolerance,
                  const char *description)
{
    int64_t mismatch_count = 0, first_mismatch = 0;
    for (int64_t key = 0; key < expected->size; key++)
        if (!is_close(actual->values[key], expected->values[key], tolerance) && mismatch_count++ == 0)
            first_mismatch = key;
    CHECK_THAT(mismatch_count == 0,
               "%s: %" PRId64 " of %" PRId64 " elements differ; key %" PRId64
               " is %.17g%+.17gi, expected %.17g%+.17gi (tolerance %.2g)",
               description, mismatch_count, expected->size, first_mismatch, creal(actual->values[first_mismatch]),
               cimag(actual->values[first_mismatch]), creal(expected->values[first_mismatch]),
               cimag(expected->values[first_mismatch]), tolerance);
}

void expect_tensor_equals(MPI_Comm comm, const weft_tensor *tensor, const reference_tensor *expected,
                          const char *description)
{
    reference_tensor actual = read_reference(comm, tensor, expected);
    expect_close(&actual, expected, 0, description);
    reference_destroy(&actual);
}

/* Keyed access on user-specified layouts that the planner never selects, and in multiple rounds. */
#include "base/element.h"
#include "harness/parallel.h"
#include "mapping/notation.h"
#include "tensor/storage/dense.h"

#include <stdlib.h>

static weft_tensor *create_mapped_tensor(weft_world *world, weft_type type, const weft_shape *shape,
                                         const char *mapping)
{
    weft_layout layout;
    weft_call call;
    weft_tensor *tensor;
    CHECK_OK(weft_layout_parse(&layout, shape, world->comm.size, mapping));
    weft_call_init(&call, &world->comm, "test");
    CHECK_OK(weft_tensor_allocate(world, &call, type, &layout, &tensor));
    return tensor;
}

static double get_component(weft_type type, const void *components, int64_t index)
{
    return weft_type_is_double(type) ? ((const double *)components)[index] : ((const float *)components)[index];
}

static int locate_key(const weft_layout *layout, int64_t key, int64_t *address)
{
    int64_t indices[WEFT_MAX_ORDER];
    for (int mode = 0; mode < layout->shape.order; key /= layout->shape.extents[mode++])
        indices[mode] = key % layout->shape.extents[mode];
    return weft_layout_locate(layout, indices, address);
}

/* Ranks write unequal numbers of random keys, so that most elements are written several times. */
static int64_t generate_writes(const weft_tensor *tensor, int rank, int64_t max_count, int64_t *keys, void *values)
{
    const int component_count = weft_type_get_component_count(tensor->type);
    const int64_t count = rank == 2 ? 0 : max_count / (rank + 1), size = weft_shape_get_full_size(tensor->shape);
    for (int64_t i = 0, address; i < count * component_count; i++) {
        const uint64_t random_bits = weft_mix_bits((uint64_t)(i * 8 + rank + 1));
        if (i % component_count == 0)
            keys[i / component_count] = (int64_t)(random_bits % (uint64_t)size);
        const float value =
            locate_key(&tensor->dense->layout, keys[i / component_count], &address) ? (float)(random_bits >> 44) : 0;
        if (weft_type_is_double(tensor->type))
            ((double *)values)[i] = value;
        else
            ((float *)values)[i] = value;
    }
    return count;
}

/* Returns the result of applying all writes in rank order, indexed by address. */
static double *compute_expected_components(const weft_tensor *tensor, int64_t max_count, int64_t *keys, void *values)
{
    const weft_layout *layout = &tensor->dense->layout;
    const int component_count = weft_type_get_component_count(tensor->type);
    double *expected =
        checked_calloc(layout->local_size * weft_grid_get_size(&layout->grid) * component_count, sizeof(double));
    for (int rank = 0; rank < tensor->world->comm.size; rank++) {
        const int64_t count = generate_writes(tensor, rank, max_count, keys, values);
        for (int64_t k = 0, address; k < count; k++) {
            const int sign = locate_key(layout, keys[k], &address);
            for (int component = 0; sign != 0 && component < component_count; component++)
                expected[address * component_count + component] =
                    sign * get_component(tensor->type, values, k * component_count + component);
        }
    }
    return expected;
}

static void check_write_and_read(weft_tensor *tensor, int64_t max_count)
{
    const weft_layout *layout = &tensor->dense->layout;
    const int rank = tensor->world->comm.user_rank, component_count = weft_type_get_component_count(tensor->type);
    int64_t *keys = checked_calloc(max_count, sizeof *keys);
    void *values = checked_calloc(max_count * component_count, sizeof(double));
    double *expected = compute_expected_components(tensor, max_count, keys, values);

    CHECK_OK(weft_tensor_write(tensor, generate_writes(tensor, rank, max_count, keys, values), keys, values));
    const double *expected_local_array =
        expected + weft_layout_get_primary(layout, tensor->world->comm.rank) * layout->local_size * component_count;
    for (int64_t i = 0; tensor->dense->local_array && i < layout->local_size * component_count; i++)
        CHECK(get_component(tensor->type, tensor->dense->local_array, i) == expected_local_array[i]);

    const int64_t count = generate_writes(tensor, rank + 1, max_count, keys, values);
    CHECK_OK(weft_tensor_read(tensor, count, keys, values));
    for (int64_t i = 0, address; i < count * component_count; i++) {
        const int sign = locate_key(layout, keys[i / component_count], &address);
        CHECK(get_component(tensor->type, values, i) ==
              (sign ? sign * expected[address * component_count + i % component_count] : 0));
    }
    free(keys);
    free(values);
    free(expected);
}

static const struct {
    int rank_count;
    const char *symmetry, *mapping;
} layouts[] = {
    {1, NULL, "1: -, v2, -"},       {2, NULL, "2: -, -, p0/9"},         {2, "[ab]c", "2: -, -, -"},
    {3, "[abc]", "3: -, p0, -"},    {3, "a(bc)", "3: p0/4, -, v2"},     {6, NULL, "2x3: p1*v2, -, -"},
    {6, "(ab)c", "3x2: p1, p0, -"}, {6, "a[bc]", "2x3: p1*p0/2, -, -"},
};

static void check_all_layouts(MPI_Comm comm, const char *options, int64_t max_count)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, options, &world));
    for (int i = 0; i < WEFT_COUNT_OF(layouts) && layouts[i].rank_count <= get_rank_count(comm); i++) {
        set_check_context("%s, %s, %ld keys", options, layouts[i].mapping, max_count);
        weft_shape shape;
        CHECK_OK(weft_shape_init(&shape, 3, (int64_t[]){17, 17, 17}, layouts[i].symmetry));
        weft_tensor *tensor = create_mapped_tensor(world, (weft_type)(i % WEFT_TYPE_COUNT), &shape, layouts[i].mapping);
        check_write_and_read(tensor, max_count);
        weft_tensor_destroy(tensor);
    }
    weft_world_destroy(world);
}

PARALLEL_TEST(routing, every_replica_gets_the_highest_ranks_last_write, 1, 2, 3, 7)
{
    for (int64_t max_count = 10; max_count < 50000; max_count *= 65) {
        check_all_layouts(comm, "shared_memory=on", max_count);
        check_all_layouts(comm, "shared_memory=off", max_count);
    }
}

PARALLEL_TEST(routing, a_nearly_full_world_still_writes_in_order, 2, 3)
{
    weft_world *world;
    weft_shape shape;
    CHECK_OK(weft_world_create(comm, "memory_limit=48144 shared_memory=off", &world));
    CHECK_OK(weft_shape_init(&shape, 1, (int64_t[]){10000}, NULL));
    check_write_and_read(create_mapped_tensor(world, WEFT_F64, &shape, "2: p0"), 8000);
    CHECK(world->pool.budget.peak <= 42000 + WEFT_TENSOR_METADATA_BYTES);
    weft_world_destroy(world);
}

/* Without compensation, the relative error of 2 * 10^6 such terms is 1.5e-2. */
PARALLEL_TEST(routing, long_single_precision_accumulations_stay_accurate, 1, 2)
{
    enum { TERM_COUNT = 10000000 };
    static const int key_counts[] = {1, 1000};
    const int64_t count = TERM_COUNT / get_rank_count(comm);
    int64_t *keys = checked_calloc(count, sizeof *keys);
    float *values = checked_calloc(2 * count, sizeof *values);
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    for (int i = 0; i < WEFT_COUNT_OF(key_counts); i++) {
        const weft_type type = i == 0 ? WEFT_F32 : WEFT_C64;
        weft_tensor *tensor;
        CHECK_OK(weft_tensor_create(world, type, 1, (int64_t[]){100000}, NULL, &tensor));
        for (int64_t k = 0; k < count; k++) {
            keys[k] = k % key_counts[i] * 64;
            values[2 * k] = values[2 * k + 1] = 0.1F;
        }
        CHECK_OK(weft_tensor_accumulate(tensor, count, keys, values));
        CHECK_OK(weft_tensor_read(tensor, key_counts[i], keys, values));
        for (int k = 0; k < key_counts[i] * weft_type_get_component_count(type); k++)
            CHECK_THAT(fabs(values[k] / (0.1 * TERM_COUNT / key_counts[i]) - 1) < 1e-6, "values[%d] is %g with %d keys",
                       k, (double)values[k], key_counts[i]);
    }
    weft_world_destroy(world);
    free(keys);
    free(values);
}

PARALLEL_TEST(routing, random_elements_do_not_depend_on_the_layout, 7)
{
    enum { SIZE = 17 * 17 * 17 };
    static int64_t keys[SIZE];
    static double expected[SIZE], actual[SIZE];
    for (int key = 0; key < SIZE; key++)
        keys[key] = key;
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    for (int i = 0; i < WEFT_COUNT_OF(layouts); i++) {
        weft_shape shape;
        CHECK_OK(weft_shape_init(&shape, 3, (int64_t[]){17, 17, 17}, layouts[i].symmetry));
        for (int is_mapped = 0; is_mapped < 2; is_mapped++) {
            weft_tensor *tensor =
                create_mapped_tensor(world, WEFT_F64, &shape, is_mapped ? layouts[i].mapping : "1: -, -, -");
            CHECK_OK(weft_tensor_fill_random(tensor, 5));
            CHECK_OK(weft_tensor_read(tensor, SIZE, keys, is_mapped ? actual : expected));
        }
        CHECK(expected[1 + 2 * 17 + 3 * 17 * 17] != 0);
        for (int key = 0; key < SIZE; key++)
            CHECK_THAT(actual[key] == expected[key], "%s, key %d", layouts[i].mapping, key);
    }
    weft_world_destroy(world);
}

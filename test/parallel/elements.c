/* Reading, writing, filling and mapping tensors. */
#include "base/element.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "reference/generate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_COUNT = 16, MAX_KEYS = 300 };

/* A tensor of some shape and type, with random values. */
static reference_tensor generate_sample(int sample)
{
    static const char *const specs[] = {"",         "z",        "u",      "l",      "ai",      "iaz",
                                        "aui",      "(ab)",     "[ab]",   "i[ab]c", "(abc)i",  "[abc]",
                                        "[ab][ij]", "(ij)[ab]", "[abcd]", "[xyw]a", "[ai|bj]", "((ab)|(cd))"};
    const label_extents *extents =
        EXTENTS(['a' ... 'd'] = 7, ['i' ... 'j'] = 4, ['l'] = 1009, ['u'] = 1, ['w' ... 'y'] = 2, ['z'] = 0);
    return reference_create_random((weft_type)(sample % WEFT_TYPE_COUNT), specs[sample], extents, (uint64_t)sample);
}

static void set_random_mapping(MPI_Comm comm, rng_state *d, weft_tensor *tensor, const reference_tensor *m)
{
    char mapping[MAPPING_SIZE];
    generate_mapping(d, m, get_rank_count(comm), mapping);
    set_check_context("\"%s\" in %s, from mapping \"%s\" to \"%s\"", m->symmetry, weft_type_get_name(m->type),
                      weft_tensor_get_mapping(tensor), mapping);
    CHECK_OK(weft_tensor_set_mapping(tensor, mapping));
}

typedef struct {
    int64_t count, keys[MAX_KEYS];
    double complex values[MAX_KEYS]; /* large enough for any element type */
} key_list;

/* Unordered keys with duplicates; some ranks have none. The list depends only on `m`, `seed` and `rank`. */
static key_list generate_keys(const reference_tensor *m, uint64_t seed, int rank)
{
    rng_state d = rng_init(seed, (uint64_t)rank);
    key_list list = {.count = m->size == 0 || random_bool(&d, 20) ? 0 : random_int(&d, 1, MAX_KEYS)};
    for (int64_t i = 0, canonical; i < list.count; i++) {
        list.keys[i] = random_int(&d, 0, (int)m->size - 1);
        const bool is_structural_zero = reference_get_canonical_key(m, list.keys[i], &canonical) == 0;
        const int value = random_int(&d, -999, 999);
        set_element(m->type, list.values, i, is_structural_zero ? 0 : value + I * rank);
    }
    return list;
}

/* Applies every rank's writes in rank order, and then copies them to the symmetry-equivalent elements. */
static void apply_reference_writes(reference_tensor *m, uint64_t seed, int rank_count)
{
    int64_t canonical;
    for (int rank = 0; rank < rank_count; rank++) {
        const key_list list = generate_keys(m, seed, rank);
        for (int64_t i = 0; i < list.count; i++) {
            const int sign = reference_get_canonical_key(m, list.keys[i], &canonical);
            m->values[canonical] = sign * get_element(m->type, list.values, i);
        }
    }
    for (int64_t key = 0; key < m->size; key++) {
        const int sign = reference_get_canonical_key(m, key, &canonical);
        m->values[key] = sign * m->values[canonical];
    }
}

static void write_and_read_keys(MPI_Comm comm, weft_tensor *tensor, reference_tensor *m, uint64_t seed)
{
    key_list list = generate_keys(m, seed, get_rank(comm));
    CHECK_OK(weft_tensor_write(tensor, list.count, list.keys, list.values));
    apply_reference_writes(m, seed, get_rank_count(comm));
    expect_tensor_equals(comm, tensor, m, "the tensor after writing");

    list = generate_keys(m, ~seed, get_rank(comm));
    CHECK_OK(weft_tensor_read(tensor, list.count, list.keys, list.values));
    for (int64_t i = 0; i < list.count; i++)
        CHECK_THAT(get_element(m->type, list.values, i) == m->values[list.keys[i]], "key %ld has the wrong value",
                   list.keys[i]);
}

static void check_keyed_access(MPI_Comm comm, weft_world *world)
{
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        rng_state d = rng_init((uint64_t)sample, 0);
        reference_tensor m = generate_sample(sample);
        set_check_context("\"%s\" as the library maps it", m.symmetry);
        weft_tensor *tensor = create_tensor_from_reference(comm, world, &m, NULL);
        for (int round = 0; round < 3; round++) {
            write_and_read_keys(comm, tensor, &m, random_uint64(&d));
            set_random_mapping(comm, &d, tensor, &m);
        }
        weft_tensor_destroy(tensor);
        reference_destroy(&m);
    }
}

PARALLEL_TEST(elements, keys_may_be_unordered_and_the_highest_ranks_last_write_wins, DEFAULT_RANK_COUNTS)
{
    run_in_every_configuration(comm, check_keyed_access);
}

static void check_remapping(MPI_Comm comm, weft_world *world)
{
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        rng_state d = rng_init((uint64_t)sample, (uint64_t)get_rank_count(comm));
        reference_tensor m = generate_sample(sample);
        weft_tensor *tensor = create_tensor_from_reference(comm, world, &m, NULL);
        for (int round = 0; round < 8; round++) {
            set_random_mapping(comm, &d, tensor, &m);
            expect_tensor_equals(comm, tensor, &m, "the tensor in its new mapping");
            weft_tensor *same_mapping_tensor = create_zero_tensor(world, &m, weft_tensor_get_mapping(tensor));
            CHECK(strcmp(weft_tensor_get_mapping(same_mapping_tensor), weft_tensor_get_mapping(tensor)) == 0);
            weft_tensor_destroy(same_mapping_tensor);
        }
        weft_tensor_destroy(tensor);
        reference_destroy(&m);
    }
    CHECK(get_world_info(world).tensor_bytes == 0);
}

PARALLEL_TEST(elements, are_preserved_by_redistribution_between_any_mappings, DEFAULT_RANK_COUNTS)
{
    run_in_every_configuration(comm, check_remapping);
}

static void expect_symmetry(const reference_tensor *m)
{
    for (int64_t key = 0, canonical; key < m->size; key++) {
        const int sign = reference_get_canonical_key(m, key, &canonical);
        CHECK(m->values[key] == sign * m->values[canonical]);
    }
}

static void check_random_fill(MPI_Comm comm, weft_world *world)
{
    weft_world *serial_world = create_world(MPI_COMM_SELF, NULL);
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        rng_state d = rng_init((uint64_t)sample, 0);
        reference_tensor shape = generate_sample(sample);
        weft_tensor *serial_tensor = create_zero_tensor(serial_world, &shape, NULL),
                    *distributed_tensor = create_zero_tensor(world, &shape, NULL);
        CHECK_OK(weft_tensor_fill_random(serial_tensor, 42));
        reference_tensor expected = read_reference(MPI_COMM_SELF, serial_tensor, &shape);
        expect_symmetry(&expected);
        for (int round = 0; round < 3; round++) {
            CHECK_OK(weft_tensor_fill_random(distributed_tensor, 42));
            expect_tensor_equals(comm, distributed_tensor, &expected, "the random tensor");
            CHECK_OK(weft_tensor_fill_random(distributed_tensor, 43));
            set_random_mapping(comm, &d, distributed_tensor, &shape);
        }
        reference_destroy(&expected);
        reference_destroy(&shape);
    }
    weft_world_destroy(serial_world);
}

PARALLEL_TEST(elements, a_random_tensor_is_the_same_on_any_ranks_and_mapping, DEFAULT_RANK_COUNTS)
{
    run_in_every_configuration(comm, check_random_fill);
}

/* The bounds are five standard deviations. */
static void expect_uniform(const reference_tensor *m, const reference_tensor *other_seed, double complex component)
{
    double mean = 0, mean_square = 0, correlation = 0;
    for (int64_t key = 0; key < m->size; key++) {
        const double value = creal(m->values[key] * conj(component));
        CHECK(value >= -1 && value < 1);
        mean += value / (double)m->size;
        mean_square += value * value / (double)m->size;
        correlation += value * creal(other_seed->values[key] * conj(component)) / (double)m->size;
    }
    CHECK(fabs(mean) < 0.015 && fabs(mean_square - 1.0 / 3) < 0.0075 && fabs(correlation) < 0.0085);
}

PARALLEL_TEST(elements, random_values_are_uniform_and_depend_on_the_seed, 2)
{
    weft_world *world = create_world(comm, NULL);
    for (weft_type type = WEFT_F32; type <= WEFT_C128; type++) {
        const reference_tensor shape = reference_create_shape(type, "ij", EXTENTS(['i' ... 'j'] = 200));
        weft_tensor *tensor = create_zero_tensor(world, &shape, NULL);
        reference_tensor filled[2];
        for (int seed = 0; seed < 2; seed++) {
            CHECK_OK(weft_tensor_fill_random(tensor, (uint64_t)seed));
            filled[seed] = read_reference(comm, tensor, &shape);
        }
        expect_uniform(&filled[0], &filled[1], 1);
        if (weft_type_is_complex(type))
            expect_uniform(&filled[0], &filled[1], I);
        reference_destroy(&filled[0]);
        reference_destroy(&filled[1]);
    }
    weft_world_destroy(world);
}

static void check_recycled_memory(MPI_Comm comm, weft_world *world)
{
    reference_tensor zeros = reference_create(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 150));
    for (int round = 0; round < 3; round++) {
        weft_tensor *tensor = create_zero_tensor(world, &zeros, NULL);
        expect_tensor_equals(comm, tensor, &zeros, "a new tensor");
        CHECK_OK(weft_tensor_fill_random(tensor, 1));
        weft_tensor_destroy(tensor);
    }
    reference_destroy(&zeros);
}

PARALLEL_TEST(elements, a_new_tensor_is_zero_also_in_recycled_memory, 1, 3)
{
    run_in_every_configuration(comm, check_recycled_memory);
}

static void check_single_reader(MPI_Comm comm, weft_world *world)
{
    reference_tensor m = reference_create_random(WEFT_C128, "[ab]i", EXTENTS(['a' ... 'i'] = 9), 1);
    const weft_tensor *tensor = create_tensor_from_reference(comm, world, &m, NULL);
    for (int reader = -1; reader < get_rank_count(comm); reader++) {
        reference_tensor actual = reference_create(WEFT_C128, "abi", EXTENTS(['a' ... 'i'] = 9));
        CHECK_OK(weft_tensor_read_all(tensor, get_rank(comm) == reader ? actual.values : NULL));
        if (get_rank(comm) == reader)
            expect_close(&actual, &m, 0, "the values on the reading rank");
        reference_destroy(&actual);
    }
    reference_destroy(&m);
}

PARALLEL_TEST(elements, any_rank_or_none_may_read_the_full_tensor, 1, 2, 4)
{
    run_in_every_configuration(comm, check_single_reader);
}

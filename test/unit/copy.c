/* The copy kernel of every ISA, against a naive loop on random nests. Values are small integers and halves,
 * so that results are exact. */
#include "harness/check.h"
#include "harness/rng.h"
#include "kernel/table.h"
#include "reference/conversion.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_LOOPS = 4, MAX_TRIP_COUNT = 70, MAX_ELEMENTS = 3000, SOURCE = 0, DESTINATION = 1 };

typedef struct {
    weft_loop_nest nest;
    weft_scatter_entry entries[MAX_LOOPS][MAX_TRIP_COUNT];
    int64_t sizes[2];
    bool is_reduction; /* some iterations share a destination */
    weft_axpby axpby;
} copy_case;

/* An array with its modes in any order and gaps between some, which may lack a mode. Returns its size. */
static int64_t generate_strides(rng_state *rng, int count, const int *trip_counts, int64_t *strides)
{
    int order[MAX_LOOPS] = {0, 1, 2, 3};
    random_shuffle(rng, order, count);
    int64_t size = random_bool(rng, 15) ? 2 : 1;
    for (const int *l = order; l < order + count; l++) {
        strides[*l] = random_bool(rng, 10) ? 0 : size;
        size *= strides[*l] == 0 ? 1 : trip_counts[*l] + random_bool(rng, 30);
    }
    return size;
}

/* A subset of a strided loop's iterations, in runs of equal weight, with the source rotated. */
static weft_loop generate_scatter_loop(rng_state *rng, weft_loop loop, weft_scatter_entry *entries)
{
    static const double weights[] = {1, 1, -1, 0.5, 2};
    const int rotation = random_int(rng, 0, MAX_TRIP_COUNT), break_percent = random_bool(rng, 50) ? 5 : 50;
    double weight = 1;
    int64_t count = 0;
    for (int64_t iteration = 0; iteration < loop.count; iteration++) {
        weight = random_bool(rng, break_percent) ? RANDOM_CHOICE(rng, weights) : weight;
        if (iteration == 0 || !random_bool(rng, break_percent))
            entries[count++] = (weft_scatter_entry){.from = (iteration + rotation) % loop.count * loop.from_stride,
                                                    .to = iteration * loop.to_stride,
                                                    .weight = weight};
    }
    return weft_make_scatter_loop(entries, count);
}

static void generate_case(copy_case *test_case, rng_state *rng, weft_type type)
{
    const int count = random_int(rng, 0, MAX_LOOPS);
    int trip_counts[MAX_LOOPS];
    for (int l = 0, remaining_size = MAX_ELEMENTS; l < count; remaining_size /= trip_counts[l++])
        trip_counts[l] = random_int(rng, 1, (int)weft_min(remaining_size, random_bool(rng, 50) ? 6 : MAX_TRIP_COUNT));
    int64_t strides[2][MAX_LOOPS] = {{0}};
    for (int side = SOURCE; side <= DESTINATION; side++)
        test_case->sizes[side] = generate_strides(rng, count, trip_counts, strides[side]);
    weft_nest_init(&test_case->nest);
    test_case->is_reduction = false;
    for (int l = 0; l < count; l++) {
        const weft_loop loop = weft_make_strided_loop(trip_counts[l], strides[SOURCE][l], strides[DESTINATION][l]);
        weft_nest_append(&test_case->nest,
                         random_bool(rng, 30) ? generate_scatter_loop(rng, loop, test_case->entries[l]) : loop);
        test_case->is_reduction |= loop.to_stride == 0;
    }
    const int max_imag = weft_type_is_complex(type);
    test_case->axpby.alpha = (weft_scalar){random_int(rng, 1, 2), random_int(rng, 0, max_imag)};
    test_case->axpby.beta = test_case->is_reduction
                                ? weft_scalar_from_real(1)
                                : (weft_scalar){random_int(rng, 0, 2), random_int(rng, 0, max_imag)};
    test_case->axpby.conjugate = random_int(rng, 0, max_imag);
}

static void copy_reference(const copy_case *test_case, weft_type type, const void *from, double complex *to)
{
    const weft_axpby axpby = test_case->axpby;
    const double complex alpha = axpby.alpha.real + I * axpby.alpha.imag;
    const double complex beta = axpby.beta.real + I * axpby.beta.imag;
    for (int64_t key = 0; key < weft_nest_get_size(&test_case->nest); key++) {
        weft_scatter_entry total = {.weight = 1};
        int64_t remaining_key = key;
        for (int l = 0; l < test_case->nest.loop_count; remaining_key /= test_case->nest.loops[l++].count) {
            const weft_scatter_entry entry =
                weft_loop_get_entry(&test_case->nest.loops[l], remaining_key % test_case->nest.loops[l].count);
            total = (weft_scatter_entry){
                .from = total.from + entry.from, .to = total.to + entry.to, .weight = total.weight * entry.weight};
        }
        const double complex value = get_element(type, from, total.from) * total.weight;
        to[total.to] = alpha * (axpby.conjugate ? conj(value) : value) + (beta == 0 ? 0 : beta * to[total.to]);
    }
}

static void *generate_elements(rng_state *rng, weft_type type, int64_t count, bool are_nan)
{
    void *elements = checked_calloc(count, (size_t)weft_type_get_size(type));
    for (int64_t index = 0; index < count * weft_type_get_component_count(type); index++)
        weft_store_real(type, elements, index, are_nan ? NAN : (double)random_int(rng, -4, 4));
    return elements;
}

/* Includes the gaps, which must be unchanged. */
static int64_t count_mismatches(uint64_t seed, weft_isa isa, weft_type type)
{
    rng_state rng = rng_init(seed, type);
    copy_case test_case;
    generate_case(&test_case, &rng, type);
    const int64_t size = test_case.sizes[DESTINATION];
    void *from = generate_elements(&rng, type, test_case.sizes[SOURCE], false);
    void *to = generate_elements(&rng, type, size, weft_scalar_equals(test_case.axpby.beta, 0));
    double complex *expected = checked_calloc(size, sizeof *expected);
    for (int64_t e = 0; e < size; e++)
        expected[e] = get_element(type, to, e);
    copy_reference(&test_case, type, from, expected);

    weft_copy_plan copy;
    const bool follows_source = random_bool(&rng, 50);
    weft_copy_plan_init(&copy, &test_case.nest, follows_source, random_bool(&rng, 50));
    weft_get_kernels(isa, type)->copy(&copy, &test_case.axpby, from, to, &(weft_prefetch_state){0});
    int64_t mismatch_count = 0;
    for (int64_t e = 0; e < size; e++) {
        const double complex actual = get_element(type, to, e);
        mismatch_count += isnan(creal(expected[e])) ? !isnan(creal(actual)) : actual != expected[e];
    }
    free(from);
    free(to);
    free(expected);
    return mismatch_count;
}

Test(copy, every_isa_matches_a_naive_loop_on_random_nests)
{
    for (weft_isa isa = WEFT_PORTABLE; isa <= weft_isa_detect(); isa++)
        for (weft_type type = WEFT_F32; type <= WEFT_C128; type++)
            for (int seed = 0; seed < 400; seed++)
                cr_assert_eq(count_mismatches((uint64_t)seed, isa, type), 0, "seed %d, %s, %s", seed,
                             weft_isa_get_name(isa), weft_type_get_name(type));
}

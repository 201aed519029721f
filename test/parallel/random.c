/* Random expressions against the reference. Options that a test does not set are randomized. */
#include "harness/parallel.h"
#include "kernel/isa.h"
#include "reference/batch.h"

#include <stdio.h>

/* Each test and rank count has its own seed range. */
static batch_config get_batch_config(MPI_Comm comm, uint64_t test_number, uint64_t count, const char *options)
{
    return (batch_config){.first_seed = test_number * 100000 + (uint64_t)get_rank_count(comm) * 1000, count, options};
}

static void expect_agreement(MPI_Comm comm, batch_config s)
{
    CHECK(run_batch(comm, &s) == s.count);
}

PARALLEL_TEST(random, agrees_with_default_options, DEFAULT_RANK_COUNTS)
{
    batch_config s = get_batch_config(comm, 1, 40, "");
    s.uses_default_options = true;
    expect_agreement(comm, s);
}

PARALLEL_TEST(random, agrees_in_shared_memory, DEFAULT_RANK_COUNTS)
{
    expect_agreement(comm, get_batch_config(comm, 2, 80, "shared_memory=on replicate_below=0"));
}

PARALLEL_TEST(random, agrees_with_messages, DEFAULT_RANK_COUNTS)
{
    expect_agreement(comm, get_batch_config(comm, 3, 80, "shared_memory=off replicate_below=0"));
}

PARALLEL_TEST(random, agrees_with_any_options, DEFAULT_RANK_COUNTS)
{
    expect_agreement(comm, get_batch_config(comm, 4, 60, ""));
}

PARALLEL_TEST(random, agrees_at_one_evaluation_each_also_in_tight_memory, 1, 2, 5)
{
    batch_config s = get_batch_config(comm, 6, 120, "");
    s.evaluates_once = true;
    expect_agreement(comm, s);
}

PARALLEL_TEST(random, agrees_with_every_isa_of_this_processor, 1, 2)
{
    for (weft_isa variant = WEFT_PORTABLE; variant < WEFT_ISA_COUNT; variant++) {
        char options[64];
        snprintf(options, sizeof options, "blas=off kernels=%s", weft_isa_get_name(variant));
        const batch_config s = get_batch_config(comm, 5, 150, options);
        CHECK(run_batch(comm, &s) == (variant <= weft_isa_detect() ? s.count : 0));
    }
}

#define PROPERTY_TEST(name, number, problem_count)                                                                     \
    PARALLEL_TEST(random, name##_agrees_with_the_reference, 1, 2, 3, 4, 5, 6, 7)                                       \
    {                                                                                                                  \
        batch_config s = get_batch_config(comm, number, problem_count, "");                                            \
        s.property = #name;                                                                                            \
        expect_agreement(comm, s);                                                                                     \
        s.uses_default_options = true;                                                                                 \
        s.count /= 2;                                                                                                  \
        expect_agreement(comm, s);                                                                                     \
    }

PROPERTY_TEST(slice, 10, 40)
PROPERTY_TEST(boxed_expression, 11, 20)
PROPERTY_TEST(get_and_put, 12, 40)
PROPERTY_TEST(accumulate, 13, 10)
PROPERTY_TEST(copy, 14, 20)
PROPERTY_TEST(reshape, 15, 30)
PROPERTY_TEST(subworld, 16, 10)
PROPERTY_TEST(elementwise, 17, 20)
PROPERTY_TEST(borrow, 18, 20)
PROPERTY_TEST(reductions, 19, 40)
PROPERTY_TEST(denominators, 20, 20)
PROPERTY_TEST(extreme_factors, 30, 14)
PROPERTY_TEST(extreme_dot, 31, 10)
PROPERTY_TEST(wide_range, 32, 6)

PARALLEL_TEST(random, long_single_precision_sums_are_accurate, 1, 2)
{
    static const char *const options[][2] = {{"threads=1 kernels=portable", "threads=1 blas=on"},
                                             {"", "shared_memory=off"}};
    for (int variant = 0; variant < 2; variant++) {
        const uint64_t problem_count = 17, first_seed = variant == 1 ? problem_count : 0;
        expect_agreement(comm, (batch_config){first_seed, problem_count, options[get_rank_count(comm) - 1][variant],
                                              .property = "long_sum", .uses_default_options = true});
    }
}

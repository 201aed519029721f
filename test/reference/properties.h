/* Property tests of the operations other than contractions, each against the reference. */
#ifndef WEFT_TEST_REFERENCE_PROPERTIES_H
#define WEFT_TEST_REFERENCE_PROPERTIES_H

#include "harness/rng.h"
#include "reference/conversion.h"

typedef struct {
    MPI_Comm comm;
    weft_world *world;
    uint64_t seed;
    rng_state rng;
} property_fixture;

/* All are collective. */
typedef void property_test(property_fixture *fixture);

void test_slice(property_fixture *fixture);
void test_boxed_expression(property_fixture *fixture);
void test_get_and_put(property_fixture *fixture);
void test_accumulate(property_fixture *fixture);
void test_copy(property_fixture *fixture);
void test_reshape(property_fixture *fixture);
void test_subworld(property_fixture *fixture);
void test_elementwise(property_fixture *fixture);
void test_borrow(property_fixture *fixture);
void test_reductions(property_fixture *fixture);
void test_denominators(property_fixture *fixture);
void test_long_sum(property_fixture *fixture);
void test_extreme_factors(property_fixture *fixture);
void test_extreme_dot(property_fixture *fixture);
void test_wide_range(property_fixture *fixture);
void test_against_host(property_fixture *fixture);
void test_large_against_host(property_fixture *fixture);

/* Looks up a test by its name without "test_". Returns NULL if there is none. */
property_test *find_property_test(const char *name);

/* Random values, with random groups among adjacent modes of equal extent. Mode i has the label 'a' + i. */
reference_tensor generate_reference_with_extents(property_fixture *fixture, weft_type type, int order,
                                                 const int64_t *extents);

/* As above, with a random type and extents; and with those of `other`. */
reference_tensor generate_reference(property_fixture *fixture);
reference_tensor generate_reference_like(property_fixture *fixture, const reference_tensor *other);

/* Creates a tensor with the reference's values, often with a random mapping. */
weft_tensor *generate_tensor(property_fixture *fixture, const reference_tensor *reference);

/* The tolerance is epsilon_count * epsilon * (1 + the largest magnitude in `expected`). */
void expect_tensor_near(const property_fixture *fixture, const weft_tensor *tensor, const reference_tensor *expected,
                        double epsilon_count, const char *description);

#endif

/* Copies values between reference tensors and the library's. Calls that take a communicator are collective. */
#ifndef WEFT_TEST_REFERENCE_CONVERSION_H
#define WEFT_TEST_REFERENCE_CONVERSION_H

#include "reference/reference_tensor.h"

weft_world *create_world(MPI_Comm comm, const char *options);
weft_world_info get_world_info(const weft_world *world);

/* Calls `body` in a new world for each combination of replication, shared memory and node size. */
void run_in_every_configuration(MPI_Comm comm, void (*body)(MPI_Comm comm, weft_world *world));

/* One element of an array of the given type. */
double complex get_element(weft_type type, const void *array, int64_t index);
void set_element(weft_type type, void *array, int64_t index, double complex value);

/* Creates a zero tensor of the reference's shape. A NULL or empty `mapping` selects the default. */
weft_tensor *create_zero_tensor(weft_world *world, const reference_tensor *reference, const char *mapping);

/* As create_zero_tensor, with the reference's values. */
weft_tensor *create_tensor_from_reference(MPI_Comm comm, weft_world *world, const reference_tensor *reference,
                                          const char *mapping);

/* Each rank writes a part of the unique elements. */
void write_reference(MPI_Comm comm, weft_tensor *tensor, const reference_tensor *reference);

/* Fills `tensor` with the values of reference_create_random. Each rank generates only its local elements. */
void fill_random_like_reference(weft_tensor *tensor, const reference_tensor *shape, uint64_t seed);

/* Reads `tensor` on the ranks where `is_reader` is set; elsewhere the result's values are NULL. */
reference_tensor read_reference_if(const weft_tensor *tensor, const reference_tensor *shape, bool is_reader);

/* Reads `tensor` into a reference tensor of `shape`. Checks that all ranks read the same bits. */
reference_tensor read_reference(MPI_Comm comm, const weft_tensor *tensor, const reference_tensor *shape);

/* A NaN equals only a NaN. */
void expect_close(const reference_tensor *actual, const reference_tensor *expected, double tolerance,
                  const char *description);
void expect_tensor_equals(MPI_Comm comm, const weft_tensor *tensor, const reference_tensor *expected,
                          const char *description);

#endif

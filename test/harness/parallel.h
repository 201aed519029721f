/* Criterion tests whose body runs on MPI ranks:
 *
 *     PARALLEL_TEST(suite, name, 1, 2, 4)
 *     {
 *         CHECK(size_of(comm) <= 4);
 *     }
 *
 * The test launches this same program once, on the largest rank count, and the body then runs on a
 * communicator of each size in turn. The body uses the checks of check.h, not Criterion's. */
#ifndef WEFT_TEST_PARALLEL_H
#define WEFT_TEST_PARALLEL_H

#include "harness/check.h"

#include <criterion/criterion.h>

/* One rank, primes, a square grid and a rectangular grid. */
#define DEFAULT_RANK_COUNTS 1, 2, 3, 4, 6, 7

typedef struct scenario {
    const char *name;
    void (*body)(MPI_Comm comm);
    int sizes[16]; /* zero-terminated */
    const struct scenario *next;
} scenario;

void register_scenario(scenario *entry);
void launch_scenario(const char *name);

/* Defines only the body, for a test with a custom launch command. */
#define SCENARIO(suite, name, ...)                                                                                     \
    static void suite##_##name##_body(MPI_Comm comm);                                                                  \
    __attribute__((constructor)) static void suite##_##name##_register(void)                                           \
    {                                                                                                                  \
        static scenario entry = {#suite "/" #name, suite##_##name##_body, {__VA_ARGS__}, NULL};                        \
        register_scenario(&entry);                                                                                     \
    }                                                                                                                  \
    static void suite##_##name##_body(MPI_Comm comm)

#define PARALLEL_TEST(suite, name, ...)                                                                                \
    Test(suite, name)                                                                                                  \
    {                                                                                                                  \
        launch_scenario(#suite "/" #name);                                                                             \
    }                                                                                                                  \
    SCENARIO(suite, name, __VA_ARGS__)

#endif

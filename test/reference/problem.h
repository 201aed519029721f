/* One sum or contraction, with all the arguments needed to evaluate it with the library. */
#ifndef WEFT_TEST_PROBLEM_H
#define WEFT_TEST_PROBLEM_H

#include "base/string_buffer.h"
#include "reference/reference_tensor.h"

enum { MAX_OPERANDS = 3, MAPPING_SIZE = 1024 };

typedef struct {
    char spec[SPEC_SIZE];
    char mapping[MAPPING_SIZE]; /* imposed unless empty */
    int tensor_index;           /* the operand's index, or that of an earlier operand that it aliases */
    bool conjugate;
} operand;

typedef enum {
    API_SHORTHAND,   /* weft_sum or weft_contract, if they can express it */
    API_EVALUATE,    /* weft_evaluate */
    API_PLAN,        /* a plan created from the tensors that it first executes on */
    API_REUSED_PLAN, /* a plan created from other tensors and factors */
    API_COUNT
} api_variant;

typedef struct {
    weft_type type;
    int input_count;
    operand operands[MAX_OPERANDS]; /* the inputs, then the output */
    label_extents extents;
    double complex alpha, beta;
    bool has_nan_output;
    api_variant api;
    uint64_t seed; /* of the values */
} problem;

/* From an expression such as "[ab]k,kj->abj", in f64 and with factors that are neither 0 nor 1. */
problem parse_problem(const char *expression, const label_extents *extents);

void format_problem(const problem *test_case, weft_string_buffer *text);

/* Collective. Checks the result against the reference, and that inputs keep their values and mappings, all
 * ranks read the same bits, a rerun gives the same bits, and neither packing nor mapping changes the answer. */
void check_problem(MPI_Comm comm, weft_world *world, const problem *test_case);

/* Collective, and much cheaper. Checks one result against the reference, sometimes under a low memory limit. */
void check_problem_once(MPI_Comm comm, weft_world *world, const problem *test_case);

#endif

/* A batch of random problems with consecutive seeds. */
#ifndef WEFT_TEST_REFERENCE_BATCH_H
#define WEFT_TEST_REFERENCE_BATCH_H

#include <weft.h>

typedef struct {
    uint64_t first_seed, count;
    const char *options;       /* the world's; omitted keys get random values */
    bool uses_default_options; /* do not randomize options */
    bool is_dense;             /* generate no symmetric groups */
    bool is_unmapped;          /* generate no mappings */
    bool evaluates_once;       /* evaluate each problem once, and check only its output */
    int scale;                 /* as in generator_limits */
    bool is_verbose;           /* print each problem before it runs */
    const char *property;      /* if not NULL, the property test to run instead of expressions */
} batch_config;

/* Collective. Returns how many problems ran: none do where the options name kernels that this CPU lacks. */
uint64_t run_batch(MPI_Comm comm, const batch_config *config);

#endif

/* Error handling for the examples. */
#ifndef REQUIRE_H
#define REQUIRE_H

#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

/* A Weft call fails on every rank or on none, so all ranks exit together. */
static inline void require(weft_status status)
{
    if (status == WEFT_OK)
        return;
    fprintf(stderr, "%s\n", weft_last_error());
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

#endif

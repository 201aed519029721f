/* Checks that a collective call failed with the same message on every rank. */
#ifndef WEFT_TEST_CHECK_ERROR_H
#define WEFT_TEST_CHECK_ERROR_H

#include "harness/check.h"

#include <string.h>

static inline void check_error(MPI_Comm comm, weft_status actual, weft_status expected, const char *expected_text)
{
    const char *message = weft_last_error();
    CHECK_THAT(actual == expected, "status is %d, expected %d; last error: %s", actual, expected, message);
    CHECK_THAT(strstr(message, expected_text), "\"%s\" is missing from: %s", expected_text, message);
    CHECK_THAT(is_same_on_all_ranks(comm, message, strlen(message)), "the message differs between ranks: %s", message);
}

/* Takes the communicator from a variable named comm. */
#define CHECK_ERROR(status, call, expected_text)                                                                       \
    (set_check_context("line %d: %s", __LINE__, #call), check_error(comm, call, WEFT_ERROR_##status, expected_text))

#endif

/* Injects failures into the library's resource requests, and tracks the acquired resources. The linker's
 * --wrap redirects the requests here (see module.am), so the library needs no hook, and MPI and other shared
 * libraries are unaffected. */
#ifndef WEFT_TEST_FAULTS_H
#define WEFT_TEST_FAULTS_H

#include <stdbool.h>

typedef struct {
    int max_occurrences;   /* how many occurrences of one call stack fail, as in a loop */
    bool is_persistent;    /* after the first failure, all later requests fail too */
    bool prints_backtrace; /* to standard output, as addresses for addr2line */
} fault_config;

/* The next request that has not failed before fails. */
void faults_arm(const char *context, fault_config config);

/* Returns whether a request has failed. */
bool faults_disarm(void);

/* Clears the record of failed requests. */
void faults_reset(void);

/* Counts the live allocations, mappings, files and communicators. */
int get_resource_count(void);
void expect_no_leaks(int initial_count);

#endif

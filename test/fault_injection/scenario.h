/* A scenario is a fixed sequence of calls. It runs once without faults, as the baseline, and then repeatedly
 * with faults on one rank, until every request of every call has failed once. */
#ifndef WEFT_TEST_SCENARIO_H
#define WEFT_TEST_SCENARIO_H

#include "harness/temp_file.h"

enum { BUFFER_LENGTH = 4096 };

typedef struct {
    const char *options;
    int rank, rank_count;
    temp_file file;

    /* The state that the calls may modify. The worlds may be NULL, and are destroyed after the scenario. */
    weft_world *world, *other_world;
    double buffer[BUFFER_LENGTH];
} scenario_fixture;

typedef struct {
    const char *name;
    void (*run)(scenario_fixture *fixture);
} fault_scenario;

/* Terminated by an entry whose name is NULL. */
extern const fault_scenario fault_scenarios[];

/* Repeats `call` until it succeeds. A failure must be collective and preserve the state, and the success must
 * match the baseline. Requires a variable named `fixture`. */
#define RETRY_UNTIL_OK(call)                                                                                           \
    do                                                                                                                 \
        begin_attempt(fixture, #call);                                                                                 \
    while (!end_attempt(fixture, call))

void begin_attempt(scenario_fixture *fixture, const char *call);
bool end_attempt(scenario_fixture *fixture, weft_status status);

#endif

/* The path on which ranks partition the indices, and exchange panels in rounds (a generalized SUMMA). */
#ifndef WEFT_PLAN_PATH_MESSAGES_H
#define WEFT_PLAN_PATH_MESSAGES_H

#include "coll/schedule/collective.h"
#include "plan/execution_plan.h"
#include "redist/structured.h"

typedef struct {
    weft_execution_plan base;
    weft_partition partition;
    weft_box_distribution boxes;
    weft_bitset redistributed;    /* the operands that are not stationary */
    weft_bitset sent_from_device; /* the other operands' messages are in pinned memory */
    weft_redist redists[WEFT_OPERANDS];
    weft_collective_plan reduction;     /* if base.reduces_output */
    weft_job *jobs[1 << WEFT_OPERANDS]; /* a template for each set of operands that are in panels */
} weft_messages_plan;

typedef struct {
    struct {
        char *panels[2], *send_buffer, *receive_buffer;
    } operands[WEFT_OPERANDS];
    char *scatter_vectors;
    char *partial_output, *reduction_scratch; /* if the plan reduces its output */
    char *partial_sums;                       /* partial_output, or its counterpart on the device */
} weft_round_workspace;

extern const weft_path weft_messages_path;

static inline const weft_messages_plan *weft_as_messages_plan(const weft_execution_plan *plan)
{
    return (const weft_messages_plan *)plan;
}

/* The operands that this rank accesses in panels in `round`. */
weft_bitset weft_plan_get_panel_operands(const weft_messages_plan *plan, int64_t round);

/* Returns the bytes of workspace->scatter_vectors. */
int64_t weft_round_workspace_init(weft_round_workspace *workspace, const weft_messages_plan *plan,
                                  weft_execution_mode execution_mode, weft_workspace_allocators *allocators);

#endif

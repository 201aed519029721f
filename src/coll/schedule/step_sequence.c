/* Adds steps that depend on a sequence's last join. */
#include "coll/schedule/step_sequence.h"

weft_step_sequence weft_sequence_fork(const weft_step_sequence *sequence)
{
    return (weft_step_sequence){sequence->schedule, sequence->scratch, sequence->dependency_step,
                                sequence->schedule->step_count};
}

/* A step with a successor needs no edge to the join. If only one step has none, it serves as the join. */
void weft_sequence_join(weft_step_sequence *sequence)
{
    weft_schedule *schedule = sequence->schedule;
    const int last = schedule->step_count - 1;
    int join_step = last >= sequence->first_step ? last : sequence->dependency_step;
    for (int step = sequence->first_step; step < last; step++) {
        if (schedule->steps[step].first_edge >= 0)
            continue;
        if (join_step == last) {
            join_step = weft_schedule_join(schedule);
            weft_schedule_depend_on(schedule, last);
        }
        weft_schedule_depend_on(schedule, step);
    }
    sequence->dependency_step = join_step;
    sequence->first_step = schedule->step_count;
}

weft_buffer_offset weft_sequence_allocate_scratch(const weft_step_sequence *sequence, int64_t bytes)
{
    const weft_buffer_offset address = {WEFT_SCRATCH_BUFFER, sequence->scratch->used};
    weft_bump_allocate(sequence->scratch, bytes);
    return address;
}

int weft_sequence_add(const weft_step_sequence *sequence, weft_step step)
{
    if (step.bytes == 0)
        return WEFT_NO_STEP;
    const int index = weft_schedule_add(sequence->schedule, step);
    weft_schedule_depend_on(sequence->schedule, sequence->dependency_step);
    return index;
}

static bool is_contiguous(weft_buffer_offset address, weft_buffer_offset earlier, int64_t bytes)
{
    return address.buffer == earlier.buffer && address.offset == earlier.offset + bytes;
}

/* A copy that is contiguous with the last step is merged into it. */
int weft_sequence_copy(const weft_step_sequence *sequence, weft_buffer_offset from, weft_buffer_offset to,
                       int64_t bytes, bool adds)
{
    const int last_index = sequence->schedule->step_count - 1;
    weft_step *last = last_index >= sequence->first_step ? &sequence->schedule->steps[last_index] : NULL;
    if (last && last->kind == WEFT_STEP_COPY && !last->adds && !adds && is_contiguous(from, last->from, last->bytes) &&
        is_contiguous(to, last->address, last->bytes)) {
        last->bytes += bytes;
        return last_index;
    }
    return weft_sequence_add(sequence, (weft_step){WEFT_STEP_COPY, .address = to, bytes, .from = from, .adds = adds});
}

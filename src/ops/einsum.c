/* Runs the steps of a contraction path. Only the last writes the output, so an earlier failure changes nothing. */
#include "base/element.h"
#include "contract/evaluate.h"
#include "ops/checks.h"
#include "plan/einsum/contraction_path.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    weft_world *world;
    weft_call call;
    weft_einsum_expression expression;
    const weft_tensor *const *inputs;
    weft_tensor *output;
    double alpha, beta;
    const weft_order *path;
    weft_tensor **results; /* of the steps */
} einsum_state;

static void finalize_path_cache(void *cache)
{
    weft_lru_shrink(cache, 0);
}

/* NULL if out of memory. */
static weft_lru_cache *get_path_cache(weft_world *world)
{
    static const weft_extension_key key = {finalize_path_cache};
    weft_lru_cache *cache = weft_world_get_extension(world, &key);
    return cache ? cache : weft_world_add_extension(world, &key, sizeof *cache);
}

static weft_status find_path(einsum_state *state, int64_t memory_limit)
{
    WEFT_PROFILE_REGION(state->world->profile, WEFT_PROFILE_PLAN);
    weft_lru_cache *cache = get_path_cache(state->world);
    if (!cache)
        return WEFT_ERROR_MEMORY;
    const weft_memory_model memory_model = {weft_type_get_size(state->output->type), state->world->comm.size,
                                            state->world->settings.replicate_below};
    return weft_path_cache_find(cache, &state->expression, memory_model, memory_limit, &state->path);
}

static weft_status add_operand(einsum_state *state, int operand, const weft_tensor *tensor)
{
    if (tensor && tensor->world == state->world && tensor->type == state->output->type) {
        state->expression.operands[operand].shape = tensor->shape;
        return weft_check_dense(tensor);
    }
    const weft_operand_name name = weft_einsum_get_operand_name(&state->expression, operand);
    WEFT_TRY(weft_check_not_null(tensor, name.text));
    WEFT_TRY(weft_check_compatible(tensor, name.text, state->output, "output", WEFT_SAME_TYPE));
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s belongs to another world than the other operands", name.text);
}

static weft_status init_state(einsum_state *state, const char *expression, int count, int64_t *serials)
{
    WEFT_TRY(weft_einsum_init(&state->expression, count));
    WEFT_TRY(weft_check_not_null(state->inputs, "inputs"));
    WEFT_TRY(weft_check_not_null(state->output, "output"));
    WEFT_TRY(weft_einsum_parse(&state->expression, expression));
    WEFT_TRY(add_operand(state, count, state->output));
    for (int input = 0; input < count; input++) {
        WEFT_TRY(add_operand(state, input, state->inputs[input]));
        weft_call_reject_borrowed(&state->call, "an input", state->inputs[input]);
        serials[input] = state->inputs[input]->serial;
    }
    weft_call_add_integers(&state->call, "the numbers of the inputs", count, serials);
    WEFT_TRY(weft_einsum_check(&state->expression));
    state->results = weft_allocate(2 * count, sizeof(weft_tensor *));
    return state->results ? find_path(state, WEFT_SATURATED_SIZE) : WEFT_ERROR_MEMORY;
}

static weft_status create_intermediate(einsum_state *state, const weft_order_step *step, weft_tensor **intermediate)
{
    weft_shape shape;
    weft_layout layout;
    weft_status status = weft_shape_init(&shape, (int)strlen(step->labels), step->extents, step->symmetry);
    if (status == WEFT_OK)
        status = weft_tensor_choose_layout(state->world, state->output->type, &shape, &layout);
    if (status != WEFT_OK) /* on every rank */
        return weft_agree(&state->call, WEFT_FAIL(WEFT_ERROR_MEMORY, "an intermediate: %s", weft_last_error()));
    return weft_tensor_allocate(state->world, &state->call, state->output->type, &layout, intermediate);
}

static void release_intermediate(einsum_state *state, int step)
{
    weft_tensor_destroy(state->results[step]);
    state->results[step] = NULL;
}

static weft_status run_step(einsum_state *state, int step_index)
{
    const int count = state->expression.input_count;
    const weft_order_step *step = &state->path->steps[step_index];
    weft_expression expression = {weft_scalar_from_real(state->alpha), step->input_count,
                                  .beta = weft_scalar_from_real(state->beta), .output = state->output,
                                  .output_labels = state->expression.operands[count].labels};
    if (step_index + 1 < state->path->step_count) {
        WEFT_TRY(create_intermediate(state, step, &state->results[step_index]));
        expression = (weft_expression){weft_scalar_from_real(1), step->input_count,
                                       .output = state->results[step_index], .output_labels = step->labels};
    }
    for (int i = 0; i < step->input_count; i++) {
        const int operand_index = step->inputs[i];
        expression.inputs[i].tensor =
            operand_index < count ? state->inputs[operand_index] : state->results[operand_index - count];
        expression.inputs[i].labels = weft_contraction_path_get_labels(state->path, &state->expression, operand_index);
    }
    WEFT_TRY(weft_evaluate_nested(&state->call, &expression));
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i] >= count)
            release_intermediate(state, step->inputs[i] - count);
    return WEFT_OK;
}

static weft_status run_path(einsum_state *state)
{
    weft_status status = WEFT_OK;
    for (int step_index = 0; step_index < state->path->step_count && status == WEFT_OK; step_index++)
        status = run_step(state, step_index);
    for (int step_index = 0; step_index < state->path->step_count; step_index++)
        release_intermediate(state, step_index);
    return status;
}

/* A path's intermediate_bytes excludes padding and workspace. If memory runs out anyway, a smaller path is
 * tried; if there is none, the original error is returned. */
static weft_status run_within_memory(einsum_state *state, bool exceeds_memory)
{
    if (exceeds_memory) {
        int64_t memory_limit = weft_world_get_available_bytes(state->world);
        weft_comm_allreduce_min(&state->world->comm, &memory_limit, 1);
        WEFT_TRY(weft_agree(&state->call, find_path(state, memory_limit)));
    }
    for (;;) {
        const weft_status status = run_path(state);
        if (status != WEFT_ERROR_MEMORY || state->path->intermediate_bytes < 1)
            return status;
        char error_message[WEFT_MESSAGE_SIZE];
        snprintf(error_message, sizeof error_message, "%s", weft_last_error());
        const int64_t bytes = (int64_t)state->path->intermediate_bytes;
        if (weft_agree(&state->call, find_path(state, bytes - 1 - bytes / 16)) != WEFT_OK)
            return WEFT_FAIL(status, "%s", error_message);
    }
}

/* If one rank passes an output of another world, the other ranks most likely wait in the world of the inputs. */
static weft_world *find_world(int count, const weft_tensor *const *inputs, const weft_tensor *output)
{
    weft_world *first = NULL;
    for (int input = 0; inputs && count <= WEFT_MAX_INPUTS && input < count; input++) {
        weft_world *world = inputs[input] ? inputs[input]->world : NULL;
        if (world && (world == first || (output && world == output->world)))
            return world;
        first = first ? first : world;
    }
    return output ? output->world : first;
}

weft_status weft_einsum(const char *expression, double alpha, int count, const weft_tensor *const *inputs, double beta,
                        weft_tensor *output)
{
    einsum_state state = {find_world(count, inputs, output), .inputs = inputs, output, alpha, beta};
    if (!state.world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_einsum: output is NULL, as are the other tensors");
    weft_call_init(&state.call, &state.world->comm, "weft_einsum");
    state.call.may_use_devices = true;
    WEFT_PROFILE_OPERATION(state.world->profile, state.call.name);
    weft_string_buffer *row = weft_profile_get_name(state.world->profile);
    if (row && expression)
        weft_string_append(row, " %s", expression);
    weft_call_add_string(&state.call, "expression", expression);
    weft_call_add_scalar(&state.call, "alpha", weft_scalar_from_real(alpha));
    weft_call_add_scalar(&state.call, "beta", weft_scalar_from_real(beta));
    weft_call_add_tensor(&state.call, "output", output);
    int64_t serials[WEFT_MAX_INPUTS];
    weft_status status = init_state(&state, expression, count, serials);
    state.call.any_flag =
        status == WEFT_OK && state.path->intermediate_bytes > (double)weft_world_get_available_bytes(state.world);
    status = weft_agree(&state.call, status);
    if (status == WEFT_OK)
        status = run_within_memory(&state, state.call.any_flag);
    free(state.expression.operands);
    free((void *)state.results);
    return status;
}

/* In-place updates of each element that run on the host or a device: scale, fill_random and divide. */
#include "base/random.h"
#include "contract/profiling.h"
#include "contract/rescale.h"
#include "ops/dense/operations.h"
#include "tensor/acquire.h"

weft_status weft_dense_scale(weft_call *call, weft_tensor *tensor, double factor)
{
    const weft_world *world = tensor->world;
    weft_data_access access =
        weft_make_elementwise_access(tensor, factor == 0 ? WEFT_WRITE_ONLY : WEFT_READ_WRITE, NULL, false);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_SCALE);
    weft_profile_elementwise_work(tensor, 0);
    weft_rescale_local_array(&tensor->dense->layout, weft_access_get_kernels(&access, 0), world->settings.threads,
                             weft_scalar_from_real(factor), weft_access_get_data(&access, 0));
    return weft_release_data(&access, call);
}

WEFT_ALWAYS_INLINE void fill_run(weft_type type, void *values, int64_t count, uint64_t counter, uint64_t step)
{
    const int component_count = weft_type_get_component_count(type);
    for (int64_t k = 0; k < count; k++, counter += step)
        for (int c = 0; c < component_count; c++) {
            const uint64_t value_counter = counter + (uint64_t)c * WEFT_COUNTER_STEP;
            weft_store_real(type, values, k * component_count + c,
                            weft_type_is_double(type) ? weft_random_double(value_counter)
                                                      : weft_random_float(value_counter));
        }
}

typedef struct {
    const weft_tensor *tensor;
    uint64_t first_counter;
} fill_arguments;

/* Each element is a function of the seed and its key alone, and so independent of the layout. */
static void fill_range(weft_element_range range, const void *context)
{
    const fill_arguments *args = context;
    const weft_tensor *tensor = args->tensor;
    const weft_shape *shape = tensor->shape;
    uint64_t steps[WEFT_MAX_ORDER + 1] = {WEFT_COUNTER_STEP * (uint64_t)weft_type_get_component_count(tensor->type)};
    for (int mode = 0; mode < shape->order; mode++)
        steps[mode + 1] = steps[mode] * (uint64_t)shape->extents[mode];

    weft_element_iterator iterator;
    weft_element_range run;
    for (weft_iterator_init(&iterator, &tensor->dense->layout, tensor->world->comm.rank);
         weft_iterator_next_in_range(&iterator, range, &run);) {
        const uint64_t step = steps[iterator.mode] * (uint64_t)iterator.step;
        uint64_t counter = args->first_counter + step * (uint64_t)run.start;
        for (int mode = 0; mode < shape->order; mode++)
            counter += steps[mode] * (uint64_t)iterator.indices[mode];
        void *values =
            (char *)tensor->dense->local_array + (iterator.offset + run.start) * weft_type_get_size(tensor->type);
        WEFT_WITH_CONSTANT_TYPE(tensor->type, type, fill_run(type, values, run.end - run.start, counter, step));
    }
}

weft_status weft_dense_fill_random(weft_call *call, weft_tensor *tensor, uint64_t seed)
{
    const uint64_t counter = weft_random_get_first_counter(seed);
    weft_data_access access = weft_make_elementwise_access(tensor, WEFT_WRITE_ONLY, NULL, true);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    if (access.execution_mode == WEFT_ON_DEVICE)
        weft_access_run_elementwise(&access, (weft_elementwise_op){WEFT_LAUNCH_RANDOM, .counter = counter});
    else
        weft_parallel_for_local(tensor, fill_range, &(fill_arguments){tensor, counter});
    return weft_release_data(&access, call);
}

WEFT_ALWAYS_INLINE void divide_run(weft_type type, void *restrict values, int64_t count, double constant_sum,
                                   const double *restrict run_terms, int64_t step)
{
    const int component_count = weft_type_get_component_count(type);
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        for (int c = 0; c < component_count; c++)
            weft_store_real(type, values, k * component_count + c,
                            weft_load_real(type, values, k * component_count + c) /
                                (constant_sum + run_terms[k * step]));
}

typedef struct {
    const weft_tensor *tensor;
    double shift;
    const double *const *terms;
} divide_arguments;

static void divide_range(weft_element_range range, const void *context)
{
    const divide_arguments *args = context;
    const weft_tensor *tensor = args->tensor;
    const double *const *terms = args->terms;
    const int order = tensor->shape->order;
    weft_element_iterator iterator;
    weft_element_range run;
    for (weft_iterator_init(&iterator, &tensor->dense->layout, tensor->world->comm.rank);
         weft_iterator_next_in_range(&iterator, range, &run);) {
        double constant_sum = args->shift;
        for (int mode = 0; mode < order; mode++)
            constant_sum += mode != iterator.mode && terms[mode] ? terms[mode][iterator.indices[mode]] : 0;
        const bool has_run_terms = order > 0 && terms[iterator.mode];
        const int64_t step = has_run_terms ? iterator.step : 0;
        const double *run_terms = has_run_terms ? terms[iterator.mode] + iterator.indices[iterator.mode] : &(double){0};
        void *values =
            (char *)tensor->dense->local_array + (iterator.offset + run.start) * weft_type_get_size(tensor->type);
        WEFT_WITH_CONSTANT_TYPE(
            tensor->type, type,
            divide_run(type, values, run.end - run.start, constant_sum, run_terms + run.start * step, step));
    }
}

weft_status weft_dense_divide(weft_call *call, weft_tensor *tensor, double shift, const double *const *terms)
{
    weft_data_access access = weft_make_elementwise_access(tensor, WEFT_READ_WRITE, NULL, false);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    WEFT_PROFILE_REGION(tensor->world->profile, WEFT_PROFILE_COMPUTE);
    weft_profile_elementwise_work(tensor, 1);
    if (access.execution_mode == WEFT_ON_DEVICE)
        weft_access_run_elementwise(&access, (weft_elementwise_op){WEFT_LAUNCH_DIVIDE, .shift = shift, terms});
    else
        weft_parallel_for_local(tensor, divide_range, &(divide_arguments){tensor, shift, terms});
    return weft_release_data(&access, call);
}

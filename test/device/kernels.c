/* Naive kernels, which also assert the limits of the CUDA kernels. */
#include "device/kernels.h"

#include "base/random.h"

#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdlib.h>

static int64_t get_element_size(const weft_kernel_arguments *arguments)
{
    return (int64_t)(arguments->is_complex ? 2 : 1) * (arguments->is_double ? 8 : 4);
}

static double complex load_element(const weft_kernel_arguments *arguments, int operand, int64_t offset)
{
    const void *address = translate_address(arguments->operands[operand] + offset * get_element_size(arguments));
    double parts[2] = {0, 0};
    for (int part = 0; part <= arguments->is_complex; part++)
        parts[part] = arguments->is_double ? ((const double *)address)[part] : ((const float *)address)[part];
    return __builtin_complex(parts[0], operand != WEFT_OUTPUT && arguments->conjugate[operand] ? -parts[1] : parts[1]);
}

static void store_element(const weft_kernel_arguments *arguments, int64_t offset, double complex value)
{
    void *address = translate_address(arguments->operands[WEFT_OUTPUT] + offset * get_element_size(arguments));
    const double parts[2] = {creal(value), cimag(value)};
    for (int part = 0; part <= arguments->is_complex; part++)
        if (arguments->is_double)
            ((double *)address)[part] = parts[part];
        else
            ((float *)address)[part] = (float)parts[part];
}

static double complex multiply_complex(double complex x, double complex y)
{
    return cimag(x) == 0 ? creal(x) * y : x * y;
}

static void store_axpby(const weft_kernel_arguments *arguments, int64_t offset, double complex sum)
{
    const double complex beta = __builtin_complex(arguments->beta[0], arguments->beta[1]);
    sum = multiply_complex(__builtin_complex(arguments->alpha[0], arguments->alpha[1]), sum);
    store_element(arguments, offset,
                  beta == 0 ? sum : sum + multiply_complex(beta, load_element(arguments, WEFT_OUTPUT, offset)));
}

static int64_t count_positions(const weft_launch *launch, bool is_summed)
{
    int64_t positions = 1;
    for (const weft_loop_bundle *bundle = launch->bundles; bundle < launch->bundles + WEFT_BUNDLE_COUNT; bundle++)
        positions *= bundle->is_summed == is_summed ? bundle->length : 1;
    return positions;
}

/* `free_position` enumerates the bundles that are not summed, and `summed_position` those that are. */
static weft_operand_offsets compute_offsets(const weft_launch *launch, int64_t free_position, int64_t summed_position,
                                            int64_t fan_in_index)
{
    weft_operand_offsets total = {.weight = launch->kind != WEFT_LAUNCH_DIVIDE};
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++) {
        int64_t *position = launch->bundles[bundle].is_summed ? &summed_position : &free_position;
        const weft_operand_offsets location =
            weft_compute_operand_offsets(launch, bundle, *position % launch->bundles[bundle].length, fan_in_index);
        *position /= launch->bundles[bundle].length;
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            total.offsets[operand] += location.offsets[operand];
        total.weight = weft_combine_weights(launch, total.weight, location.weight);
    }
    return total;
}

static double complex compute_sum(const weft_launch *launch, int64_t position)
{
    const weft_kernel_arguments *arguments = &launch->arguments;
    double complex sum = 0;
    for (int64_t term = 0, count = count_positions(launch, true) * launch->total_fan_in; term < count; term++) {
        const weft_operand_offsets location =
            compute_offsets(launch, position, term / launch->total_fan_in, term % launch->total_fan_in);
        if (location.weight != 0)
            sum += multiply_complex(arguments->operands[1] ? load_element(arguments, 1, location.offsets[1])
                                                           : location.weight,
                                    load_element(arguments, 0, location.offsets[0]));
    }
    return sum;
}

static double complex generate_element(const weft_launch *launch, int64_t key)
{
    const weft_kernel_arguments *arguments = &launch->arguments;
    double parts[2];
    for (int part = 0; part < 2; part++) {
        const uint64_t counter =
            launch->counter + (uint64_t)(key * (1 + arguments->is_complex) + part) * WEFT_COUNTER_STEP;
        parts[part] = arguments->is_double ? weft_random_double(counter) : weft_random_float(counter);
    }
    return __builtin_complex(parts[0], parts[1]);
}

static void run_reduction(const weft_launch *launch)
{
    const weft_reduction *reduction = &launch->reduction;
    double complex *totals = translate_address(launch->arguments.operands[WEFT_OUTPUT]);
    for (int64_t position = 0; position < count_positions(launch, false); position++) {
        const weft_operand_offsets location = compute_offsets(launch, position, 0, 0);
        const double complex x = reduction->scale * load_element(&launch->arguments, 0, location.offsets[WEFT_OUTPUT]);
        const double complex terms[] = {
            x, cabs(x), creal(x) * creal(x) + cimag(x) * cimag(x),
            multiply_complex(conj(x), load_element(&launch->arguments, 1, location.offsets[WEFT_OUTPUT]))};
        double complex *total = &totals[position % WEFT_REDUCE_THREAD_BLOCKS];
        if (!reduction->is_max)
            *total += location.weight * terms[reduction->term];
        else if (creal(terms[reduction->term]) > creal(*total) || isnan(creal(terms[reduction->term])))
            *total = terms[reduction->term];
    }
}

static void check_limits(const weft_launch *launch)
{
    const bool is_product = launch->kind == WEFT_LAUNCH_GETT;
    assert((launch->width & (launch->width - 1)) == 0);
    assert(is_product ? launch->width >= 8 && launch->width <= WEFT_GETT_ROWS
                      : launch->width >= WEFT_MIN_TILE_WIDTH && launch->width <= WEFT_MAX_TILE_WIDTH);
    assert(is_product || launch->bundles[WEFT_N].count == 0);
    assert(launch->kind == WEFT_LAUNCH_LEVEL1 || is_product ||
           count_positions(launch, true) * launch->total_fan_in == 1);
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++) {
        const weft_loop_bundle *b = &launch->bundles[bundle];
        for (const weft_device_loop *loop = launch->loops + b->first; loop < launch->loops + b->first + b->count;
             loop++) {
            assert(b->is_summed == (loop->strides[WEFT_OUTPUT] == 0));
            assert(!is_product || (!loop->entries && b->is_summed == (bundle == WEFT_K)));
            assert(!is_product || bundle > WEFT_N || loop->strides[bundle != WEFT_N] == 0);
        }
    }
}

static int compare_offsets(const void *one, const void *other)
{
    const int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

/* Two positions with the same output offset would be a data race on a GPU. Frees `offsets`. */
static void check_unique_offsets(int64_t *offsets, int64_t count)
{
    qsort(offsets, (size_t)count, sizeof *offsets, compare_offsets);
    for (int64_t n = 1; n < count; n++)
        assert(offsets[n - 1] != offsets[n]);
    free(offsets);
}

void run_launch(const weft_launch *input)
{
    check_limits(input);
    weft_launch launch = *input;
    const weft_loop_bundle *last = &launch.bundles[WEFT_BUNDLE_COUNT - 1];
    for (weft_device_loop *loop = launch.loops; loop < launch.loops + last->first + last->count; loop++)
        loop->entries = loop->entries ? translate_address(loop->entries) : NULL;
    if (launch.kind == WEFT_LAUNCH_REDUCE) {
        run_reduction(&launch);
        return;
    }
    const weft_kernel_arguments *arguments = &launch.arguments;
    const int64_t count = count_positions(&launch, false);
    int64_t *offsets = malloc((size_t)count * sizeof *offsets);
    assert(offsets);
    for (int64_t position = 0; position < count; position++) {
        const weft_operand_offsets location = compute_offsets(&launch, position, 0, 0);
        const int64_t offset = offsets[position] = location.offsets[WEFT_OUTPUT];
        if (launch.kind == WEFT_LAUNCH_RANDOM)
            store_element(arguments, offset, generate_element(&launch, location.offsets[0]));
        else if (launch.kind == WEFT_LAUNCH_DIVIDE)
            store_element(arguments, offset,
                          load_element(arguments, WEFT_OUTPUT, offset) / (arguments->alpha[0] + location.weight));
        else
            store_axpby(arguments, offset, compute_sum(&launch, position));
    }
    check_unique_offsets(offsets, count);
}

static double complex load_matrix_element(const weft_gemm *gemm, int input, int64_t batch, int64_t row, int64_t column)
{
    const int64_t leading_dimension = gemm->leading_dimensions[input];
    assert((gemm->transposed[input] ? column : row) < leading_dimension);
    assert(gemm->transposed[input] || !gemm->arguments.conjugate[input]);
    return load_element(&gemm->arguments, input,
                        batch * gemm->batch_strides[input] + (gemm->transposed[input]
                                                                  ? column + row * leading_dimension
                                                                  : row + column * leading_dimension));
}

void run_gemm(const weft_gemm *gemm)
{
    assert(gemm->rows <= gemm->leading_dimensions[WEFT_OUTPUT]);
    for (int64_t n = 0; n < gemm->rows * gemm->columns * gemm->batches; n++) {
        const int64_t row = n % gemm->rows, column = n / gemm->rows % gemm->columns,
                      batch = n / gemm->rows / gemm->columns;
        double complex sum = 0;
        for (int64_t k = 0; k < gemm->depth; k++)
            sum += multiply_complex(load_matrix_element(gemm, 0, batch, row, k),
                                    load_matrix_element(gemm, 1, batch, k, column));
        store_axpby(&gemm->arguments,
                    batch * gemm->batch_strides[WEFT_OUTPUT] + row + column * gemm->leading_dimensions[WEFT_OUTPUT],
                    sum);
    }
}

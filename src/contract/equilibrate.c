/* Scales by exact powers of two, on the host. */
#include "contract/equilibrate.h"

#include "tensor/acquire.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static int get_max_exponent(weft_type type)
{
    return weft_type_is_double(type) ? DBL_MAX_EXP : FLT_MAX_EXP;
}

/* The exponent of frexp; 0 for zero, infinity and NaN. */
static int get_exponent(double value)
{
    return value != 0 && isfinite(value) ? ilogb(value) + 1 : 0;
}

static int get_alpha_exponent(const weft_expression *expression)
{
    return get_exponent(fmax(fabs(expression->alpha.real), fabs(expression->alpha.imag)));
}

bool weft_expression_has_extreme_alpha(const weft_expression *expression)
{
    const int max_exponent = get_max_exponent(expression->output->type);
    return abs(get_alpha_exponent(expression)) > (expression->input_count == 2 ? max_exponent / 8 : max_exponent / 2);
}

static int64_t count_local_reals(const weft_tensor *tensor)
{
    return tensor->dense->local_array ? tensor->dense->layout.local_size * weft_type_get_component_count(tensor->type)
                                      : 0;
}

/* Collective. The exponents of the smallest and largest finite, nonzero real or imaginary part. */
static weft_status find_exponent_range(weft_call *call, const weft_tensor *tensor, weft_bounds *range)
{
    WEFT_TRY(weft_acquire_host_data(call, WEFT_OK, tensor, WEFT_READ_ONLY));
    double min_magnitude = DBL_MAX, max_magnitude = DBL_TRUE_MIN;
    for (int64_t offset = 0, count = count_local_reals(tensor); offset < count; offset++) {
        const double magnitude = fabs(weft_load_real(tensor->type, tensor->dense->local_array, offset));
        min_magnitude = magnitude < min_magnitude && magnitude > 0 ? magnitude : min_magnitude;
        max_magnitude = magnitude > max_magnitude && isfinite(magnitude) ? magnitude : max_magnitude;
    }
    int64_t minima[2] = {get_exponent(min_magnitude), -get_exponent(max_magnitude)};
    weft_comm_allreduce_min(call->comm, minima, 2);
    *range = (weft_bounds){minima[0], -minima[1]};
    return WEFT_OK;
}

/* Collective. copy = 2^shift tensor */
static weft_status create_scaled_copy(weft_call *call, const weft_tensor *tensor, int shift, weft_tensor **copy)
{
    weft_tensor *scaled;
    WEFT_TRY(weft_tensor_clone_with_layout(call, tensor, &tensor->dense->layout, &scaled));
    *copy = scaled;
    WEFT_TRY(weft_acquire_host_data(call, WEFT_OK, scaled, WEFT_READ_WRITE));
    void *reals = scaled->dense->local_array;
    for (int64_t offset = 0, count = count_local_reals(scaled); offset < count; offset++)
        weft_store_real(scaled->type, reals, offset, ldexp(weft_load_real(scaled->type, reals, offset), shift));
    return WEFT_OK;
}

/* Splits alpha's exponent into a shift for each input, of the same sign, so that the inputs' largest elements
 * become as equal as possible and stay finite. */
static void split_exponent(const weft_expression *expression, const int exponents[2], int shifts[2])
{
    const int total = get_alpha_exponent(expression), max_exponent = get_max_exponent(expression->output->type);
    const int balanced = expression->input_count == 2 ? (total + exponents[1] - exponents[0]) / 2 : total;
    shifts[0] = (int)weft_max(weft_min(total, 0), weft_min(balanced, weft_max(total, 0)));
    shifts[1] = total - shifts[0];
    for (int input = 0; input < 2; input++)
        shifts[input] = (int)weft_min(shifts[input], max_exponent - exponents[input]);
}

weft_status weft_expression_equilibrate(weft_call *call, weft_expression *expression, weft_tensor *copies[2])
{
    weft_bounds ranges[2] = {{0, 0}, {0, 0}};
    for (int input = 0; input < expression->input_count; input++)
        WEFT_TRY(find_exponent_range(call, expression->inputs[input].tensor, &ranges[input]));
    /* The last quarter of the range is left for the growth of sums. */
    const int safe_exponent = get_max_exponent(expression->output->type) / 4 * 3,
              alpha_exponent = get_alpha_exponent(expression);
    const bool are_products_in_range = alpha_exponent > 0 ? ranges[0].low + ranges[1].low >= -safe_exponent
                                                          : ranges[0].high + ranges[1].high <= safe_exponent;
    if (are_products_in_range && abs(alpha_exponent) <= safe_exponent)
        return WEFT_OK;
    int shifts[2];
    split_exponent(expression, (int[]){(int)ranges[0].high, (int)ranges[1].high}, shifts);
    for (int input = 0; input < expression->input_count; input++) {
        if (shifts[input] == 0)
            continue;
        WEFT_TRY(create_scaled_copy(call, expression->inputs[input].tensor, shifts[input], &copies[input]));
        expression->inputs[input].tensor = copies[input];
        expression->alpha =
            (weft_scalar){ldexp(expression->alpha.real, -shifts[input]), ldexp(expression->alpha.imag, -shifts[input])};
    }
    return WEFT_OK;
}

/* The naive reference. */
#include "reference/reference_tensor.h"

#include "base/element.h"
#include "harness/check.h"
#include "harness/rng.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A bracket that contains a bar declares a pair symmetry, not a simple group. */
reference_tensor reference_create_shape(weft_type type, const char *spec, const label_extents *extents)
{
    reference_tensor tensor = {.type = type, .size = 1};
    struct reference_pair_symmetry open_brackets[3] = {{0}};
    for (int i = 0, depth = 0; spec[i]; i++) {
        tensor.symmetry[i] = spec[i];
        if (strchr("([", spec[i])) {
            open_brackets[++depth] = (struct reference_pair_symmetry){spec[i], tensor.order, 0};
            tensor.has_groups = true;
        } else if (spec[i] == '|') {
            open_brackets[depth].width = tensor.order - open_brackets[depth].first;
        } else if (strchr(")]", spec[i])) {
            const struct reference_pair_symmetry closed = open_brackets[depth--];
            for (int mode = closed.first; mode < tensor.order; mode++)
                if (closed.width > 1) {
                    tensor.pair_symmetries[mode] = closed;
                } else {
                    tensor.brackets[mode] = closed.bracket;
                    tensor.group_starts[mode] = closed.first;
                }
        } else {
            const int mode = tensor.order++;
            tensor.symmetry[i] = 'x';
            tensor.labels[mode] = spec[i];
            tensor.group_starts[mode] = mode;
            tensor.extents[mode] = extents->by_label[(unsigned char)spec[i]];
            tensor.size = weft_saturating_multiply(tensor.size, tensor.extents[mode]);
        }
    }
    return tensor;
}

int reference_get_leading_mode(const reference_tensor *tensor, int mode)
{
    const struct reference_pair_symmetry symmetry = tensor->pair_symmetries[mode];
    return tensor->group_starts[mode >= symmetry.first + symmetry.width ? mode - symmetry.width : mode];
}

reference_tensor reference_create(weft_type type, const char *spec, const label_extents *extents)
{
    reference_tensor tensor = reference_create_shape(type, spec, extents);
    tensor.values = checked_calloc(tensor.size, sizeof *tensor.values);
    return tensor;
}

reference_tensor reference_copy(const reference_tensor *original)
{
    reference_tensor tensor = *original;
    tensor.values = checked_calloc(tensor.size, sizeof *tensor.values);
    memcpy(tensor.values, original->values, (size_t)tensor.size * sizeof *tensor.values);
    return tensor;
}

void reference_destroy(reference_tensor *tensor)
{
    free(tensor->values);
    tensor->values = NULL;
}

/* Puts the bundle with the lower key first. Returns the sign. */
static int sort_bundles(const reference_tensor *tensor, struct reference_pair_symmetry symmetry, int64_t *indices)
{
    int64_t *bundles[2] = {indices + symmetry.first, indices + symmetry.first + symmetry.width};
    int64_t keys[2] = {0, 0};
    for (int position = symmetry.width - 1; position >= 0; position--)
        for (int b = 0; b < 2; b++)
            keys[b] = keys[b] * tensor->extents[symmetry.first + position] + bundles[b][position];
    for (int position = 0; keys[0] > keys[1] && position < symmetry.width; position++) {
        const int64_t index = bundles[0][position];
        bundles[0][position] = bundles[1][position];
        bundles[1][position] = index;
    }
    return symmetry.bracket == '[' ? (keys[0] < keys[1]) - (keys[0] > keys[1]) : 1;
}

int reference_get_canonical_key(const reference_tensor *tensor, int64_t key, int64_t *canonical)
{
    *canonical = key;
    if (!tensor->has_groups)
        return 1;
    int64_t indices[WEFT_MAX_ORDER];
    for (int mode = 0; mode < tensor->order; key /= tensor->extents[mode++])
        indices[mode] = key % tensor->extents[mode];
    int sign = 1;
    for (int later_mode = 0; later_mode < tensor->order; later_mode++)
        for (int earlier_mode = tensor->group_starts[later_mode]; earlier_mode < later_mode; earlier_mode++) {
            const int64_t first = indices[earlier_mode], second = indices[later_mode];
            if (tensor->brackets[later_mode] == '[')
                sign *= (first < second) - (first > second);
            indices[earlier_mode] = weft_min(first, second);
            indices[later_mode] = weft_max(first, second);
        }
    for (int mode = 0; mode < tensor->order; mode++)
        if (tensor->pair_symmetries[mode].bracket && tensor->pair_symmetries[mode].first == mode)
            sign *= sort_bundles(tensor, tensor->pair_symmetries[mode], indices);
    *canonical = 0;
    for (int64_t mode = 0, stride = 1; mode < tensor->order; stride *= tensor->extents[mode++])
        *canonical += stride * indices[mode];
    return sign;
}

static double generate_component(rng_state *rng, weft_type type)
{
    const double value = random_real(rng);
    return weft_type_is_double(type) ? value : (float)value;
}

double complex reference_get_random_element(const reference_tensor *shape, uint64_t seed, int64_t key)
{
    int64_t canonical;
    const int sign = reference_get_canonical_key(shape, key, &canonical);
    rng_state rng = {weft_mix_bits(rng_init(seed, 0).state + (uint64_t)canonical)};
    const double real = generate_component(&rng, shape->type);
    return sign * (real + I * (weft_type_is_complex(shape->type) ? generate_component(&rng, shape->type) : 0));
}

reference_tensor reference_create_random(weft_type type, const char *spec, const label_extents *extents, uint64_t seed)
{
    reference_tensor tensor = reference_create(type, spec, extents);
    for (int64_t key = 0; key < tensor.size; key++)
        tensor.values[key] = reference_get_random_element(&tensor, seed, key);
    return tensor;
}

int64_t reference_project(reference_tensor *tensor)
{
    if (!tensor->has_groups)
        return tensor->size > 0;
    double complex *sums = checked_calloc(tensor->size, sizeof *sums);
    int64_t *counts = checked_calloc(tensor->size, sizeof *counts);
    int64_t canonical, max_count = 0;
    for (int64_t key = 0; key < tensor->size; key++) {
        const int sign = reference_get_canonical_key(tensor, key, &canonical);
        sums[canonical] += sign * tensor->values[key];
        max_count = weft_max(max_count, ++counts[canonical]);
    }
    for (int64_t key = 0; key < tensor->size; key++) {
        const int sign = reference_get_canonical_key(tensor, key, &canonical);
        tensor->values[key] = sign == 0 ? 0 : sign * sums[canonical] / (double)counts[canonical];
    }
    free(sums);
    free(counts);
    return max_count;
}

void reference_conjugate(reference_tensor *tensor)
{
    for (int64_t key = 0; key < tensor->size; key++)
        tensor->values[key] = conj(tensor->values[key]);
}

double reference_get_max_abs(const reference_tensor *tensor)
{
    double max_abs = 0;
    for (int64_t key = 0; key < tensor->size; key++)
        max_abs = fmax(max_abs, fabs(creal(tensor->values[key])) + fabs(cimag(tensor->values[key])));
    return max_abs;
}

enum { OUTPUT, FIRST, SECOND, OPERANDS };

/* Iterates over every value of every distinct label, and updates the key of each operand. */
typedef struct {
    int count;
    int64_t iteration_count, keys[OPERANDS];
    struct loop {
        char label;
        int64_t index, extent, strides[OPERANDS];
    } loops[LABEL_COUNT];
} loop_iterator;

static void add_loops(loop_iterator *iterator, const reference_tensor *tensor, int operand)
{
    int64_t stride = 1;
    for (int mode = 0; mode < tensor->order; stride *= tensor->extents[mode++]) {
        if (tensor->extents[mode] == 1)
            continue;
        struct loop *loop = iterator->loops;
        while (loop < iterator->loops + iterator->count && loop->label != tensor->labels[mode])
            loop++;
        if (loop == iterator->loops + iterator->count) {
            iterator->loops[iterator->count++] =
                (struct loop){.label = tensor->labels[mode], .extent = tensor->extents[mode]};
            iterator->iteration_count *= tensor->extents[mode];
        }
        loop->strides[operand] += stride;
    }
}

static void advance_iterator(loop_iterator *iterator)
{
    for (struct loop *loop = iterator->loops; loop < iterator->loops + iterator->count; loop++) {
        const int64_t increment = loop->index + 1 < loop->extent ? 1 : -loop->index;
        loop->index += increment;
        for (int operand = 0; operand < OPERANDS; operand++)
            iterator->keys[operand] += increment * loop->strides[operand];
        if (increment == 1)
            return;
    }
}

int64_t reference_accumulate(double complex alpha, const reference_tensor *inputs, int input_count, double complex beta,
                             reference_tensor *output)
{
    loop_iterator iterator = {.iteration_count = 1};
    add_loops(&iterator, output, OUTPUT);
    const int64_t updated_count = iterator.iteration_count;
    for (int64_t step = 0; step < updated_count; step++, advance_iterator(&iterator))
        output->values[iterator.keys[OUTPUT]] = beta == 0 ? 0 : beta * output->values[iterator.keys[OUTPUT]];

    for (int i = 0; i < input_count; i++)
        add_loops(&iterator, &inputs[i], FIRST + i);
    for (int64_t step = 0; step < iterator.iteration_count; step++, advance_iterator(&iterator)) {
        const double complex first = alpha * inputs[0].values[iterator.keys[FIRST]];
        output->values[iterator.keys[OUTPUT]] +=
            input_count == 2 ? first * inputs[1].values[iterator.keys[SECOND]] : first;
    }
    return updated_count > 0 ? iterator.iteration_count / updated_count : 0;
}

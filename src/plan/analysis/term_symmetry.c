/* Derives a candidate permutation from the positions of the labels, and checks it against each operand. */
#include "plan/analysis/term_symmetry.h"

#include <string.h>

/* The label that each label is swapped with, or 0. */
typedef struct {
    unsigned char image[WEFT_LABEL_VALUES];
} label_permutation;

/* A label of extent 1 is returned as 0, and is never permuted. */
static unsigned char get_loop_label(const weft_signature *signature, int operand, int mode)
{
    return weft_signature_get_extent(signature, operand, mode) > 1 ? (unsigned char)signature->labels[operand][mode]
                                                                   : 0;
}

static unsigned char permute_label(const label_permutation *swaps, unsigned char label)
{
    return swaps->image[label] ? swaps->image[label] : label;
}

static void add_swap(label_permutation *swaps, unsigned char first, unsigned char second)
{
    if (first && second && first != second && !swaps->image[first] && !swaps->image[second]) {
        swaps->image[first] = second;
        swaps->image[second] = first;
    }
}

/* Sorts the permuted labels, each with its index set, within each group. Returns the sign. */
static int sort_labels(const weft_signature *signature, int operand, const label_permutation *swaps, int64_t *keys)
{
    const weft_shape *shape = &signature->layouts[operand]->shape;
    const weft_index_set *box = signature->boxes[operand];
    for (int mode = 0; mode < shape->order; mode++) {
        int first_equal_mode = 0;
        while (box && !weft_index_set_equal(&box[first_equal_mode], &box[mode]))
            first_equal_mode++;
        keys[mode] = permute_label(swaps, get_loop_label(signature, operand, mode)) * WEFT_MAX_ORDER + first_equal_mode;
    }
    int sign = 1;
    for (int g = 0; g < shape->group_count; g++)
        sign *= weft_group_sort(shape->groups[g], keys);
    return sign;
}

/* The sign of an operand under `swaps`, or 0 if that is not a symmetry of it. */
static int get_permutation_sign(const weft_signature *signature, int operand, const label_permutation *swaps)
{
    int64_t before[WEFT_MAX_ORDER], after[WEFT_MAX_ORDER];
    const int sign = sort_labels(signature, operand, &(label_permutation){{0}}, before) *
                     sort_labels(signature, operand, swaps, after);
    const size_t bytes = (size_t)signature->layouts[operand]->shape.order * sizeof *before;
    return memcmp(before, after, bytes) == 0 ? sign : 0;
}

/* Swaps the labels of two bundles that are not swapped yet, in order within each inner group. */
static void swap_bundles(const weft_signature *signature, int operand, weft_group pair, label_permutation *swaps)
{
    for (int mode = pair.first_mode; mode < pair.first_mode + pair.bundle_size; mode++) {
        const weft_bitset paired_modes = weft_group_get_modes(weft_group_get_subgroup(pair, mode + pair.bundle_size));
        const unsigned char label = get_loop_label(signature, operand, mode);
        WEFT_FOR_EACH (other, label == get_loop_label(signature, operand, mode + pair.bundle_size) ? 0 : paired_modes)
            add_swap(swaps, label, get_loop_label(signature, operand, other));
    }
}

static bool swaps_any_label(const weft_signature *signature, int operand, weft_group group,
                            const label_permutation *swaps)
{
    WEFT_FOR_EACH (mode, weft_group_get_modes(group))
        if (swaps->image[get_loop_label(signature, operand, mode)])
            return true;
    return false;
}

/* A pair symmetry with some labels swapped needs its other labels swapped too. */
static void propagate_swaps(const weft_signature *signature, label_permutation *swaps)
{
    label_permutation before;
    do {
        before = *swaps;
        WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
            const weft_shape *shape = &signature->layouts[operand]->shape;
            for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++)
                if (weft_group_is_pair(*group) && swaps_any_label(signature, operand, *group, swaps))
                    swap_bundles(signature, operand, *group, swaps);
        }
    } while (memcmp(&before, swaps, sizeof before) != 0);
}

/* Chooses the last labels of the largest operand, because their ascending tuples traverse it in storage order. */
static void choose_labels(const weft_signature *signature, const label_permutation *swaps, const bool *is_unpacked,
                          weft_term_symmetry *symmetry)
{
    int64_t max_size = -1;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        const weft_shape *shape = &signature->layouts[operand]->shape;
        const int64_t size = weft_shape_get_unique_size(shape);
        for (int mode = 0; size >= max_size && mode < shape->order; mode++) {
            const unsigned char label = get_loop_label(signature, operand, mode), other = swaps->image[label];
            if (other && is_unpacked[label] && is_unpacked[other]) {
                *symmetry = (weft_term_symmetry){symmetry->sign, other, label};
                max_size = size;
            }
        }
    }
}

static weft_term_symmetry try_pair_symmetry(const weft_signature *signature, int seed_operand, weft_group pair,
                                            const bool *is_unpacked)
{
    label_permutation swaps = {{0}};
    swap_bundles(signature, seed_operand, pair, &swaps);
    propagate_swaps(signature, &swaps);
    weft_term_symmetry symmetry = {.sign = 1};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        symmetry.sign *= get_permutation_sign(signature, operand, &swaps);
    if (symmetry.sign > 0)
        choose_labels(signature, &swaps, is_unpacked, &symmetry);
    return symmetry;
}

weft_term_symmetry weft_find_pair_term_symmetry(const weft_signature *signature, const bool *is_unpacked)
{
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        const weft_shape *shape = &signature->layouts[operand]->shape;
        for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++) {
            const weft_term_symmetry symmetry = weft_group_is_pair(*group)
                                                    ? try_pair_symmetry(signature, operand, *group, is_unpacked)
                                                    : (weft_term_symmetry){0};
            if (symmetry.sign < 0 || symmetry.first_label)
                return symmetry;
        }
    }
    return (weft_term_symmetry){0};
}

weft_term_symmetry weft_find_input_swap_symmetry(const weft_signature *signature)
{
    label_permutation swaps = {{0}};
    for (int mode = 0; mode < signature->layouts[0]->shape.order; mode++)
        add_swap(&swaps, get_loop_label(signature, 0, mode), get_loop_label(signature, 1, mode));
    for (int mode = 0; mode < signature->layouts[0]->shape.order; mode++)
        if (permute_label(&swaps, get_loop_label(signature, 0, mode)) != get_loop_label(signature, 1, mode))
            return (weft_term_symmetry){0};
    weft_term_symmetry symmetry = {.sign = get_permutation_sign(signature, WEFT_OUTPUT, &swaps)};
    for (int mode = 0; symmetry.sign > 0 && mode < signature->layouts[WEFT_OUTPUT]->shape.order; mode++) {
        const unsigned char label = get_loop_label(signature, WEFT_OUTPUT, mode);
        if (swaps.image[label] && !strchr(signature->labels[0], label) != !strchr(signature->labels[1], label))
            symmetry = (weft_term_symmetry){1, swaps.image[label], label};
    }
    return symmetry;
}

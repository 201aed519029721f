/* Labels form a group of a product if each factor has all of them in one group, or has none of them. */
#include "plan/einsum/operand.h"

/* Sizes saturate here, so that their products and sums stay finite. */
static const double MAX_SIZE = 1e100;

const weft_einsum_operand weft_scalar_operand = {.size = 1};

/* Returns how many there are. */
static int list_labels(weft_label_set set, uint8_t *labels)
{
    int count = 0;
    for (int word = 0; word < WEFT_LABEL_WORDS; word++)
        for (weft_bitset remaining = set.words[word]; remaining; remaining &= remaining - 1)
            labels[count++] = (uint8_t)(64 * word + __builtin_ctzll(remaining));
    return count;
}

static void compute_size(weft_einsum_operand *operand, const int64_t *extents)
{
    uint8_t labels[WEFT_LABEL_VALUES];
    double size = 1;
    const int ungrouped_count = list_labels(weft_label_set_subtract(operand->labels, operand->grouped), labels);
    for (int i = 0; i < ungrouped_count && size < MAX_SIZE; i++)
        size *= (double)extents[labels[i]];
    const int grouped_count = list_labels(operand->grouped, labels);
    for (int i = 0; i < grouped_count && size < MAX_SIZE; i++) {
        int member_count = 0;
        for (int other = i; other < grouped_count; other++)
            member_count += operand->leaders[labels[other]] == labels[i];
        if (member_count > 0)
            size *= (double)weft_count_tuples(extents[labels[i]], member_count,
                                              weft_label_set_contains(&operand->antisymmetric, labels[i]));
    }
    operand->size = size;
}

/* Groups those of the ascending labels that have equal keys, and computes the operand's size. */
static void form_groups(weft_einsum_operand *operand, int count, const uint8_t *labels, const int *keys,
                        const int64_t *extents)
{
    operand->grouped = (weft_label_set){{0}};
    for (int i = 1; i < count; i++) {
        int first = 0;
        while (keys[first] != keys[i])
            first++;
        if (first == i)
            continue;
        operand->leaders[labels[i]] = operand->leaders[labels[first]] = labels[first];
        weft_label_set_add(&operand->grouped, labels[first]);
        weft_label_set_add(&operand->grouped, labels[i]);
    }
    compute_size(operand, extents);
}

void weft_einsum_operand_init(weft_einsum_operand *operand, const weft_labelled_shape *labelled, const int64_t *extents)
{
    weft_shape simple_shape, *shape = &simple_shape;
    weft_shape_drop_pair_symmetry(labelled->shape, shape);
    weft_label_set repeated = {{0}};
    int group_of[WEFT_LABEL_VALUES] = {0}, keys[WEFT_LABEL_VALUES];
    *operand = weft_scalar_operand;
    for (int g = 0; g < shape->group_count; g++)
        WEFT_FOR_EACH (mode, weft_group_get_modes(shape->groups[g])) {
            const unsigned char label = (unsigned char)labelled->labels[mode];
            if (extents[label] == 1)
                continue;
            weft_label_set_add(weft_label_set_contains(&operand->labels, label) ? &repeated : &operand->labels, label);
            if (shape->groups[g].antisymmetric)
                weft_label_set_add(&operand->antisymmetric, label);
            group_of[label] = g;
        }
    uint8_t labels[WEFT_LABEL_VALUES];
    const int count = list_labels(weft_label_set_subtract(operand->labels, repeated), labels);
    for (int i = 0; i < count; i++)
        keys[i] = group_of[labels[i]];
    form_groups(operand, count, labels, keys, extents);
}

/* For a label that is grouped or absent. */
static int get_group_key(const weft_einsum_operand *operand, int label)
{
    return weft_label_set_contains(&operand->labels, label) ? operand->leaders[label] : WEFT_LABEL_VALUES;
}

static bool is_antisymmetric(const weft_einsum_operand *operand, int label)
{
    return weft_label_set_contains(&operand->grouped, label) && weft_label_set_contains(&operand->antisymmetric, label);
}

void weft_einsum_operand_contract(weft_einsum_operand *product, const weft_einsum_operand *x,
                                  const weft_einsum_operand *y, weft_label_set kept, const int64_t *extents)
{
    const weft_label_set ungrouped = weft_label_set_union(weft_label_set_subtract(x->labels, x->grouped),
                                                          weft_label_set_subtract(y->labels, y->grouped));
    product->labels = weft_label_set_intersect(weft_label_set_union(x->labels, y->labels), kept);
    product->antisymmetric = (weft_label_set){{0}};
    uint8_t labels[WEFT_LABEL_VALUES];
    int keys[WEFT_LABEL_VALUES];
    const int count = list_labels(weft_label_set_subtract(product->labels, ungrouped), labels);
    for (int i = 0; i < count; i++) {
        keys[i] = get_group_key(x, labels[i]) * (WEFT_LABEL_VALUES + 1) + get_group_key(y, labels[i]);
        if (is_antisymmetric(x, labels[i]) != is_antisymmetric(y, labels[i]))
            weft_label_set_add(&product->antisymmetric, labels[i]);
    }
    form_groups(product, count, labels, keys, extents);
}

/* Two antisymmetric groups make a symmetric one, but a loop skips its diagonals. */
void weft_einsum_get_iteration_space(weft_einsum_operand *loops, const weft_einsum_operand *x,
                                     const weft_einsum_operand *y, weft_label_set kept, const int64_t *extents)
{
    weft_einsum_operand_contract(loops, x, y, kept, extents);
    if (!weft_label_set_is_nonempty(loops->grouped))
        return;
    loops->antisymmetric = weft_label_set_union(x->antisymmetric, y->antisymmetric);
    compute_size(loops, extents);
}

static weft_label_set get_summed_labels(const weft_einsum_operand *product, const weft_einsum_operand *x,
                                        const weft_einsum_operand *y)
{
    return weft_label_set_subtract(weft_label_set_union(x->labels, y->labels), product->labels);
}

double weft_einsum_count_products(const weft_einsum_operand *product, const weft_einsum_operand *x,
                                  const weft_einsum_operand *y, const int64_t *extents)
{
    weft_einsum_operand summed;
    weft_einsum_get_iteration_space(&summed, x, y, get_summed_labels(product, x, y), extents);
    return product->size * summed.size;
}

double weft_einsum_count_flops(const weft_einsum_operand *product, const weft_einsum_operand *x,
                               const weft_einsum_operand *y, const int64_t *extents)
{
    return weft_label_set_is_nonempty(get_summed_labels(product, x, y))
               ? 2 * weft_einsum_count_products(product, x, y, extents)
               : product->size;
}

/* An einsum operand as the path search sees it: its distinct labels, and their symmetric groups. */
#ifndef WEFT_PLAN_EINSUM_OPERAND_H
#define WEFT_PLAN_EINSUM_OPERAND_H

#include "plan/einsum/expression.h"

enum { WEFT_LABEL_WORDS = WEFT_LABEL_VALUES / 64 };

typedef struct {
    weft_bitset words[WEFT_LABEL_WORDS];
} weft_label_set;

static inline weft_label_set weft_label_set_union(weft_label_set a, weft_label_set b)
{
    for (int word = 0; word < WEFT_LABEL_WORDS; word++)
        a.words[word] |= b.words[word];
    return a;
}

static inline weft_label_set weft_label_set_intersect(weft_label_set a, weft_label_set b)
{
    for (int word = 0; word < WEFT_LABEL_WORDS; word++)
        a.words[word] &= b.words[word];
    return a;
}

static inline weft_label_set weft_label_set_subtract(weft_label_set a, weft_label_set b)
{
    for (int word = 0; word < WEFT_LABEL_WORDS; word++)
        a.words[word] &= ~b.words[word];
    return a;
}

static inline bool weft_label_set_is_nonempty(weft_label_set set)
{
    weft_bitset any = 0;
    for (int word = 0; word < WEFT_LABEL_WORDS; word++)
        any |= set.words[word];
    return any != 0;
}

static inline bool weft_label_set_contains(const weft_label_set *set, int label)
{
    return weft_bitset_test(set->words[label / 64], label % 64);
}

static inline void weft_label_set_add(weft_label_set *set, int label)
{
    set->words[label / 64] |= weft_bitset_single(label % 64);
}

/* Labels of extent 1 need no loop, and are left out. All zeros but a size of 1 is a scalar. */
typedef struct {
    weft_label_set labels, grouped, antisymmetric;
    double size;                        /* in stored elements */
    uint8_t leaders[WEFT_LABEL_VALUES]; /* of each grouped label, the lowest in its group */
} weft_einsum_operand;

extern const weft_einsum_operand weft_scalar_operand;

void weft_einsum_operand_init(weft_einsum_operand *operand, const weft_labelled_shape *labelled,
                              const int64_t *extents);

/* The product of x and y, summed over all labels that are not in `kept`. It keeps the simple groups that
 * survive, but no pair symmetry. */
void weft_einsum_operand_contract(weft_einsum_operand *product, const weft_einsum_operand *x,
                                  const weft_einsum_operand *y, weft_label_set kept, const int64_t *extents);

/* The same, but its size is the number of iterations over those labels. */
void weft_einsum_get_iteration_space(weft_einsum_operand *loops, const weft_einsum_operand *x,
                                     const weft_einsum_operand *y, weft_label_set kept, const int64_t *extents);

/* How many products of elements of x and y make up their product. */
double weft_einsum_count_products(const weft_einsum_operand *product, const weft_einsum_operand *x,
                                  const weft_einsum_operand *y, const int64_t *extents);

/* One for each product of elements, and one more if they are summed. */
double weft_einsum_count_flops(const weft_einsum_operand *product, const weft_einsum_operand *x,
                               const weft_einsum_operand *y, const int64_t *extents);

#endif

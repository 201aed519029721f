/* Counts the minimum flops and memory traffic of a case. */
#include "roofline.h"

#include <limits.h>
#include <math.h>
#include <string.h>

typedef struct {
    double extent;
    bool is_antisymmetric;
    int groups[MAX_OPERANDS]; /* counted from 1; 0 in an operand that lacks the label */
} label_use;

/* Whether an operand has pair symmetry, and each of its labels is paired alike in every operand that has it. */
static bool has_preserved_pair_symmetry(const case_operand *operands, int count)
{
    bool has_pair = false;
    for (const case_operand *operand = operands; operand < operands + count; operand++)
        for (int mode = 0; mode < operand->order; mode++)
            for (const case_operand *other = operands; operand->paired_labels[mode] && other < operands + count;
                 other++) {
                const char *match = strchr(other->labels, operand->labels[mode]);
                if (match && other->paired_labels[match - other->labels] != operand->paired_labels[mode])
                    return false;
                has_pair = true;
            }
    return has_pair;
}

static int count_operands(const label_use *use)
{
    int operand_count = 0;
    for (int o = 0; o < MAX_OPERANDS; o++)
        operand_count += use->groups[o] != 0;
    return operand_count;
}

/* Counts the index tuples of the operands' labels. Labels that share a group in every operand are one packed
 * index, and preserved pair symmetry halves the count. A label of only one operand is reduced before the
 * product or broadcast after it, and does not count. */
static double count_tuples(const case_operand *operands, int count)
{
    label_use uses[UCHAR_MAX + 1] = {0};
    for (int o = 0; o < count; o++)
        for (int mode = 0; mode < operands[o].order; mode++) {
            label_use *use = &uses[(unsigned char)operands[o].labels[mode]];
            use->extent = (double)operands[o].extents[mode];
            use->is_antisymmetric = operands[o].is_antisymmetric[mode];
            use->groups[o] = operands[o].groups[mode] + 1;
        }
    double tuples = 1;
    for (const label_use *use = uses; use <= &uses[UCHAR_MAX]; use++) {
        if (count_operands(use) < (count > 1 ? 2 : 1))
            continue;
        int preceding_count = 0;
        for (const label_use *earlier = uses; earlier < use; earlier++)
            preceding_count += memcmp(use->groups, earlier->groups, sizeof use->groups) == 0;
        tuples = tuples * fmax(0, use->extent + (use->is_antisymmetric ? -preceding_count : preceding_count)) /
                 (preceding_count + 1);
    }
    return has_preserved_pair_symmetry(operands, count) ? tuples / 2 : tuples;
}

static bool is_complex(const bench_case *c)
{
    return c->type == WEFT_C64 || c->type == WEFT_C128;
}

static bool is_single_precision(const bench_case *c)
{
    return c->type == WEFT_F32 || c->type == WEFT_C64;
}

double count_flops(const bench_case *c)
{
    if (c->operand_count < MAX_OPERANDS)
        return 0;
    return count_tuples(c->operands, c->operand_count) * (is_complex(c) ? 8 : 2);
}

double count_bytes(const bench_case *c)
{
    double elements = count_tuples(&c->operands[c->operand_count - 1], 1);
    for (int o = 0; o < c->operand_count; o++)
        elements += count_tuples(&c->operands[o], 1);
    return elements * (is_single_precision(c) ? 4 : 8) * (is_complex(c) ? 2 : 1);
}

double get_roofline_seconds(const bench_case *c, const machine_rates *rates)
{
    return fmax(count_flops(c) / (is_single_precision(c) ? rates->f32_flops : rates->f64_flops),
                count_bytes(c) / rates->bytes);
}

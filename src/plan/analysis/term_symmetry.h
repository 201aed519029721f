/* Finds a permutation of labels that maps the terms of an expression onto each other in pairs, so that only
 * one term of each pair needs to be computed. */
#ifndef WEFT_PLAN_ANALYSIS_TERM_SYMMETRY_H
#define WEFT_PLAN_ANALYSIS_TERM_SYMMETRY_H

#include "plan/analysis/signature.h"

typedef struct {
    int sign;                                /* of a term relative to its image, or 0 if no permutation was found */
    unsigned char first_label, second_label; /* two labels that it swaps, or zeros if no two can be packed */
} weft_term_symmetry;

/* A permutation derived from pair symmetries that is a symmetry of every operand. Both labels have is_unpacked set. */
weft_term_symmetry weft_find_pair_term_symmetry(const weft_signature *signature, const bool *is_unpacked);

/* A permutation that swaps identical inputs and is a symmetry of the output. Each of the two labels is in the
 * output and in one input. */
weft_term_symmetry weft_find_input_swap_symmetry(const weft_signature *signature);

#endif

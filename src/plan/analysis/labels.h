/* Converts an expression's labels to the indices of a problem. */
#ifndef WEFT_PLAN_ANALYSIS_LABELS_H
#define WEFT_PLAN_ANALYSIS_LABELS_H

#include "plan/analysis/signature.h"

typedef struct {
    weft_problem problem;
    char labels[WEFT_MAX_INDICES]; /* by label number */
    double factor;                 /* signs and orderings that all terms share; 0 if the product vanishes */
    bool covers_output;            /* each element that beta applies to corresponds to exactly one tuple of indices */
} weft_analysis;

/* The labels must have passed the check. */
void weft_labels_analyze(weft_analysis *analysis, const weft_signature *signature);

#endif

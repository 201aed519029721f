/* The variables that the manual's fragments use without declaring them. */
#ifndef WEFT_TEST_NAMES_H
#define WEFT_TEST_NAMES_H

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <weft.h>
#include <weft/coll.h>
#include <weft/io.h>
#include <weft/linalg.h>
#include <weft/planning.h>

extern weft_world *world;
extern weft_tensor *a, *b, *c, *f, *r, *t, *t1, *t2, *triples, *v, *w, *x;
extern weft_tensor *integrals, *left, *matrix, *out, *pair, *right;
extern weft_tensor *input, *local_input, *local_result, *total;
extern int i, ic, j, jc, k, color_count, local_color;
extern int desca[], descc[];

double compute_element(int64_t row, int64_t column);

#endif

/* A tensor as a full dense array of double complex, and the naive evaluation of expressions on such arrays.
 * It shares no index arithmetic with the library. */
#ifndef WEFT_TEST_REFERENCE_REFERENCE_TENSOR_H
#define WEFT_TEST_REFERENCE_REFERENCE_TENSOR_H

#include <complex.h>
#include <weft.h>

enum { LABEL_COUNT = 256, SPEC_SIZE = 3 * WEFT_MAX_ORDER + 1 };

typedef struct {
    int64_t by_label[LABEL_COUNT];
} label_extents;

/* As in EXTENTS(['i'] = 2, ['j' ... 'l'] = 3). */
#define EXTENTS(...) (&(const label_extents){{__VA_ARGS__}})

typedef struct {
    weft_type type;
    int order;
    bool has_groups;
    int64_t size, extents[WEFT_MAX_ORDER];
    char labels[WEFT_MAX_ORDER + 1], symmetry[SPEC_SIZE];
    char brackets[WEFT_MAX_ORDER];    /* '(' or '[' for a mode in a simple group */
    int group_starts[WEFT_MAX_ORDER]; /* the first mode of each mode's simple group */
    struct reference_pair_symmetry {
        char bracket; /* or 0 for a mode in none */
        int first, width;
    } pair_symmetries[WEFT_MAX_ORDER]; /* of each mode */
    double complex *values;
} reference_tensor;

/* A spec is labels with brackets, as in "[ab]ij" or "(ai|bj)". A shape has no values; a new tensor is zero. */
reference_tensor reference_create_shape(weft_type type, const char *spec, const label_extents *extents);
reference_tensor reference_create(weft_type type, const char *spec, const label_extents *extents);
reference_tensor reference_copy(const reference_tensor *original);
void reference_destroy(reference_tensor *tensor);

/* The first of the modes that a symmetry can permute with `mode`. */
int reference_get_leading_mode(const reference_tensor *tensor, int mode);

static inline bool reference_is_grouped(const reference_tensor *tensor, int mode)
{
    return tensor->brackets[mode] || tensor->pair_symmetries[mode].bracket;
}

/* Random values with the spec's symmetry, exact in the type. */
reference_tensor reference_create_random(weft_type type, const char *spec, const label_extents *extents, uint64_t seed);

/* The element of reference_create_random at `key`. `shape` needs no values. */
double complex reference_get_random_element(const reference_tensor *shape, uint64_t seed, int64_t key);

/* The key with each group's indices in ascending order. Returns the sign; 0 where antisymmetry forces zero. */
int reference_get_canonical_key(const reference_tensor *tensor, int64_t key, int64_t *canonical);

/* Replaces elements by their signed average over each group's permutations. Returns the largest orbit size. */
int64_t reference_project(reference_tensor *tensor);

void reference_conjugate(reference_tensor *tensor);
double reference_get_max_abs(const reference_tensor *tensor);

/* output = alpha (product of the inputs) + beta output, before any projection. Returns how many products are
 * added into one element. */
int64_t reference_accumulate(double complex alpha, const reference_tensor *inputs, int input_count, double complex beta,
                             reference_tensor *output);

#endif

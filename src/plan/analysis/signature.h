/* The signature of an expression: the key of its plan. */
#ifndef WEFT_PLAN_ANALYSIS_SIGNATURE_H
#define WEFT_PLAN_ANALYSIS_SIGNATURE_H

#include "kernel/problem.h"

enum { WEFT_LABEL_VALUES = 256 };

/* The preferred location of a call, from the location of its operands and the options. */
typedef enum { WEFT_PREFER_HOST, WEFT_NO_PREFERENCE, WEFT_PREFER_DEVICE } weft_device_preference;

/* All that a plan depends on, besides the machine. The layouts and boxes are not owned. Every mode has a label. */
typedef struct {
    weft_type type;
    int input_count;
    const weft_layout *layouts[WEFT_OPERANDS];
    const char *labels[WEFT_OPERANDS];
    bool conjugate[2];
    bool shared; /* all local arrays of all operands are in shared memory */
    const weft_index_set *boxes[WEFT_OPERANDS];
    int64_t workspace_limit; /* the target in bytes after an out-of-memory error, or else 0 */
    weft_device_preference device_preference;
    bool has_identical_inputs; /* the two inputs are one tensor, with one box and one conjugation */
} weft_signature;

static inline weft_bitset weft_signature_get_operands(const weft_signature *signature)
{
    return weft_bitset_first_n(signature->input_count) | weft_bitset_single(WEFT_OUTPUT);
}

static inline bool weft_signature_has_boxes(const weft_signature *signature)
{
    return signature->boxes[0] || signature->boxes[1] || signature->boxes[WEFT_OUTPUT];
}

/* The extent of a mode within the operand's box. */
static inline int64_t weft_signature_get_extent(const weft_signature *signature, int operand, int mode)
{
    return weft_box_get_extent(&signature->layouts[operand]->shape, signature->boxes[operand], mode);
}

/* Checks the number of an operand's labels. */
weft_status weft_labels_check_count(const char *labels, int order, const char *name);

/* Checks the counts and extents of the labels. `names` are those of the operands in messages. */
weft_status weft_labels_check(const weft_signature *signature, const char *const *names);

/* Whether the signatures are equal except for the offsets of their boxes. The labels of `other` may be unchecked. */
bool weft_signature_is_congruent(const weft_signature *signature, const weft_signature *other);

#endif

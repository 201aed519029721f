/* Checks and compares signatures. */
#include "plan/analysis/signature.h"

#include <inttypes.h>
#include <string.h>

weft_status weft_labels_check_count(const char *labels, int order, const char *name)
{
    if (!labels)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the labels of %s are NULL; order 0 has the labels \"\"", name);
    if (strlen(labels) != (size_t)order)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has order %d, but %zu labels: \"%.200s\"", name, order,
                         strlen(labels), labels);
    return WEFT_OK;
}

weft_status weft_labels_check(const weft_signature *signature, const char *const *names)
{
    struct {
        uint8_t is_seen, operand, mode;
    } first_use[WEFT_LABEL_VALUES] = {{0}};
    int loop_count = 0;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        const int order = signature->layouts[operand]->shape.order;
        WEFT_TRY(weft_labels_check_count(signature->labels[operand], order, names[operand]));
        for (int mode = 0; mode < order; mode++) {
            const int64_t mode_extent = weft_signature_get_extent(signature, operand, mode);
            const unsigned char label = (unsigned char)signature->labels[operand][mode];
            if (!first_use[label].is_seen) {
                first_use[label].is_seen = 1;
                first_use[label].operand = (uint8_t)operand;
                first_use[label].mode = (uint8_t)mode;
                loop_count += mode_extent > 1;
            }
            const int64_t extent =
                weft_signature_get_extent(signature, first_use[label].operand, first_use[label].mode);
            if (extent != mode_extent)
                return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                                 "label '%c' has extent %" PRId64 " in %s (\"%s\"), but %" PRId64 " in %s (\"%s\")",
                                 label, extent, names[first_use[label].operand],
                                 signature->labels[first_use[label].operand], mode_extent, names[operand],
                                 signature->labels[operand]);
        }
    }
    if (loop_count > WEFT_MAX_INDICES)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "%d distinct labels have extents above 1, expected at most %d: the iteration count overflows",
                         loop_count, WEFT_MAX_INDICES);
    return WEFT_OK;
}

bool weft_signature_is_congruent(const weft_signature *signature, const weft_signature *other)
{
    if (signature->type != other->type || signature->input_count != other->input_count ||
        signature->shared != other->shared || signature->workspace_limit != other->workspace_limit ||
        signature->device_preference != other->device_preference ||
        signature->has_identical_inputs != other->has_identical_inputs)
        return false;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        if (!other->labels[operand] || strcmp(signature->labels[operand], other->labels[operand]) != 0 ||
            !weft_layout_equal(signature->layouts[operand], other->layouts[operand]) ||
            !weft_box_is_congruent(&signature->layouts[operand]->shape, signature->boxes[operand],
                                   other->boxes[operand]) ||
            (operand != WEFT_OUTPUT && signature->conjugate[operand] != other->conjugate[operand]))
            return false;
    return true;
}

/* An analyzed expression without tensors, for testing the planner and the kernels. */
#include "unit/expression_fixture.h"

#include "mapping/default_layout.h"
#include "reference/problem.h"

#include <criterion/criterion.h>

void expression_fixture_init(expression_fixture *fixture, const char *expression, const label_extents *extents)
{
    static const char *const names[WEFT_OPERANDS] = {"A", "B", "C"};
    const problem parsed = parse_problem(expression, extents);
    fixture->signature = (weft_signature){.type = WEFT_F64, .input_count = parsed.input_count};
    WEFT_FOR_EACH (operand_index, weft_signature_get_operands(&fixture->signature)) {
        reference_tensor *reference = &fixture->shapes[operand_index];
        *reference = reference_create_shape(WEFT_F64, parsed.operands[weft_min(operand_index, parsed.input_count)].spec,
                                            extents);
        weft_shape shape;
        cr_assert_eq(weft_shape_init(&shape, reference->order, reference->extents, reference->symmetry), WEFT_OK, "%s",
                     expression);
        cr_assert(weft_layout_replicate(&fixture->layouts[operand_index], &shape, 1), "%s", expression);
        fixture->signature.layouts[operand_index] = &fixture->layouts[operand_index];
        fixture->signature.labels[operand_index] = reference->labels;
    }
    cr_assert_eq(weft_labels_check(&fixture->signature, names), WEFT_OK, "%s", weft_last_error());
    weft_labels_analyze(&fixture->analysis, &fixture->signature);
}

weft_machine create_single_rank_machine(void)
{
    enum { CACHE_SIZE = 512 << 10, WORKSPACE_LIMIT = 1 << 30 };
    return (weft_machine){.ranks = 1,
                          .threads = 1,
                          .processor = {.isa = WEFT_PORTABLE,
                                        .cache_size = CACHE_SIZE,
                                        .workspace_limit = WORKSPACE_LIMIT,
                                        .costs = &weft_default_costs},
                          .workspace_limit = WORKSPACE_LIMIT};
}

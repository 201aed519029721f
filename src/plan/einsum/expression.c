/* Reads an expression, and checks it against its operands. */
#include "plan/einsum/expression.h"

#include "base/expression_parser.h"
#include "base/memory.h"

#include <inttypes.h>
#include <string.h>
#include <weft/planning.h>

#define ARGUMENT_ERROR(...) WEFT_FAIL(WEFT_ERROR_ARGUMENT, __VA_ARGS__)

weft_status weft_einsum_init(weft_einsum_expression *expression, int input_count)
{
    expression->operands = NULL;
    if (input_count < 1 || input_count > WEFT_MAX_INPUTS)
        return ARGUMENT_ERROR("the count of inputs is %d, and not from 1 to %d", input_count, WEFT_MAX_INPUTS);
    expression->input_count = input_count;
    expression->operands = weft_allocate(input_count + 1, sizeof *expression->operands);
    return expression->operands ? WEFT_OK : WEFT_ERROR_MEMORY;
}

weft_operand_name weft_einsum_get_operand_name(const weft_einsum_expression *expression, int operand)
{
    weft_operand_name name = {"output"};
    if (operand < expression->input_count)
        snprintf(name.text, sizeof name.text, "inputs[%d]", operand);
    return name;
}

static weft_status parse_operands(weft_einsum_expression *expression, const char *text)
{
    weft_expression_parser parser = weft_make_expression_parser(text, " ");
    if (!parser.arrow)
        return ARGUMENT_ERROR("there is no \"->\"");
    if (parser.input_count != expression->input_count)
        return ARGUMENT_ERROR("there are labels for %" PRId64 " input%s, but count is %d", parser.input_count,
                              parser.input_count == 1 ? "" : "s", expression->input_count);
    for (int operand = 0; operand <= expression->input_count; operand++) {
        weft_subscripts subscripts;
        if (!weft_parse_subscripts(&parser, WEFT_MAX_ORDER, &subscripts))
            return ARGUMENT_ERROR("%s", parser.error_message);
        if (subscripts.ellipsis)
            return ARGUMENT_ERROR("there is an ellipsis at character %td; give each mode a label",
                                  subscripts.ellipsis - text + 1);
        memcpy(expression->operands[operand].labels, subscripts.text, (size_t)subscripts.length);
    }
    return WEFT_OK;
}

weft_status weft_einsum_parse(weft_einsum_expression *expression, const char *text)
{
    if (!text)
        return ARGUMENT_ERROR("expression is NULL");
    if (parse_operands(expression, text) != WEFT_OK)
        return ARGUMENT_ERROR("expression \"%.200s\": %s", text, weft_last_error());
    return WEFT_OK;
}

static weft_status report_extent_mismatch(const weft_einsum_expression *expression, int operand, int mode)
{
    const weft_labelled_shape *labelled = &expression->operands[operand];
    const unsigned char label = (unsigned char)labelled->labels[mode];
    int first = 0;
    while (!strchr(expression->operands[first].labels, label))
        first++;
    return ARGUMENT_ERROR("label '%c' has extent %" PRId64 " in %s (\"%s\"), but %" PRId64 " in %s (\"%s\")", label,
                          expression->extents[label], weft_einsum_get_operand_name(expression, first).text,
                          expression->operands[first].labels, labelled->shape->extents[mode],
                          weft_einsum_get_operand_name(expression, operand).text, labelled->labels);
}

weft_status weft_einsum_check(weft_einsum_expression *expression)
{
    bool seen[WEFT_LABEL_VALUES] = {false};
    for (int operand = 0; operand <= expression->input_count; operand++) {
        const char *labels = expression->operands[operand].labels;
        const weft_shape *shape = expression->operands[operand].shape;
        if (strlen(labels) != (size_t)shape->order)
            return weft_labels_check_count(labels, shape->order,
                                           weft_einsum_get_operand_name(expression, operand).text);
        for (int mode = 0; mode < shape->order; mode++) {
            const unsigned char label = (unsigned char)labels[mode];
            if (seen[label] && expression->extents[label] != shape->extents[mode])
                return report_extent_mismatch(expression, operand, mode);
            seen[label] = true;
            expression->extents[label] = shape->extents[mode];
        }
    }
    return WEFT_OK;
}

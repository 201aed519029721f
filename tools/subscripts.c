/* Modes under an ellipsis get reserved non-ASCII labels, right-aligned as in NumPy. */
#include "subscripts.h"

#include "base/expression_parser.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A broadcast mode of extent 1 gets this label, and is summed. */
enum { BROADCAST_LABEL = '_', LAST_ELLIPSIS_LABEL = UCHAR_MAX };

typedef struct {
    int ellipsis_order; /* the maximum number of modes under an ellipsis */
    struct {
        int use_count;
        int64_t extent;
        const array_shape *source;
    } labels[UCHAR_MAX + 1];
} label_usage;

static bool parse_operand(weft_expression_parser *parser, weft_subscripts *parsed)
{
    if (!weft_parse_subscripts(parser, WEFT_MAX_ORDER, parsed))
        return FAIL("%s", parser->error_message);
    for (const unsigned char *byte = (const unsigned char *)parsed->text; *byte; byte++)
        if (!isalnum(*byte))
            return FAIL("byte 0x%02x ('%c') is not a letter, a digit, or part of \"...\" or of the one \"->\"", *byte,
                        isprint(*byte) ? *byte : '?');
    return true;
}

/* The label of `mode`, where the ellipsis covers ellipsis_order modes. */
static unsigned char get_label(const weft_subscripts *parsed, int ellipsis_order, int mode)
{
    if (!parsed->ellipsis || mode < parsed->ellipsis_index)
        return (unsigned char)parsed->text[mode];
    const int ellipsis_end = parsed->ellipsis_index + ellipsis_order;
    return mode < ellipsis_end ? (unsigned char)(LAST_ELLIPSIS_LABEL - (ellipsis_end - 1 - mode))
                               : (unsigned char)parsed->text[mode - ellipsis_order];
}

/* Extents of 1 broadcast between inputs, but not along a diagonal. */
static bool count_label(label_usage *usage, unsigned char label, const array_shape *input, int64_t extent)
{
    const int64_t previous_extent = usage->labels[label].extent;
    const bool is_new = usage->labels[label].use_count++ == 0;
    if (!is_new && previous_extent != extent && previous_extent != 1 && extent != 1) {
        char name[16] = "the ellipsis";
        if (isalnum(label))
            snprintf(name, sizeof name, "label '%c'", label);
        return FAIL("%s has extent %" PRId64 " in %s, but %" PRId64 " in %s", name, previous_extent,
                    usage->labels[label].source->name, extent, input->name);
    }
    if (is_new || previous_extent == 1) {
        usage->labels[label].extent = extent;
        usage->labels[label].source = input;
    }
    return true;
}

/* Writes a label for each of the input's modes. */
static bool expand_input(label_usage *usage, const weft_subscripts *parsed, const array_shape *input, char *labels)
{
    const int ellipsis_order = input->order - parsed->length;
    if (ellipsis_order < 0 || (ellipsis_order > 0 && !parsed->ellipsis))
        return FAIL("%s has %d dimension%s, but %d label%s", input->name, input->order, input->order == 1 ? "" : "s",
                    parsed->length, parsed->length == 1 ? "" : "s");
    usage->ellipsis_order = ellipsis_order > usage->ellipsis_order ? ellipsis_order : usage->ellipsis_order;
    for (int mode = 0; mode < input->order; mode++) {
        const unsigned char label = get_label(parsed, ellipsis_order, mode);
        const char *duplicate = memchr(labels, label, (size_t)mode);
        if (duplicate && input->extents[duplicate - labels] != input->extents[mode])
            return FAIL("label '%c' has the extents %" PRId64 " and %" PRId64 " in %s", label,
                        input->extents[duplicate - labels], input->extents[mode], input->name);
        labels[mode] = (char)label;
        if (!count_label(usage, label, input, input->extents[mode]))
            return false;
    }
    return true;
}

/* The implicit output: the ellipsis, and then the labels that occur once, in ASCII order. */
static void infer_output(const label_usage *usage, weft_subscripts *parsed)
{
    *parsed = (weft_subscripts){.ellipsis = "..."};
    for (int label = 0; label <= UCHAR_MAX; label++)
        if (isalnum(label) && usage->labels[label].use_count == 1)
            parsed->text[parsed->length++] = (char)label;
}

static bool expand_output(const label_usage *usage, const weft_subscripts *parsed, char *labels, array_shape *output)
{
    if (usage->ellipsis_order > 0 && !parsed->ellipsis)
        return FAIL("an input has dimensions under an ellipsis, so the output needs one too");
    output->order = parsed->length + usage->ellipsis_order;
    if (output->order > WEFT_MAX_ORDER)
        return FAIL("the output has more than %d dimensions", WEFT_MAX_ORDER);
    for (int mode = 0; mode < output->order; mode++) {
        const unsigned char label = get_label(parsed, usage->ellipsis_order, mode);
        if (usage->labels[label].use_count == 0)
            return FAIL("label '%c' of the output is in no input, so its extent is unknown", label);
        labels[mode] = (char)label;
        output->extents[mode] = usage->labels[label].extent;
    }
    labels[output->order] = '\0';
    return true;
}

static void mark_broadcast_modes(const label_usage *usage, int count, const array_shape *inputs, char *labels)
{
    for (const array_shape *input = inputs; input < inputs + count; labels += input++->order + 1)
        for (int mode = 0; mode < input->order; mode++)
            if (input->extents[mode] != usage->labels[(unsigned char)labels[mode]].extent)
                labels[mode] = BROADCAST_LABEL;
}

bool translate_subscripts(const char *subscripts, int count, const array_shape *inputs,
                          char expression[EXPRESSION_SIZE], array_shape *output)
{
    weft_expression_parser parser = weft_make_expression_parser(subscripts, " \t\n\v\f\r");
    if (parser.input_count != count)
        return FAIL("there are labels for %" PRId64 " input%s, but %d file%s", parser.input_count,
                    parser.input_count == 1 ? "" : "s", count, count == 1 ? "" : "s");
    label_usage usage = {0};
    weft_subscripts parsed;
    char *cursor = expression;
    for (int input = 0; input < count; input++) {
        if (!parse_operand(&parser, &parsed) || !expand_input(&usage, &parsed, &inputs[input], cursor))
            return false;
        cursor = stpcpy(cursor + inputs[input].order, input + 1 < count ? "," : "->");
    }
    mark_broadcast_modes(&usage, count, inputs, expression);
    infer_output(&usage, &parsed);
    return (!parser.arrow || parse_operand(&parser, &parsed)) && expand_output(&usage, &parsed, cursor, output);
}

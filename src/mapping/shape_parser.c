/* Builds a shape from user arguments. A recursive descent parser reads the symmetry string. */
#include "mapping/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *symmetry, *next;
    weft_shape *shape;
    ptrdiff_t mode_count;               /* may exceed the order; further groups are then not stored */
    const char *starts[WEFT_MAX_ORDER]; /* of each group in the text */
} symmetry_parser;

static weft_status report_syntax_error(const symmetry_parser *parser, const char *position, const char *message)
{
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "symmetry \"%.200s\": '%c' at character %td %s", parser->symmetry, *position,
                     position - parser->symmetry + 1, message);
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool is_opening_bracket(char c)
{
    return c == '(' || c == '[';
}

static bool is_closing_bracket(char c)
{
    return c == ')' || c == ']';
}

static weft_status parse_closing_bracket(symmetry_parser *parser, const char *bracket)
{
    if (*parser->next == '\0')
        return report_syntax_error(parser, bracket, "is never closed");
    if (is_opening_bracket(*parser->next))
        return report_syntax_error(parser, parser->next, "opens a group inside another, which only a bundle may have");
    if (*parser->next == '|')
        return report_syntax_error(parser, bracket,
                                   "must be closed before the next '|', since only outer brackets hold bundles");
    if (*parser->next != (*bracket == '(' ? ')' : ']'))
        return report_syntax_error(parser, parser->next,
                                   *bracket == '(' ? "is not a letter or ')'" : "is not a letter or ']'");
    if (parser->next++ == bracket + 1)
        return report_syntax_error(parser, bracket, "opens an empty group");
    return WEFT_OK;
}

/* A letter, or letters in brackets. */
static weft_status parse_simple_group(symmetry_parser *parser)
{
    const char *start = parser->next++;
    if (is_opening_bracket(*start)) {
        while (is_letter(*parser->next))
            parser->next++;
        WEFT_TRY(parse_closing_bracket(parser, start));
    } else if (!is_letter(*start)) {
        return report_syntax_error(parser, start,
                                   is_closing_bracket(*start) ? "closes no group"
                                   : *start == '|'            ? "is outside brackets"
                                                              : "is not a letter");
    }
    const ptrdiff_t size = is_opening_bracket(*start) ? parser->next - start - 2 : 1;
    weft_shape *shape = parser->shape;
    if (parser->mode_count + size <= shape->order) {
        parser->starts[shape->group_count] = start;
        shape->groups[shape->group_count++] =
            weft_make_simple_group((int)parser->mode_count, (int)size, *start == '[' && size > 1);
    }
    parser->mode_count += size;
    return WEFT_OK;
}

/* Whether the bracket contains a '|', at any depth. */
static bool starts_pair_symmetry(const char *next)
{
    for (ptrdiff_t depth = is_opening_bracket(*next); depth > 0 && *++next;
         depth += is_opening_bracket(*next) - is_closing_bracket(*next))
        if (*next == '|')
            return true;
    return false;
}

/* Also consumes the bracket or '|' that starts it. */
static weft_status parse_bundle(symmetry_parser *parser, ptrdiff_t *width)
{
    const char *start = parser->next++;
    const ptrdiff_t first_mode = parser->mode_count;
    while (is_letter(*parser->next) || is_opening_bracket(*parser->next))
        WEFT_TRY(parse_simple_group(parser));
    *width = parser->mode_count - first_mode;
    if (*parser->next && *parser->next != '|' && !is_closing_bracket(*parser->next))
        return report_syntax_error(parser, parser->next, "is not a letter");
    return *width > 0 ? WEFT_OK : report_syntax_error(parser, start, "starts an empty bundle");
}

/* Replaces the groups from `first` on, of which the second bundle has those from `second` on. */
static weft_status merge_bundles(symmetry_parser *parser, int first, int second, bool antisymmetric)
{
    weft_group *groups = parser->shape->groups;
    const int start = groups[first].first_mode, width = groups[second].first_mode - start;
    weft_group pair = weft_make_simple_group(start, 2 * width, antisymmetric);
    pair.bundle_size = (uint8_t)(width > 1 ? width : 0);
    for (int g = first; g < second; g++) {
        const int other = g + second - first;
        if (groups[other].size != groups[g].size || groups[other].antisymmetric != groups[g].antisymmetric)
            return report_syntax_error(parser, parser->starts[other],
                                       "has another inner symmetry than the same position of the first bundle");
        const uint32_t positions = (uint32_t)(weft_group_get_modes(groups[g]) >> start);
        pair.continuation_mask |= positions & (positions - 1);
        pair.antisymmetric_mask |= groups[g].antisymmetric ? positions : 0;
    }
    groups[first] = pair;
    parser->shape->group_count = first + 1;
    return WEFT_OK;
}

static weft_status parse_pair_symmetry(symmetry_parser *parser)
{
    const char *bracket = parser->next;
    const int first = parser->shape->group_count;
    ptrdiff_t widths[2];
    WEFT_TRY(parse_bundle(parser, &widths[0]));
    const char *bar = parser->next;
    const int second = parser->shape->group_count;
    WEFT_TRY(parse_bundle(parser, &widths[1]));
    if (*parser->next == '|')
        return report_syntax_error(parser, parser->next, "starts a third bundle");
    WEFT_TRY(parse_closing_bracket(parser, bracket));
    if (widths[0] != widths[1]) {
        char message[WEFT_MESSAGE_SIZE / 4];
        snprintf(message, sizeof message, "separates bundles of different lengths, %td and %td", widths[0], widths[1]);
        return report_syntax_error(parser, bar, message);
    }
    return parser->mode_count <= parser->shape->order ? merge_bundles(parser, first, second, *bracket == '[') : WEFT_OK;
}

static weft_status check_extents(const weft_shape *shape, weft_group group, const char *symmetry)
{
    WEFT_FOR_EACH (mode, weft_group_get_modes(group)) {
        const int first_mode = weft_bitset_find_next(weft_group_get_orbit(group, mode), 0);
        if (shape->extents[mode] != shape->extents[first_mode])
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "symmetry \"%.200s\" %s mode %d, of extent %" PRId64 ", with mode %d, of extent %" PRId64,
                             symmetry,
                             weft_group_get_subgroup(group, mode).first_mode == first_mode ? "groups" : "pairs",
                             first_mode, shape->extents[first_mode], mode, shape->extents[mode]);
    }
    return WEFT_OK;
}

/* Only groups within bundles can make the text longer than two characters a mode. */
static weft_status check_length(const weft_shape *shape, const char *symmetry)
{
    char normal_form[WEFT_SYMMETRY_SIZE + 1];
    weft_string_buffer text = weft_string_init(normal_form, sizeof normal_form);
    if (strlen(symmetry) >= WEFT_SYMMETRY_SIZE)
        weft_shape_format_symmetry(shape, NULL, NULL, &text);
    if (text.length < WEFT_SYMMETRY_SIZE)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "symmetry \"%.200s\" needs more than %d characters", symmetry,
                     WEFT_SYMMETRY_SIZE - 1);
}

static weft_status parse_symmetry(weft_shape *shape, const char *symmetry)
{
    symmetry_parser parser = {symmetry, symmetry, .shape = shape};
    while (*parser.next)
        WEFT_TRY(starts_pair_symmetry(parser.next) ? parse_pair_symmetry(&parser) : parse_simple_group(&parser));
    if (parser.mode_count != shape->order)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "symmetry \"%.200s\" has %td letters, but the order is %d", symmetry,
                         parser.mode_count, shape->order);
    for (int g = 0; g < shape->group_count; g++)
        WEFT_TRY(check_extents(shape, shape->groups[g], symmetry));
    return check_length(shape, symmetry);
}

weft_status weft_shape_init(weft_shape *shape, int order, const int64_t *extents, const char *symmetry)
{
    if (order < 0 || order > WEFT_MAX_ORDER)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "order %d is not between 0 and %d", order, WEFT_MAX_ORDER);
    if (order > 0 && !extents)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "extents is NULL, but the order is %d", order);
    *shape = (weft_shape){.order = order};
    for (int mode = 0; mode < order; mode++) {
        if (extents[mode] < 0)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "extents[%d] is negative: %" PRId64, mode, extents[mode]);
        shape->extents[mode] = extents[mode];
        if (!symmetry)
            shape->groups[shape->group_count++] = weft_make_simple_group(mode, 1, false);
    }
    if (symmetry)
        WEFT_TRY(parse_symmetry(shape, symmetry));
    if (weft_shape_get_full_size(shape) < WEFT_SATURATED_SIZE)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the size of a tensor of extents %.511s overflows 63 bits",
                     weft_format_shape(shape).text);
}

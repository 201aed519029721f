/* Prints and parses mappings. */
#include "mapping/notation.h"

#include <inttypes.h>
#include <string.h>

void weft_chain_print(const weft_chain *chain, weft_string_buffer *text)
{
    if (chain->axis_count == 0 && chain->virtual_size == 1)
        weft_string_append(text, "-");
    for (int link = 0; link < chain->axis_count; link++)
        weft_string_append(text, "%sp%d", link > 0 ? "*" : "", chain->axes[link]);
    if (chain->virtual_size > 1)
        weft_string_append(text, "%sv%" PRId64, chain->axis_count > 0 ? "*" : "", chain->virtual_size);
    if (chain->block_length > 1)
        weft_string_append(text, "/%" PRId64, chain->block_length);
}

void weft_grid_print(const weft_grid *grid, weft_string_buffer *text)
{
    weft_string_append(text, "%d", grid->axis_count > 0 ? grid->sizes[0] : 1);
    for (int axis = 1; axis < grid->axis_count; axis++)
        weft_string_append(text, "x%d", grid->sizes[axis]);
}

void weft_layout_print(const weft_layout *layout, weft_string_buffer *text)
{
    weft_grid_print(&layout->grid, text);
    weft_string_append(text, ":");
    for (int mode = 0; mode < layout->shape.order; mode++) {
        weft_string_append(text, mode > 0 ? ", " : " ");
        weft_chain_print(&layout->chains[mode], text);
    }
}

typedef struct {
    const char *next;
    const char *token; /* the start of the last token, for error messages */
    weft_layout *layout;
    weft_bitset axes_used;
} mapping_parser;

#define SYNTAX_ERROR(...) WEFT_FAIL(WEFT_ERROR_ARGUMENT, __VA_ARGS__)

static char peek_symbol(mapping_parser *parser)
{
    parser->next += strspn(parser->next, " \t\r\n");
    parser->token = parser->next;
    return *parser->next;
}

static bool accept_symbol(mapping_parser *parser, char symbol)
{
    const bool is_match = peek_symbol(parser) == symbol;
    parser->next += is_match;
    return is_match;
}

static weft_status parse_number(mapping_parser *parser, const char *description, int minimum, int64_t *number)
{
    peek_symbol(parser);
    for (*number = 0; *parser->next >= '0' && *parser->next <= '9'; parser->next++)
        *number = weft_saturating_add(weft_saturating_multiply(*number, 10), *parser->next - '0');
    if (parser->next == parser->token || *number < minimum)
        return SYNTAX_ERROR("expected %s, from %d up", description, minimum);
    return *number < WEFT_SATURATED_SIZE ? WEFT_OK : SYNTAX_ERROR("the number overflows");
}

static weft_status parse_grid(mapping_parser *parser, int ranks)
{
    weft_grid *grid = &parser->layout->grid;
    do {
        int64_t size;
        WEFT_TRY(parse_number(parser, "the size of a grid axis", 1, &size));
        const int64_t grid_size = weft_saturating_multiply(weft_grid_get_size(grid), size);
        if (grid_size > ranks)
            return SYNTAX_ERROR("the grid needs at least %" PRId64 " ranks, but the world has %d", grid_size, ranks);
        if (grid->axis_count == WEFT_MAX_AXES)
            return SYNTAX_ERROR("a grid has at most %d axes", WEFT_MAX_AXES);
        grid->sizes[grid->axis_count++] = (int)size;
    } while (accept_symbol(parser, 'x'));
    return WEFT_OK;
}

static weft_status parse_axis(mapping_parser *parser, weft_chain *chain)
{
    const int axis_count = parser->layout->grid.axis_count;
    int64_t axis;
    WEFT_TRY(parse_number(parser, "the number of a grid axis", 0, &axis));
    if (axis >= axis_count)
        return SYNTAX_ERROR("there is no axis p%" PRId64 ": the grid's last is p%d", axis, axis_count - 1);
    if (weft_bitset_test(parser->axes_used, (int)axis))
        return SYNTAX_ERROR("axis p%" PRId64 " is used twice", axis);
    parser->axes_used |= weft_bitset_single((int)axis);
    chain->axes[chain->axis_count++] = (uint8_t)axis;
    return WEFT_OK;
}

static weft_status parse_links(mapping_parser *parser, weft_chain *chain)
{
    do {
        if (accept_symbol(parser, 'v')) {
            WEFT_TRY(parse_number(parser, "a number of virtual blocks", 1, &chain->virtual_size));
            return peek_symbol(parser) == '*' ? SYNTAX_ERROR("a virtual link must be the last of its chain") : WEFT_OK;
        }
        if (!accept_symbol(parser, 'p'))
            return SYNTAX_ERROR("expected %sa link such as p0 or v2", chain->axis_count == 0 ? "'-' or " : "");
        WEFT_TRY(parse_axis(parser, chain));
    } while (accept_symbol(parser, '*'));
    return WEFT_OK;
}

static bool is_symmetric_mode(const weft_shape *shape, int mode)
{
    for (int g = 0; g < shape->group_count; g++)
        if (mode < shape->groups[g].first_mode + shape->groups[g].size)
            return shape->groups[g].size > 1;
    return false;
}

static weft_status parse_chain(mapping_parser *parser, int mode, weft_chain *chain)
{
    if (accept_symbol(parser, '-'))
        return WEFT_OK;
    WEFT_TRY(parse_links(parser, chain));
    if (accept_symbol(parser, '/'))
        WEFT_TRY(parse_number(parser, "a block size", 1, &chain->block_length));
    if (chain->block_length > 1 && is_symmetric_mode(&parser->layout->shape, mode))
        return SYNTAX_ERROR("mode %d is in a symmetric group, whose block size must be 1", mode);
    return WEFT_OK;
}

static weft_status parse_chains(mapping_parser *parser)
{
    const int order = parser->layout->shape.order;
    if (!accept_symbol(parser, ':'))
        return SYNTAX_ERROR("expected 'x' or ':'");
    int64_t count = 0;
    for (; peek_symbol(parser) != '\0'; count++) {
        if (count > 0 && !accept_symbol(parser, ','))
            return SYNTAX_ERROR("expected ',' or the end");
        weft_chain chain = WEFT_UNMAPPED;
        WEFT_TRY(parse_chain(parser, (int)weft_min(count, order), &chain));
        if (count < order)
            parser->layout->chains[count] = chain;
    }
    return count == order ? WEFT_OK
                          : SYNTAX_ERROR("found %" PRId64 " chains, but the tensor's order is %d", count, order);
}

/* A tensor with no elements has no address to overflow, but its phases still can. */
static bool has_valid_phases(const weft_layout *layout)
{
    for (int mode = 0; mode < layout->shape.order; mode++)
        if (weft_chain_get_phase(&layout->chains[mode], &layout->grid) > WEFT_SATURATED_SIZE / 2)
            return false;
    return true;
}

weft_status weft_layout_parse(weft_layout *layout, const weft_shape *shape, int ranks, const char *mapping)
{
    if (!mapping)
        return SYNTAX_ERROR("mapping is NULL");
    weft_layout_init(layout, shape);
    mapping_parser parser = {.next = mapping, .layout = layout};
    if (parse_grid(&parser, ranks) != WEFT_OK || parse_chains(&parser) != WEFT_OK)
        return SYNTAX_ERROR("mapping \"%.200s\", at character %td: %s", mapping, parser.token - mapping + 1,
                            weft_last_error());
    if (!weft_layout_normalize(layout) || !has_valid_phases(layout))
        return SYNTAX_ERROR("mapping \"%.200s\" overflows 63-bit addresses", mapping);
    return WEFT_OK;
}

weft_status weft_grid_parse(weft_grid *grid, int ranks, const char *text)
{
    weft_layout layout = {0};
    mapping_parser parser = {.next = text, .layout = &layout};
    WEFT_TRY(parse_grid(&parser, ranks));
    *grid = layout.grid;
    return peek_symbol(&parser) == '\0' ? WEFT_OK : SYNTAX_ERROR("expected 'x' or the end of the grid");
}

weft_status weft_chain_parse(weft_chain *chain, const weft_grid *grid, weft_bitset *axes_used, const char *text)
{
    weft_layout layout = {.grid = *grid};
    mapping_parser parser = {.next = text, .layout = &layout, .axes_used = *axes_used};
    *chain = WEFT_UNMAPPED;
    WEFT_TRY(parse_chain(&parser, 0, chain));
    *axes_used = parser.axes_used;
    return peek_symbol(&parser) == '\0' ? WEFT_OK : SYNTAX_ERROR("expected the end of the chain");
}

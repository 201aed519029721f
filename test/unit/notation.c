/* Mappings as text. */
#include "mapping/notation.h"

#include <criterion/criterion.h>
#include <string.h>

enum { RANK_COUNT = 24 };

static weft_status parse_mapping(weft_layout *layout, int order, const char *symmetry, const char *mapping)
{
    weft_shape shape;
    cr_assert_eq(weft_shape_init(&shape, order, (int64_t[]){40, 40, 40}, symmetry), WEFT_OK);
    return weft_layout_parse(layout, &shape, RANK_COUNT, mapping);
}

Test(notation, printed_normal_form_round_trips)
{
    static const struct {
        int order;
        const char *symmetry, *input, *normal_form;
    } cases[] = {
        {3, NULL, "2x3: -, p0*v2, p1/16", "2x3: -, p0*v2, p1/16"},
        {0, NULL, " 6 : ", "6:"},
        {2, NULL, "1:p0,v1", "1: -, -"},
        {1, NULL, "2x3x4: p0*p1", "6x4: p0"},
        {1, NULL, "2x3x4: p2 * p0 * v5 / 2", "2x3x4: p2*p0*v5/2"},
        {2, NULL, "2x1x3: p2/99, v4/7", "2x3: p1/40, v4"},
        {3, "[abc]", "2x3: p0, p1/1, -", "2x3: p0*v3, p1*v2, v6"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        weft_layout layout, reparsed;
        cr_assert_eq(parse_mapping(&layout, cases[i].order, cases[i].symmetry, cases[i].input), WEFT_OK, "%s",
                     weft_last_error());
        char printed[WEFT_MAPPING_SIZE];
        weft_string_buffer text = weft_string_init(printed, sizeof printed);
        weft_layout_print(&layout, &text);
        cr_expect_str_eq(printed, cases[i].normal_form);
        cr_assert_eq(parse_mapping(&reparsed, cases[i].order, cases[i].symmetry, printed), WEFT_OK);
        cr_expect(weft_layout_equal(&layout, &reparsed), "%s", printed);
    }
}

Test(notation, errors_report_the_character_position)
{
    static const char *const cases[][2] = {
        {NULL, "mapping is NULL"},
        {"", "character 1: expected the size of a grid axis"},
        {"2x0: -, -, -", "character 3: expected the size of a grid axis, from 1 up"},
        {"5x5: -, -, -", "character 3: the grid needs at least 25 ranks, but the world has 24"},
        {"2 -, -, -", "character 3: expected 'x' or ':'"},
        {"2: p0, -, p0", "character 12: axis p0 is used twice"},
        {"2: p1, -, -", "character 5: there is no axis p1"},
        {"2: -, -", "found 2 chains, but the tensor's order is 3"},
        {"2: -, -, -, p0/2", "found 4 chains"},
        {"2: -, -, -,", "character 12: expected '-' or a link"},
        {"2: -, - -", "character 9: expected ',' or the end"},
        {"2: v2*p0, -, -", "character 6: a virtual link must be the last"},
        {"2: p0*, -, -", "character 7: expected a link"},
        {"2: p0/0, -, -", "character 7: expected a block size"},
        {"2: -, p0/4, -", "character 10: mode 1 is in a symmetric group"},
        {"2: v99999999999999999999, -, -", "character 5: the number overflows"},
        {"2: -, v4000000000, v4000000001", "overflows 63-bit addresses"},
        {"1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1: -, -, -", "at most 31 axes"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        weft_layout layout;
        cr_expect_eq(parse_mapping(&layout, 3, "a(bc)", cases[i][0]), WEFT_ERROR_ARGUMENT, "%s", cases[i][1]);
        cr_expect(strstr(weft_last_error(), cases[i][1]), "%s", weft_last_error());
    }
}

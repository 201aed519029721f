/* Label analysis: fused indices, signs, multiplicities and vanishing terms. */
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>

static const weft_analysis *analyze_expression(const char *expression)
{
    static expression_fixture fixture;
    expression_fixture_init(&fixture, expression,
                            EXTENTS(['a' ... 'f'] = 10, ['i' ... 'k'] = 4, ['p' ... 'r'] = 2, ['u'] = 1));
    return &fixture.analysis;
}

Test(labels, preserved_groups_iterate_over_ascending_tuples_only)
{
    static const struct {
        const char *expression;
        int index_count, product_count;
    } cases[] = {{"ai,ib->ab", 3, 10 * 4 * 10},
                 {"aui,iu->au", 2, 10 * 4},
                 {"[ab][ef],[ef][ij]->[ab][ij]", 3, 45 * 45 * 6},
                 {"(ab)(ef),(fe)(ij)->(ab)(ij)", 3, 55 * 55 * 10},
                 {"[abc]i,[bc]j->aij", 4, 10 * 45 * 4 * 4},
                 {"(ab),c->(abc)", 2, 55 * 10},
                 {"[ab],[ab]->(ab)", 1, 45},
                 {"[abcd],[ac][bd]->", 2, 45 * 45},
                 {"(ae|bf),(ei|fj)->(ai|bj)", 5, 10 * 10 * 55 * 4 * 4},
                 {"((ea)|(bf)),(ei|fj)->(ai|bj)", 5, 10 * 10 * 55 * 4 * 4},
                 {"(ai|bj),[ab]->[ij]", 3, 10 * 10 * 10},
                 {"(ae|bf),eifj->(ai|bj)", 6, 100 * 100 * 4 * 4},
                 {"([ab]|[cd]),[cd]i->[ab]i", 3, 45 * 45 * 4},
                 {"(ab),ab->", 2, 10 * 10},
                 {"(ab)->ab", 2, 10 * 10},
                 {"(aab)->b", 2, 10 * 10}};
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        const weft_problem *problem = &analyze_expression(cases[c].expression)->problem;
        int64_t product_count = 1;
        for (int i = 0; i < problem->index_count; i++)
            product_count *= weft_index_get_length(&problem->indices[i]);
        cr_expect_eq(problem->index_count, cases[c].index_count, "%s", cases[c].expression);
        cr_expect_eq(product_count, cases[c].product_count, "%s", cases[c].expression);
    }
}

Test(labels, the_factor_has_the_signs_of_reordering_and_the_orderings_of_strict_sums)
{
    static const struct {
        const char *expression;
        double factor;
    } cases[] = {{"[ab]->[ab]", 1},       {"[ab]->[ba]", -1},      {"(ab)->(ba)", 1},     {"[abc]->[bca]", 1},
                 {"[ab],[ab]->", 2},      {"[ab],[ba]->", -2},     {"[abc],[cba]->", -6}, {"[abc],[bc]->a", 2},
                 {"[bac],[bc]->a", -2},   {"[ab],(ab)->[ba]", -1}, {"(ab),(ab)->", 1},    {"[ai|bj]->[bj|ai]", -1},
                 {"[ai|bj],(ai|bj)->", 0}};
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++)
        cr_expect_eq(analyze_expression(cases[c].expression)->factor, cases[c].factor, "%s", cases[c].expression);
}

Test(labels, term_vanishes_if_a_symmetry_negates_it_or_an_operand_is_empty)
{
    static const char *const expressions[] = {"(ab),[ab]->", "[ab],[ab]->[ab]", "[ab]->",   "(ab)->[ab]", "[aa]->a",
                                              "a->[aa]",     "[abc],(bc)->a",   "i->[ab]i", "[pqr]->pqr", "iz,zj->ij"};
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++)
        cr_expect_eq(analyze_expression(expressions[e])->factor, 0, "%s", expressions[e]);
}

Test(labels, multiplicities_apply_to_the_smaller_input)
{
    const weft_view *views = analyze_expression("(ab)c,(ab)i->ci")->problem.views;
    cr_assert(views[0].multiplicity_indices == 0 && views[1].multiplicity_indices == weft_bitset_single(0));
    views = analyze_expression("(ab)i,(ab)c->ci")->problem.views;
    cr_assert(views[0].multiplicity_indices == weft_bitset_single(0) && views[1].multiplicity_indices == 0);
    views = analyze_expression("[ab]i,[ab]c->ci")->problem.views;
    cr_assert(views[0].multiplicity_indices == 0 && views[1].multiplicity_indices == 0);
}

Test(labels, only_the_split_groups_of_an_output_are_projected)
{
    static const struct {
        const char *expression;
        weft_bitset projected;
        bool covers_output;
    } cases[] = {{"[ab][ij]->[ab][ij]", 0, true},
                 {"[ab]ij->[ab][ij]", 2, false},
                 {"ai,bj->[ab][ij]", 3, false},
                 {"(ab),c->(abc)", 1, false},
                 {"[ab],[ab]->(ab)", 0, false},
                 {"a->(aa)", 1, false},
                 {"a->aa", 0, true}};
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        const weft_analysis *analysis = analyze_expression(cases[c].expression);
        cr_expect_eq(analysis->problem.views[WEFT_OUTPUT].projected_groups, cases[c].projected, "%s",
                     cases[c].expression);
        cr_expect_eq(analysis->covers_output, cases[c].covers_output, "%s", cases[c].expression);
    }
}

/* Labels with the same symmetry group and index set in every operand that has them form one packed index. So
 * do two labels of a pair symmetry of the entire expression. */
#include "plan/analysis/labels.h"

#include "base/element.h"
#include "plan/analysis/term_symmetry.h"

enum { ABSENT = -1, REPEATED = -2 };

typedef struct {
    char label;
    int64_t extent;
    int groups[WEFT_OPERANDS]; /* the first mode of the simple group that it is in, or ABSENT or REPEATED */
    int index, number;
    const weft_index_set *index_sets[WEFT_OPERANDS]; /* of its modes, where there is a box */
} label_use;

typedef struct {
    const weft_signature *signature;
    int count;
    label_use uses[WEFT_MAX_INDICES];
    weft_term_symmetry term_symmetry;
    label_use *use_by_label[WEFT_LABEL_VALUES]; /* NULL for labels of extent 1, which need no loop */
} label_table;

static label_use *get_label_use(const label_table *table, int operand, int mode)
{
    return table->use_by_label[(unsigned char)table->signature->labels[operand][mode]];
}

static void record_label_uses(label_table *table, int operand)
{
    const weft_layout *layout = table->signature->layouts[operand];
    for (int mode = 0; mode < layout->shape.order; mode++) {
        label_use **use = &table->use_by_label[(unsigned char)table->signature->labels[operand][mode]];
        const int64_t extent = weft_signature_get_extent(table->signature, operand, mode);
        if (extent == 1)
            continue;
        if (!*use) {
            *use = &table->uses[table->count++];
            **use = (label_use){
                table->signature->labels[operand][mode], extent, {ABSENT, ABSENT, ABSENT}, .index = WEFT_NO_INDEX};
        }
        if (table->signature->boxes[operand])
            (*use)->index_sets[operand] = &table->signature->boxes[operand][mode];
        (*use)->groups[operand] = (*use)->groups[operand] == ABSENT
                                      ? weft_group_get_subgroup(weft_layout_get_group(layout, mode), mode).first_mode
                                      : REPEATED;
    }
}

static bool can_pack_together(const label_use *a, const label_use *b)
{
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (a->groups[operand] != b->groups[operand] || a->groups[operand] == REPEATED ||
            (a->index_sets[operand] && !weft_index_set_equal(a->index_sets[operand], b->index_sets[operand])))
            return false;
    return true;
}

static int count_antisymmetric_operands(const label_table *table, const label_use *use)
{
    int count = 0;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        const int mode = use->groups[operand];
        count +=
            mode >= 0 && weft_group_get_subgroup(weft_layout_get_group(table->signature->layouts[operand], mode), mode)
                             .antisymmetric;
    }
    return count;
}

static bool is_unpacked_label(const label_table *table, const label_use *use)
{
    for (const label_use *other = table->uses; other < table->uses + table->count; other++)
        if (can_pack_together(use, other) != (other == use))
            return false;
    return true;
}

static void find_pair_symmetry(weft_analysis *analysis, label_table *table)
{
    bool is_unpacked[WEFT_LABEL_VALUES] = {false};
    for (const label_use *use = table->uses; use < table->uses + table->count; use++)
        is_unpacked[(unsigned char)use->label] = is_unpacked_label(table, use);
    table->term_symmetry = weft_find_pair_term_symmetry(table->signature, is_unpacked);
    if (table->term_symmetry.sign < 0)
        analysis->factor = 0;
}

static bool is_swapped_label(const label_table *table, const label_use *use)
{
    return use == table->use_by_label[table->term_symmetry.first_label] ||
           use == table->use_by_label[table->term_symmetry.second_label];
}

static void build_indices(weft_analysis *analysis, label_table *table)
{
    weft_problem *problem = &analysis->problem;
    label_use *end = table->uses + table->count;
    int label_count = 0;
    for (label_use *first = table->uses; first < end; first++) {
        if (first->index != WEFT_NO_INDEX)
            continue;
        weft_index index = {.first_label = label_count, .range = {0, 1, first->extent}};
        for (label_use *use = first; use < end; use++)
            if (use == first || can_pack_together(first, use) ||
                (is_swapped_label(table, first) && is_swapped_label(table, use))) {
                use->index = problem->index_count;
                analysis->labels[label_count] = use->label;
                use->number = label_count++;
                index.size++;
            }
        const int antisymmetric_count =
            index.size > 1 && !is_swapped_label(table, first) ? count_antisymmetric_operands(table, first) : 0;
        index.strict = antisymmetric_count > 0;
        if (antisymmetric_count % 2 != 0) /* swapping two labels negates a term that must be invariant */
            analysis->factor = 0;
        problem->indices[problem->index_count++] = index;
    }
}

/* Sorts a group's labels, so that a packed index traverses it in storage order. Only modes with equal index
 * sets can swap labels. */
static void assign_group_labels(weft_analysis *analysis, const label_table *table, int operand, int g)
{
    weft_view *view = &analysis->problem.views[operand];
    const weft_group group = view->layout->shape.groups[g];
    int64_t keys[WEFT_MAX_ORDER];
    WEFT_FOR_EACH (mode, weft_group_get_modes(group)) {
        const label_use *use = get_label_use(table, operand, mode);
        keys[mode] = use ? use->number * WEFT_MAX_INDICES + use->index : WEFT_NO_INDEX;
        view->indices |= use ? weft_bitset_single(use->index) : 0;
    }
    if (weft_box_preserves_group(view->box, group))
        analysis->factor *= weft_group_sort(group, keys);
    else
        view->nonuniform_groups |= weft_bitset_single(g);
    WEFT_FOR_EACH (mode, weft_group_get_modes(group)) {
        view->index_of[mode] = (int8_t)(keys[mode] % WEFT_MAX_INDICES);
        view->label_of[mode] = (int8_t)(keys[mode] / WEFT_MAX_INDICES);
    }
}

/* A group whose indices are all fixed contributes one sign to all terms, and in the output divides them by
 * its number of orderings. */
static void apply_fixed_group_factor(weft_analysis *analysis, int operand, int g)
{
    const weft_view *view = &analysis->problem.views[operand];
    int64_t indices[WEFT_MAX_ORDER];
    analysis->factor *= weft_view_get_fixed_tuple(view, g, indices);
    if (operand == WEFT_OUTPUT)
        analysis->factor /= weft_group_count_orderings(view->layout->shape.groups[g], indices);
}

static void build_view(weft_analysis *analysis, const label_table *table, int operand)
{
    weft_view *view = &analysis->problem.views[operand];
    view->layout = table->signature->layouts[operand];
    view->box = table->signature->boxes[operand];
    view->conjugate =
        operand != WEFT_OUTPUT && table->signature->conjugate[operand] && weft_type_is_complex(analysis->problem.type);
    for (int g = 0; g < view->layout->shape.group_count; g++) {
        assign_group_labels(analysis, table, operand, g);
        if (weft_view_get_group_indices(view, g) == 0)
            apply_fixed_group_factor(analysis, operand, g);
    }
}

/* A summed tuple counts once for each of its orderings, which number size! for a strict tuple. */
static void apply_sum_multiplicities(weft_analysis *analysis)
{
    weft_problem *problem = &analysis->problem;
    weft_view *views = problem->views;
    WEFT_FOR_EACH (i, weft_problem_get_summed(problem)) {
        const weft_index *index = &problem->indices[i];
        for (int position = 2; index->strict && position <= index->size; position++)
            analysis->factor *= position;
        if (index->size == 1 || index->strict)
            continue;
        const bool uses_second_input =
            weft_bitset_test(views[1].indices, i) &&
            (!weft_bitset_test(views[0].indices, i) ||
             weft_shape_get_unique_size(&views[1].layout->shape) < weft_shape_get_unique_size(&views[0].layout->shape));
        views[uses_second_input].multiplicity_indices |= weft_bitset_single(i);
    }
}

static void project_output(weft_analysis *analysis)
{
    weft_view *view = &analysis->problem.views[WEFT_OUTPUT];
    const weft_shape *shape = &view->layout->shape;
    analysis->covers_output = true;
    for (int g = 0; g < shape->group_count; g++) {
        const weft_bitset indices = weft_view_get_group_indices(view, g);
        analysis->covers_output &= !weft_bitset_test(view->nonuniform_groups, g);
        if (shape->groups[g].size == 1 || indices == 0)
            continue;
        const weft_index *first = &analysis->problem.indices[weft_bitset_find_next(indices, 0)];
        const bool spans_group = first->size == shape->groups[g].size;
        analysis->covers_output &= spans_group && first->strict == shape->groups[g].antisymmetric;
        if (!spans_group) {
            view->projected_groups |= weft_bitset_single(g);
            view->multiplicity_indices |= indices;
        }
    }
}

static void find_triangular_indices(weft_analysis *analysis, const label_table *table)
{
    if (!table->signature->has_identical_inputs || table->term_symmetry.first_label)
        return;
    const weft_term_symmetry symmetry = weft_find_input_swap_symmetry(table->signature);
    if (!symmetry.first_label)
        return;
    analysis->problem.triangular_indices = weft_bitset_single(table->use_by_label[symmetry.first_label]->index) |
                                           weft_bitset_single(table->use_by_label[symmetry.second_label]->index);
    analysis->factor *= 2;
}

static bool is_empty(const weft_signature *signature, int operand)
{
    for (int mode = 0; mode < signature->layouts[operand]->shape.order; mode++)
        if (weft_signature_get_extent(signature, operand, mode) == 0)
            return true;
    return signature->layouts[operand]->local_size == 0;
}

void weft_labels_analyze(weft_analysis *analysis, const weft_signature *signature)
{
    *analysis = (weft_analysis){.problem = {.type = signature->type, .input_count = signature->input_count}};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        if (is_empty(signature, operand))
            return;
    analysis->factor = 1;
    label_table table = {.signature = signature};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        record_label_uses(&table, operand);
    find_pair_symmetry(analysis, &table);
    build_indices(analysis, &table);
    find_triangular_indices(analysis, &table);
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        build_view(analysis, &table, operand);
    apply_sum_multiplicities(analysis);
    project_output(analysis);
    /* A box can be too short for a strict tuple where its tensor is not. */
    for (int i = 0; i < analysis->problem.index_count; i++)
        if (weft_index_get_length(&analysis->problem.indices[i]) == 0)
            analysis->factor = 0;
    analysis->problem.term_count = 1;
    WEFT_FOR_EACH (i, weft_problem_get_summed(&analysis->problem))
        analysis->problem.term_count *= (double)weft_index_get_length(&analysis->problem.indices[i]);
}

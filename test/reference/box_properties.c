/* Slices, expressions on boxes, and gets and puts. */
#include "base/element.h"
#include "harness/check.h"
#include "reference/generate.h"
#include "reference/properties.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ELEMENTS = 12000 };

/* A box, with the explicit list of its indices in each mode. */
typedef struct {
    weft_selection selections[WEFT_MAX_ORDER];
    int64_t counts[WEFT_MAX_ORDER], *indices[WEFT_MAX_ORDER];
    int64_t size;
} expanded_box;

static void finalize_box(expanded_box *box)
{
    for (int mode = 0; mode < WEFT_MAX_ORDER; mode++)
        free(box->indices[mode]);
}

static int64_t get_key(const reference_tensor *parent, const expanded_box *box, int64_t index)
{
    int64_t key = 0, stride = 1;
    for (int mode = 0; mode < parent->order && box->counts[mode] > 0;
         index /= box->counts[mode], stride *= parent->extents[mode++])
        key += box->indices[mode][index % box->counts[mode]] * stride;
    return key;
}

enum { FIXED = -1 };
typedef enum { NO_LISTS, DISTINCT_LISTS, ANY_LISTS } index_list_policy;

static void generate_index_list(rng_state *rng, int count, int extent, index_list_policy list_policy, int64_t *indices)
{
    int *permutation = checked_calloc(extent, sizeof *permutation);
    for (int index = 0; index < extent; index++)
        permutation[index] = index;
    random_shuffle(rng, permutation, extent);
    for (int k = 0; k < count; k++)
        indices[k] = permutation[list_policy == ANY_LISTS ? random_int(rng, 0, extent - 1) : k];
    free(permutation);
}

/* `shape_rng` selects the kind and the step, and `offset_rng` the position. */
static weft_selection generate_selection(rng_state *shape_rng, rng_state *offset_rng, int requested, int extent,
                                         index_list_policy list_policy, int64_t *indices)
{
    if (requested == FIXED)
        return weft_at(indices[0] = random_int(offset_rng, 0, extent - 1));
    if (list_policy != NO_LISTS && random_bool(shape_rng, 20)) {
        generate_index_list(offset_rng, requested, extent, list_policy, indices);
        return weft_among(requested, indices);
    }
    const int step =
        requested > 1 && random_bool(shape_rng, 50) ? random_int(shape_rng, 1, (extent - 1) / (requested - 1)) : 1;
    const int span = requested > 0 ? (requested - 1) * step + 1 : 0, first = random_int(offset_rng, 0, extent - span);
    for (int k = 0; k < requested; k++)
        indices[k] = first + k * step;
    return requested == extent && random_bool(shape_rng, 50) ? weft_all() : weft_stepping(first, first + span, step);
}

static expanded_box generate_box(rng_state shape_rng, rng_state *offset_rng, const reference_tensor *parent,
                                 const int *requested, index_list_policy list_policy)
{
    expanded_box box = {.size = 1};
    for (int mode = 0; mode < parent->order; mode++) {
        box.size *= box.counts[mode] = requested[mode] == FIXED ? 1 : requested[mode];
        box.indices[mode] = checked_calloc(box.counts[mode], sizeof(int64_t));
        const int related_mode =
            parent->group_starts[mode] < mode ? mode - 1 : reference_get_leading_mode(parent, mode);
        if (related_mode < mode && box.indices[related_mode] && requested[mode] == requested[related_mode] &&
            random_bool(&shape_rng, requested[mode] == FIXED ? 20 : 65)) {
            box.selections[mode] = box.selections[related_mode];
            memcpy(box.indices[mode], box.indices[related_mode], (size_t)box.counts[mode] * sizeof(int64_t));
        } else {
            box.selections[mode] = generate_selection(&shape_rng, offset_rng, requested[mode],
                                                      (int)parent->extents[mode], list_policy, box.indices[mode]);
        }
    }
    return box;
}

/* An operand, and a larger tensor of which it is a box. */
typedef struct {
    reference_tensor part, parent;
    int requested_counts[WEFT_MAX_ORDER];
    rng_state shape_rng;
    weft_tensor *tensor;
} embedding;

typedef struct {
    char spec[SPEC_SIZE];
    weft_string_buffer text;
    label_extents extents;
    int order, remaining_modes;
    int64_t remaining_growth;
} shape_builder;

static bool try_reserve_growth(shape_builder *builder, int modes, double factor)
{
    if (modes > builder->remaining_modes || factor > (double)builder->remaining_growth)
        return false;
    builder->remaining_modes -= modes;
    builder->remaining_growth /= (int64_t)ceil(factor);
    return true;
}

static void append_group(shape_builder *builder, embedding *embedded, char bracket, int extent, int size,
                         const int *requested)
{
    const int label = 128 + builder->order;
    builder->extents.by_label[label] = extent;
    weft_string_append(&builder->text, "%.*s", size > 1, &bracket);
    for (int index = 0; index < size; index++) {
        weft_string_append(&builder->text, "%c", label);
        embedded->requested_counts[builder->order++] = requested[index];
    }
    weft_string_append(&builder->text, "%.*s", size > 1, bracket == '[' ? "]" : ")");
}

static void grow_group(rng_state *rng, shape_builder *builder, embedding *embedded, int first, int size)
{
    const int count = (int)embedded->part.extents[first];
    int extent = count + random_int(rng, 1, count + 3), requested[WEFT_MAX_ORDER + 1];
    if (random_bool(rng, 30) || !try_reserve_growth(builder, 0, pow((double)extent / (count > 0 ? count : 1), size)))
        extent = count;
    for (int index = 0; index <= size; index++)
        requested[index] = count;
    if (extent > 0 && random_bool(rng, 20) && try_reserve_growth(builder, 1, extent))
        requested[random_int(rng, 0, size++)] = FIXED;
    const char *bracket = embedded->part.brackets[first] ? &embedded->part.brackets[first]
                          : random_bool(rng, 50)         ? "["
                                                         : "(";
    append_group(builder, embedded, *bracket, extent, size, requested);
}

static int get_group_end(const reference_tensor *reference, int mode)
{
    int end = mode;
    while (end < reference->order && reference->group_starts[end] == mode)
        end++;
    return end;
}

/* The second bundle repeats the first, so the first may use only its part of the growth budget. */
static void grow_pair_symmetry(rng_state *rng, shape_builder *builder, embedding *embedded,
                               struct reference_pair_symmetry symmetry)
{
    const int start = builder->order, remaining_modes = builder->remaining_modes;
    weft_string_append(&builder->text, "%c", symmetry.bracket);
    const size_t text_start = builder->text.length;
    builder->remaining_modes /= 2;
    builder->remaining_growth = (int64_t)sqrt((double)builder->remaining_growth);
    for (int mode = symmetry.first; mode < symmetry.first + symmetry.width; mode = get_group_end(&embedded->part, mode))
        grow_group(rng, builder, embedded, mode, get_group_end(&embedded->part, mode) - mode);
    char bundle[SPEC_SIZE];
    snprintf(bundle, sizeof bundle, "%s", builder->spec + text_start);
    weft_string_append(&builder->text, "|%s%c", bundle, symmetry.bracket == '[' ? ']' : ')');
    const int width = builder->order - start;
    memcpy(embedded->requested_counts + builder->order, embedded->requested_counts + start,
           (size_t)width * sizeof *embedded->requested_counts);
    builder->order += width;
    builder->remaining_modes = remaining_modes - 2 * (width - symmetry.width);
    builder->remaining_growth *= builder->remaining_growth;
}

static embedding create_embedding(property_fixture *fixture, const reference_tensor *part)
{
    rng_state *rng = &fixture->rng;
    embedding embedded = {*part, .shape_rng = {random_uint64(rng)}};
    int64_t part_size = 1;
    for (int mode = 0; mode < part->order; mode++)
        part_size *= weft_max(part->extents[mode], 1);
    shape_builder builder = {.remaining_modes = WEFT_MAX_ORDER - part->order,
                             .remaining_growth = part->order < 12 ? MAX_ELEMENTS / weft_max(part_size, 10) : 1};
    builder.text = weft_string_init(builder.spec, sizeof builder.spec);
    for (int mode = 0, end = 0; mode <= part->order; mode = weft_max(end, mode + 1)) {
        const int extent = random_int(rng, 1, 7), size = random_int(rng, 1, 2);
        if (random_bool(rng, 15) && try_reserve_growth(&builder, size, pow(extent, size)))
            append_group(&builder, &embedded, random_bool(rng, 50) ? '[' : '(', extent, size, (int[]){FIXED, FIXED});
        const bool has_pair_symmetry = mode < part->order && part->pair_symmetries[mode].bracket;
        end = has_pair_symmetry ? mode + 2 * part->pair_symmetries[mode].width : get_group_end(part, mode);
        if (has_pair_symmetry)
            grow_pair_symmetry(rng, &builder, &embedded, part->pair_symmetries[mode]);
        else if (end > mode)
            grow_group(rng, &builder, &embedded, mode, end - mode);
    }
    embedded.parent = reference_create_random(part->type, builder.spec, &builder.extents, random_uint64(rng));
    embedded.tensor = generate_tensor(fixture, &embedded.parent);
    return embedded;
}

static reference_tensor extract_box(const embedding *embedded, const expanded_box *box)
{
    reference_tensor part = embedded->part;
    part.values = checked_calloc(part.size, sizeof *part.values);
    for (int64_t index = 0; index < part.size; index++)
        part.values[index] = embedded->parent.values[get_key(&embedded->parent, box, index)];
    return part;
}

static double complex convert_to_complex(weft_scalar scalar)
{
    return scalar.real + I * scalar.imag;
}

/* Updates the output's reference tensor, and returns the tolerance in epsilons. */
static double evaluate_reference(const weft_expression *expression, embedding *const *operands,
                                 const expanded_box *boxes)
{
    const int last = expression->input_count;
    reference_tensor parts[MAX_OPERANDS];
    for (int index = 0; index <= last; index++) {
        parts[index] = extract_box(operands[index], &boxes[index]);
        if (index < last && expression->inputs[index].conjugate)
            reference_conjugate(&parts[index]);
    }
    const int64_t term_count = reference_accumulate(convert_to_complex(expression->alpha), parts, last,
                                                    convert_to_complex(expression->beta), &parts[last]);
    reference_tensor *parent = &operands[last]->parent;
    for (int64_t index = 0; index < parts[last].size; index++)
        parent->values[get_key(parent, &boxes[last], index)] = parts[last].values[index];
    const double max_abs = reference_get_max_abs(parent);
    const int64_t orbit_size = reference_project(parent);
    for (int index = 0; index <= last; index++)
        reference_destroy(&parts[index]);
    return (64 + 16 * (double)term_count + 4 * sqrt((double)orbit_size)) * (1 + max_abs) /
           (1 + reference_get_max_abs(parent));
}

/* Updates the output's reference tensor as weft_assign_slice does, and returns the tolerance in epsilons. */
static double assign_reference(double alpha, embedding *const *operands, const expanded_box *boxes)
{
    reference_tensor source = extract_box(operands[0], &boxes[0]), *output = &operands[1]->parent;
    double complex *sums = checked_calloc(output->size, sizeof *sums);
    int *counts = checked_calloc(output->size, sizeof *counts);
    for (int64_t position = 0, canonical; position < boxes[1].size; position++) {
        const int sign = reference_get_canonical_key(output, get_key(output, &boxes[1], position), &canonical);
        sums[canonical] += sign * alpha * source.values[position];
        counts[canonical] += sign != 0;
    }
    for (int64_t key = 0, canonical; key < output->size; key++) {
        const int sign = reference_get_canonical_key(output, key, &canonical);
        if (counts[canonical] > 0)
            output->values[key] = sign * sums[canonical] / counts[canonical];
    }
    const double epsilon_count = 128 * (1 + reference_get_max_abs(&source)) / (1 + reference_get_max_abs(output));
    free(sums);
    free(counts);
    reference_destroy(&source);
    return epsilon_count;
}

static bool contains_index(const expanded_box *box, int mode, int64_t index)
{
    for (int64_t position = 0; position < box->counts[mode]; position++)
        if (box->indices[mode][position] == index)
            return true;
    return false;
}

static bool is_partial_box(const reference_tensor *output, const expanded_box *box)
{
    for (int mode = 0; box->size > 0 && mode < output->order; mode++)
        for (int64_t index = 0; index < output->extents[mode]; index++)
            if (contains_index(box, mode, index) !=
                contains_index(box, reference_get_leading_mode(output, mode), index))
                return true;
    return false;
}

typedef enum { CALL_EVALUATE, CALL_SLICE, CALL_ASSIGN_SLICE } box_call;

/* The output is remapped after planning, so that the plan must be rebuilt from its stored boxes. */
static weft_status evaluate_by_plan(property_fixture *fixture, const weft_expression *expression,
                                    const reference_tensor *output)
{
    char mapping[MAPPING_SIZE];
    generate_mapping(&fixture->rng, output, get_rank_count(fixture->comm), mapping);
    weft_plan *plan;
    CHECK_OK(weft_plan_create(expression, &plan));
    CHECK_OK(weft_tensor_set_mapping(expression->output, mapping));
    const weft_status status = weft_plan_execute(
        plan, expression->alpha, (const weft_tensor *[]){expression->inputs[0].tensor, expression->inputs[1].tensor},
        expression->beta, expression->output);
    weft_plan_destroy(plan);
    return status;
}

static weft_status run_box_call(property_fixture *fixture, box_call call, const weft_expression *expression,
                                const reference_tensor *output)
{
    const weft_input *a = expression->inputs;
    if (call == CALL_ASSIGN_SLICE)
        return weft_assign_slice(expression->alpha.real, a->tensor, a->box, expression->output, expression->output_box);
    if (call == CALL_SLICE)
        return weft_slice(expression->alpha.real, a->tensor, a->box, expression->beta.real, expression->output,
                          expression->output_box);
    return random_bool(&fixture->rng, 20) ? evaluate_by_plan(fixture, expression, output) : weft_evaluate(expression);
}

/* Runs twice, with boxes at different offsets. Operands may share an embedding. */
static void check_box_call(property_fixture *fixture, weft_expression expression, embedding *const *operands,
                           box_call call)
{
    const int last = expression.input_count;
    for (int run = 0; run < 2; run++) {
        expanded_box boxes[MAX_OPERANDS];
        for (int index = 0; index <= last; index++) {
            const embedding *embedded = operands[index];
            boxes[index] = generate_box(embedded->shape_rng, &fixture->rng, &embedded->parent,
                                        embedded->requested_counts, index < last ? ANY_LISTS : DISTINCT_LISTS);
            if (index < last)
                expression.inputs[index] = (weft_input){embedded->tensor, embedded->part.labels,
                                                        expression.inputs[index].conjugate, boxes[index].selections};
        }
        expression.output = operands[last]->tensor;
        expression.output_labels = operands[last]->part.labels;
        expression.output_box = boxes[last].selections;
        reference_tensor *parent = &operands[last]->parent;
        if (call != CALL_ASSIGN_SLICE && convert_to_complex(expression.beta) != 1 &&
            is_partial_box(parent, &boxes[last])) {
            CHECK(run_box_call(fixture, call, &expression, parent) == WEFT_ERROR_ARGUMENT);
            CHECK_THAT(strstr(weft_last_error(), "weft_assign_slice"), "%s", weft_last_error());
            expression.beta = weft_scalar_from_real(1);
        }
        CHECK_OK(run_box_call(fixture, call, &expression, parent));
        const double epsilon_count = call == CALL_ASSIGN_SLICE
                                         ? assign_reference(expression.alpha.real, operands, boxes)
                                         : evaluate_reference(&expression, operands, boxes);
        expect_tensor_near(fixture, expression.output, parent, epsilon_count, run ? "the second run" : "the output");
        reference_tensor actual = read_reference(fixture->comm, expression.output, parent);
        reference_destroy(parent);
        *parent = actual;
        for (int index = 0; index <= last; index++)
            finalize_box(&boxes[index]);
    }
}

static void destroy_embedding(embedding *embedded)
{
    weft_tensor_destroy(embedded->tensor);
    reference_destroy(&embedded->parent);
}

void test_slice(property_fixture *fixture)
{
    static const double factors[] = {0, 0, 1, 1, -0.75, 2};
    reference_tensor a = generate_reference(fixture), b = generate_reference_like(fixture, &a);
    embedding from = create_embedding(fixture, &a), to = create_embedding(fixture, &b);
    const double alpha = random_bool(&fixture->rng, 5) ? 0 : 1.5, beta = RANDOM_CHOICE(&fixture->rng, factors);
    const weft_expression expression = {weft_scalar_from_real(alpha), 1, .beta = weft_scalar_from_real(beta)};
    check_box_call(fixture, expression, (embedding *[]){&from, random_bool(&fixture->rng, 20) ? &from : &to},
                   random_bool(&fixture->rng, 40) ? CALL_ASSIGN_SLICE : CALL_SLICE);
    destroy_embedding(&from);
    destroy_embedding(&to);
    reference_destroy(&a);
    reference_destroy(&b);
}

void test_boxed_expression(property_fixture *fixture)
{
    const problem test_case =
        generate_problem(fixture->seed, (generator_limits){get_rank_count(fixture->comm), .is_unmapped = true});
    weft_expression expression = {{creal(test_case.alpha), cimag(test_case.alpha)},
                                  test_case.input_count,
                                  .beta = {creal(test_case.beta), cimag(test_case.beta)}};
    embedding operands[MAX_OPERANDS];
    for (int index = 0; index <= test_case.input_count; index++) {
        const reference_tensor part =
            reference_create_shape(test_case.type, test_case.operands[index].spec, &test_case.extents);
        operands[index] = create_embedding(fixture, &part);
        if (index < test_case.input_count)
            expression.inputs[index].conjugate = test_case.operands[index].conjugate;
    }
    check_box_call(fixture, expression, (embedding *[]){&operands[0], &operands[1], &operands[2]}, CALL_EVALUATE);
    for (int index = 0; index <= test_case.input_count; index++)
        destroy_embedding(&operands[index]);
}

/* One rank's box, and an array for it with gaps and with its modes in any order. */
typedef struct {
    expanded_box box;
    int64_t strides[WEFT_MAX_ORDER], argument_strides[WEFT_MAX_ORDER], length;
    bool is_participant, is_contiguous;
} box_buffer;

static box_buffer generate_box_buffer(rng_state rng, const reference_tensor *parent)
{
    int requested[WEFT_MAX_ORDER] = {0}, sequence[WEFT_MAX_ORDER];
    for (int mode = 0; mode < parent->order; mode++) {
        const int extent = (int)parent->extents[mode];
        requested[mode] = extent > 0 && random_bool(&rng, 15) ? FIXED
                          : random_bool(&rng, 40)             ? extent
                                                              : random_int(&rng, 0, extent);
        sequence[mode] = mode;
    }
    box_buffer buffer = {.length = 1, .is_participant = random_bool(&rng, 85)};
    buffer.is_contiguous = random_bool(&rng, 30);
    const rng_state shape_rng = {random_uint64(&rng)};
    buffer.box = generate_box(shape_rng, &rng, parent, requested, NO_LISTS);
    if (!buffer.is_contiguous)
        random_shuffle(&rng, sequence, parent->order);
    for (int index = 0; index < parent->order; index++) {
        buffer.strides[sequence[index]] = buffer.length += !buffer.is_contiguous && random_bool(&rng, 25);
        buffer.length *= weft_max(1, buffer.box.counts[sequence[index]]);
    }
    for (int mode = 0, argument_count = 0; mode < parent->order; mode++)
        if (requested[mode] != FIXED)
            buffer.argument_strides[argument_count++] = buffer.strides[mode];
    return buffer;
}

static int64_t get_offset(const expanded_box *box, int order, const int64_t *strides, int64_t index)
{
    int64_t offset = 0;
    for (int mode = 0; mode < order && index > 0 && box->counts[mode] > 0; index /= box->counts[mode++])
        offset += index % box->counts[mode] * strides[mode];
    return offset;
}

/* Copies a box of a reference tensor into a new array, with a sentinel in the gaps. */
static void *pack_box(const box_buffer *buffer, const reference_tensor *parent)
{
    void *array = checked_calloc(buffer->length, (size_t)weft_type_get_size(parent->type));
    for (int64_t offset = 0; offset < buffer->length; offset++)
        set_element(parent->type, array, offset, 7);
    for (int64_t index = 0; parent->values && index < buffer->box.size; index++) {
        const int64_t offset = get_offset(&buffer->box, parent->order, buffer->strides, index);
        set_element(parent->type, array, offset, parent->values[get_key(parent, &buffer->box, index)]);
    }
    return array;
}

static void expect_get(const weft_tensor *tensor, const box_buffer *buffer, const reference_tensor *parent)
{
    reference_tensor shape = *parent;
    shape.values = NULL;
    void *actual = pack_box(buffer, &shape), *expected = pack_box(buffer, parent);
    CHECK_OK(weft_tensor_get_box(tensor, buffer->box.selections, buffer->is_participant ? actual : NULL,
                                 buffer->is_contiguous ? NULL : buffer->argument_strides));
    for (int64_t offset = 0; buffer->is_participant && offset < buffer->length; offset++)
        CHECK_THAT(get_element(parent->type, actual, offset) == get_element(parent->type, expected, offset),
                   "offset %d of the array is wrong", (int)offset);
    free(actual);
    free(expected);
}

static void put_box(weft_tensor *tensor, const box_buffer *buffer, const reference_tensor *source, bool adds)
{
    void *array = pack_box(buffer, source);
    CHECK_OK((adds ? weft_tensor_accumulate_box
                   : weft_tensor_put_box)(tensor, buffer->box.selections, buffer->is_participant ? array : NULL,
                                          buffer->is_contiguous ? NULL : buffer->argument_strides));
    free(array);
}

/* Counts the references to each stored element from the boxes of all ranks. */
static int *count_references(const property_fixture *fixture, const reference_tensor *parent)
{
    int *reference_counts = checked_calloc(parent->size, sizeof *reference_counts);
    for (int rank = 0; rank < get_rank_count(fixture->comm); rank++) {
        box_buffer buffer = generate_box_buffer(rng_init(fixture->seed, 100 + (uint64_t)rank), parent);
        for (int64_t index = 0, canonical; buffer.is_participant && index < buffer.box.size; index++) {
            reference_get_canonical_key(parent, get_key(parent, &buffer.box, index), &canonical);
            reference_counts[canonical]++;
        }
        finalize_box(&buffer.box);
    }
    return reference_counts;
}

/* For any order of conflicting writes or additions, all replicas must be bitwise identical. */
static void put_conflicting_values(const property_fixture *fixture, weft_tensor *tensor, const box_buffer *buffer,
                                   reference_tensor *source, bool adds)
{
    rng_state local_rng = rng_init(fixture->seed, 200 + (uint64_t)get_rank(fixture->comm));
    for (int64_t key = 0; key < source->size; key++)
        source->values[key] *= random_real(&local_rng);
    put_box(tensor, buffer, source, adds);
    reference_tensor actual = read_reference(fixture->comm, tensor, source);
    reference_destroy(&actual);
}

void test_get_and_put(property_fixture *fixture)
{
    reference_tensor parent = generate_reference(fixture), source = reference_copy(&parent);
    weft_tensor *tensor = generate_tensor(fixture, &parent);
    box_buffer buffer = generate_box_buffer(rng_init(fixture->seed, 100 + (uint64_t)get_rank(fixture->comm)), &parent);
    expect_get(tensor, &buffer, &parent);

    for (int64_t key = 0; key < source.size; key++)
        source.values[key] *= -2;
    int *reference_counts = count_references(fixture, &parent);
    const bool adds = random_bool(&fixture->rng, 50);
    put_box(tensor, &buffer, &source, adds);
    for (int64_t key = 0, canonical; key < parent.size; key++) {
        reference_get_canonical_key(&parent, key, &canonical);
        if (adds)
            parent.values[key] += reference_counts[canonical] * source.values[key];
        else if (reference_counts[canonical] > 0)
            parent.values[key] = source.values[key];
    }
    expect_tensor_near(fixture, tensor, &parent, adds ? 256 : 0, "the tensor after the put");
    put_conflicting_values(fixture, tensor, &buffer, &source, adds);
    free(reference_counts);
    finalize_box(&buffer.box);
    weft_tensor_destroy(tensor);
    reference_destroy(&parent);
    reference_destroy(&source);
}

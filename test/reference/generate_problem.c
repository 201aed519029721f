/* Generates a problem: classes of labels with equal extents, each operand's groups, then extents within limits. */
#include "reference/generate.h"

#include "base/element.h"

enum { MAX_LABELS = 180, MAX_ELEMENTS = 60000 };

/* Labels of one extent, which an operand may therefore put in one group. */
typedef struct {
    int first, count;
    bool is_antisymmetric;
    int extent;
} label_class;

typedef struct {
    rng_state rng;
    problem problem;
    bool is_symmetric, has_high_order;
    bool has_pair_symmetry;    /* most classes are two halves, which a pair symmetry can swap */
    bool has_identical_inputs; /* the second input is the first, with those halves swapped */
    int label_count, class_count;
    int operand_masks[MAX_LABELS]; /* a bit for each operand that has the label */
    label_class classes[MAX_LABELS];
} problem_generator;

/* Letters first, then bytes that are negative as a char. */
static char get_label_byte(int label)
{
    static const unsigned char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t index = (size_t)label, letter_count = sizeof letters - 1;
    return (char)(index < letter_count ? letters[index] : 128 + index - letter_count);
}

static int generate_operand_mask(problem_generator *generator)
{
    /* Mostly contracted and free labels; then batch, summed in one input, and broadcast. */
    static const int sum_masks[] = {3, 3, 3, 3, 3, 3, 3, 3, 1, 1, 2};
    static const int contraction_masks[] = {3, 3, 3, 3, 3, 3, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 7, 7, 7, 1, 2, 4};
    return generator->problem.input_count == 1 ? RANDOM_CHOICE(&generator->rng, sum_masks)
                                               : RANDOM_CHOICE(&generator->rng, contraction_masks);
}

static int generate_extent(problem_generator *generator)
{
    static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 29, 37, 53, 101, 211, 509, 1031, 4099};
    static const int tile_boundaries[] = {4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512};
    rng_state *rng = &generator->rng;
    if (generator->has_high_order)
        return random_int(rng, 1, 2);
    if (generator->has_pair_symmetry && random_bool(rng, 70))
        return random_int(rng, 3, 24);
    if (random_bool(rng, 8))
        return random_bool(rng, 15) ? 0 : 1;
    if (random_bool(rng, 25))
        return random_int(rng, 2, 9);
    if (random_bool(rng, 40))
        return RANDOM_CHOICE(rng, primes);
    const int boundary = RANDOM_CHOICE(rng, tile_boundaries);
    return boundary + random_int(rng, -1, 1);
}

/* Consecutive labels with the same operand mask can remain one symmetric group. */
static void add_label_class(problem_generator *generator, int count)
{
    label_class *class_entry = &generator->classes[generator->class_count++];
    *class_entry = (label_class){.first = generator->label_count, .count = count, .extent = generate_extent(generator)};
    class_entry->is_antisymmetric = random_bool(&generator->rng, 55);
    for (int i = 0, operand_mask = 0; i < count; i++) {
        if (i == 0 || random_bool(&generator->rng, generator->has_pair_symmetry ? 12
                                                   : generator->is_symmetric    ? 40
                                                                                : 80))
            operand_mask = generate_operand_mask(generator);
        generator->operand_masks[generator->label_count++] = operand_mask;
    }
    const bool is_free = generator->has_identical_inputs && count % 2 == 0 && random_bool(&generator->rng, 75);
    const int shared_mask = generator->has_identical_inputs && random_bool(&generator->rng, 25) ? 7 : 3;
    for (int i = 0; generator->has_identical_inputs && i < count; i++)
        generator->operand_masks[class_entry->first + i] = !is_free ? shared_mask : i < count / 2 ? 5 : 6;
}

static void generate_label_classes(problem_generator *generator)
{
    static const int default_counts[] = {0, 1, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 8, 9};
    static const int symmetric_sizes[] = {1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6};
    static const int dense_sizes[] = {1, 1, 1, 1, 1, 1, 2, 3};
    static const int paired_sizes[] = {1, 2, 2, 2, 2, 2, 2, 2, 3, 4, 4, 6};
    rng_state *rng = &generator->rng;
    const int count = generator->has_pair_symmetry ? random_int(rng, generator->has_identical_inputs ? 2 : 4, 8)
                      : generator->has_high_order  ? random_int(rng, 45, 120)
                                                   : RANDOM_CHOICE(rng, default_counts) + generator->is_symmetric;
    while (generator->label_count < count) {
        const int size = generator->has_pair_symmetry ? RANDOM_CHOICE(rng, paired_sizes)
                         : generator->is_symmetric    ? RANDOM_CHOICE(rng, symmetric_sizes)
                                                      : RANDOM_CHOICE(rng, dense_sizes);
        add_label_class(generator, (int)weft_min(size, count - generator->label_count));
    }
}

/* An operand's labels, partitioned into groups. A group of size 1 is a nonsymmetric mode. */
typedef struct {
    int order, group_count;
    int labels[WEFT_MAX_ORDER];
    struct mode_group {
        int first, size;
        bool is_antisymmetric;
        const label_class *label_class;
    } groups[WEFT_MAX_ORDER];
} operand_modes;

static int generate_group_size(problem_generator *generator, const int *labels, int remaining_count)
{
    rng_state *rng = &generator->rng;
    if (random_bool(rng, 40))
        return remaining_count;
    if (random_bool(rng, 40))
        return random_int(rng, 1, remaining_count);
    int run_length = 1;
    while (run_length < remaining_count &&
           generator->operand_masks[labels[run_length]] == generator->operand_masks[labels[0]])
        run_length++;
    return run_length;
}

static void append_class_modes(problem_generator *generator, const label_class *class_entry, int operand_index,
                               bool is_packed, operand_modes *modes)
{
    rng_state *rng = &generator->rng;
    int next = modes->order;
    for (int label = class_entry->first; label < class_entry->first + class_entry->count; label++)
        if (generator->operand_masks[label] >> operand_index & 1)
            do {
                if (modes->order < WEFT_MAX_ORDER)
                    modes->labels[modes->order++] = label;
            } while (random_bool(rng, 4));
    if (random_bool(rng, 20))
        random_shuffle(rng, &modes->labels[next], modes->order - next);
    const int half = generator->has_pair_symmetry && random_bool(rng, generator->has_identical_inputs ? 60 : 85)
                         ? (modes->order - next) / 2
                         : 0;
    while (next < modes->order) {
        const int size = half > 0    ? (int)weft_min(half, modes->order - next)
                         : is_packed ? generate_group_size(generator, &modes->labels[next], modes->order - next)
                                     : 1;
        random_shuffle(rng, &modes->labels[next], size);
        modes->groups[modes->group_count++] =
            (struct mode_group){next, size, class_entry->is_antisymmetric != random_bool(rng, 6), class_entry};
        next += size;
    }
}

static void append_group(const operand_modes *modes, int index, weft_string_buffer *spec)
{
    const struct mode_group mode_group = modes->groups[index];
    const char *brackets = mode_group.is_antisymmetric ? "[]" : "()";
    weft_string_append(spec, "%.*s", mode_group.size > 1, &brackets[0]);
    for (int member = 0; member < mode_group.size; member++)
        weft_string_append(spec, "%c", get_label_byte(modes->labels[mode_group.first + member]));
    weft_string_append(spec, "%.*s", mode_group.size > 1, &brackets[1]);
}

/* Moves a group that matches sequence[0] to sequence[1]. Returns false if there is none. */
static bool find_matching_group(const operand_modes *modes, int *sequence, int count)
{
    const struct mode_group *first = &modes->groups[sequence[0]];
    for (int i = 1; i < count; i++) {
        const int index = sequence[i];
        const struct mode_group *other = &modes->groups[index];
        if (other->label_class == first->label_class && other->size == first->size &&
            (first->size == 1 || other->is_antisymmetric == first->is_antisymmetric)) {
            sequence[i] = sequence[1];
            sequence[1] = index;
            return true;
        }
    }
    return false;
}

/* Returns the number of groups consumed, which may be 0. */
static int append_pair_symmetry(rng_state *rng, const operand_modes *modes, int *sequence, int count,
                                weft_string_buffer *spec)
{
    int consumed_count = 0;
    while (consumed_count < count && random_bool(rng, 90) &&
           find_matching_group(modes, sequence + consumed_count, count - consumed_count))
        consumed_count += 2;
    const char *delimiters = random_bool(rng, 25) ? "[|]" : "(|)";
    for (int delimiter = 0; consumed_count > 0 && delimiter < 3; delimiter++) {
        weft_string_append(spec, "%c", delimiters[delimiter]);
        for (int i = delimiter; delimiter < 2 && i < consumed_count; i += 2)
            append_group(modes, sequence[i], spec);
    }
    return consumed_count;
}

static void generate_spec(problem_generator *generator, int operand_index)
{
    operand_modes modes = {0};
    const bool is_packed = generator->is_symmetric && random_bool(&generator->rng, 80);
    for (int class_index = 0; class_index < generator->class_count; class_index++)
        append_class_modes(generator, &generator->classes[class_index], operand_index, is_packed, &modes);
    int sequence[WEFT_MAX_ORDER];
    for (int i = 0; i < modes.group_count; i++)
        sequence[i] = i;
    if (random_bool(&generator->rng, 80))
        random_shuffle(&generator->rng, sequence, modes.group_count);

    weft_string_buffer spec = weft_string_init(generator->problem.operands[operand_index].spec, SPEC_SIZE);
    for (int i = 0, consumed_count; i < modes.group_count; i += consumed_count ? consumed_count : 1) {
        consumed_count = generator->has_pair_symmetry
                             ? append_pair_symmetry(&generator->rng, &modes, sequence + i, modes.group_count - i, &spec)
                             : 0;
        if (consumed_count == 0)
            append_group(&modes, sequence[i], &spec);
    }
}

/* Makes an operand the same tensor as an earlier one, with the labels of each class permuted. */
static void alias_operand(problem_generator *generator, int operand_index, int earlier)
{
    char renamed[LABEL_COUNT] = {0};
    for (const label_class *class_entry = generator->classes; class_entry < generator->classes + generator->class_count;
         class_entry++) {
        int labels[MAX_LABELS];
        for (int i = 0; i < class_entry->count; i++)
            labels[i] = class_entry->first + (generator->has_identical_inputs && class_entry->count % 2 == 0
                                                  ? (i + class_entry->count / 2) % class_entry->count
                                                  : i);
        if (!generator->has_identical_inputs)
            random_shuffle(&generator->rng, labels, class_entry->count);
        for (int i = 0; i < class_entry->count; i++)
            renamed[(unsigned char)get_label_byte(class_entry->first + i)] = get_label_byte(labels[i]);
    }
    operand *alias = &generator->problem.operands[operand_index];
    *alias = generator->problem.operands[earlier];
    for (char *byte = alias->spec; *byte; byte++)
        if (renamed[(unsigned char)*byte])
            *byte = renamed[(unsigned char)*byte];
}

/* Empty extents count as 1 here, so that the other operands of an empty one stay small too. */
static bool is_within_limits(const problem *test_case, int64_t max_work, int scale)
{
    bool seen[LABEL_COUNT] = {0};
    int64_t work = 1, max_size = 0;
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        int64_t size = 1;
        for (const unsigned char *byte = (const unsigned char *)test_case->operands[operand_index].spec; *byte;
             byte++) {
            const int64_t extent = weft_max(test_case->extents.by_label[*byte], 1);
            size = weft_saturating_multiply(size, extent);
            work = weft_saturating_multiply(work, seen[*byte] ? 1 : extent);
            seen[*byte] = true;
        }
        max_size = weft_max(max_size, size);
    }
    return work <= max_work << 2 * scale && max_size <= MAX_ELEMENTS << scale;
}

static void set_extent(problem_generator *generator, label_class *class_entry, int extent)
{
    class_entry->extent = extent;
    for (int label = class_entry->first; label < class_entry->first + class_entry->count; label++)
        generator->problem.extents.by_label[(unsigned char)get_label_byte(label)] = extent;
}

/* Shrinks mostly the larger extents, so that groups keep enough indices to have elements. */
static void fit_extents(problem_generator *generator, int scale)
{
    static const int64_t budgets[] = {300, 3000, 20000, 20000, 100000, 100000, 400000, 2000000};
    rng_state *rng = &generator->rng;
    const int64_t max_work = generator->has_high_order ? 10000 : RANDOM_CHOICE(rng, budgets);
    for (label_class *class_entry = generator->classes; class_entry < generator->classes + generator->class_count;
         class_entry++)
        set_extent(generator, class_entry, class_entry->extent);
    while (!is_within_limits(&generator->problem, max_work, scale)) {
        label_class *class_entry = &generator->classes[random_int(rng, 0, generator->class_count - 1)];
        if (class_entry->extent > class_entry->count + 1 ||
            (class_entry->extent > 1 && random_bool(rng, generator->has_high_order ? 100 : 3)))
            set_extent(generator, class_entry, class_entry->extent * 7 / 8);
    }
}

static double complex generate_factor(rng_state *rng, weft_type type, int percent_zero)
{
    if (random_bool(rng, percent_zero))
        return 0;
    if (random_bool(rng, 35))
        return random_bool(rng, 80) ? 1 : -1;
    const double real = random_int(rng, -24, 24) / 8.0;
    return weft_type_is_complex(type) && random_bool(rng, 70) ? real + I * (random_int(rng, -16, 16) / 8.0) : real;
}

static void generate_arguments(rng_state *rng, problem *test_case, generator_limits limits)
{
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_F64, WEFT_C64, WEFT_C128};
    test_case->type = RANDOM_CHOICE(rng, types);
    test_case->alpha = generate_factor(rng, test_case->type, 3);
    test_case->beta = generate_factor(rng, test_case->type, 30);
    test_case->has_nan_output = test_case->beta == 0 &&
                                test_case->operands[test_case->input_count].tensor_index == test_case->input_count &&
                                random_bool(rng, 70);
    test_case->api = (api_variant)random_int(rng, 0, API_COUNT - 1);
    for (int i = 0; i < test_case->input_count; i++)
        test_case->operands[i].conjugate = random_bool(rng, weft_type_is_complex(test_case->type) ? 35 : 5);
    if (limits.is_unmapped || random_bool(rng, 50))
        return;
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        operand *current = &test_case->operands[operand_index];
        const reference_tensor shape = reference_create_shape(test_case->type, current->spec, &test_case->extents);
        if (current->tensor_index == operand_index && random_bool(rng, 70))
            generate_mapping(rng, &shape, limits.rank_count, current->mapping);
    }
}

problem generate_problem(uint64_t seed, generator_limits limits)
{
    problem_generator generator = {.rng = rng_init(seed, 1), .problem = {.seed = seed}};
    problem *test_case = &generator.problem;
    test_case->input_count = random_bool(&generator.rng, 25) ? 1 : 2;
    generator.is_symmetric = random_bool(&generator.rng, 50) && !limits.is_dense;
    generator.has_high_order = random_bool(&generator.rng, 4);
    generator.has_pair_symmetry =
        generator.is_symmetric && !generator.has_high_order && random_bool(&generator.rng, 40);
    generator.has_identical_inputs =
        generator.has_pair_symmetry && test_case->input_count == 2 && random_bool(&generator.rng, 30);
    generate_label_classes(&generator);
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        test_case->operands[operand_index].tensor_index = operand_index;
        if (operand_index > 0 && random_bool(&generator.rng, operand_index == test_case->input_count ? 10
                                                             : generator.has_identical_inputs        ? 100
                                                                                                     : 4))
            alias_operand(&generator, operand_index, random_int(&generator.rng, 0, operand_index - 1));
        else
            generate_spec(&generator, operand_index);
    }
    fit_extents(&generator, limits.scale);
    generate_arguments(&generator.rng, test_case, limits);
    return *test_case;
}

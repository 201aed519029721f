/* Generates a mapping: a grid, the assignment of its axes to chains, virtual links and block lengths. */
#include "reference/generate.h"

enum { MAX_AXES = 16, REPLICATING = -1 };

typedef struct {
    int axis_count;
    int sizes[MAX_AXES], modes[MAX_AXES]; /* of each axis */
    int link_order[MAX_AXES];
    int virtual_sizes[WEFT_MAX_ORDER], block_lengths[WEFT_MAX_ORDER];
} random_mapping;

static void generate_grid(rng_state *rng, int order, int rank_count, random_mapping *candidate)
{
    int remaining_ranks = random_bool(rng, 75) ? rank_count : random_int(rng, 1, rank_count);
    do {
        int size = remaining_ranks > 1 && random_bool(rng, 92) ? random_int(rng, 2, remaining_ranks) : 1;
        while (remaining_ranks % size != 0)
            size--;
        remaining_ranks /= size;
        const int axis = candidate->axis_count++;
        candidate->sizes[axis] = size;
        candidate->link_order[axis] = axis;
        if (order == 0 || random_bool(rng, 20))
            candidate->modes[axis] = REPLICATING;
        else
            candidate->modes[axis] =
                axis > 0 && random_bool(rng, 30) ? candidate->modes[axis - 1] : random_int(rng, 0, order - 1);
    } while (remaining_ranks > 1 && candidate->axis_count < MAX_AXES);
    random_shuffle(rng, candidate->link_order, candidate->axis_count);
}

static int get_physical_size(const random_mapping *candidate, int mode)
{
    int size = 1;
    for (int axis = 0; axis < candidate->axis_count; axis++)
        size *= candidate->modes[axis] == mode ? candidate->sizes[axis] : 1;
    return size;
}

/* Only a nonsymmetric mode can have a block length above 1. */
static void generate_links(rng_state *rng, const reference_tensor *shape, random_mapping *candidate)
{
    for (int mode = 0; mode < shape->order; mode++) {
        const int physical = get_physical_size(candidate, mode), extent = (int)shape->extents[mode];
        candidate->virtual_sizes[mode] = random_bool(rng, 60 / (shape->order + 2) + 1) ? random_int(rng, 2, 4) : 1;
        candidate->block_lengths[mode] = 1;
        if (physical > 1 && extent > 0 && !reference_is_grouped(shape, mode) && random_bool(rng, 55))
            candidate->block_lengths[mode] =
                random_bool(rng, 40) ? (int)weft_ceil_div(extent, physical) : random_int(rng, 1, extent / 2 + 2);
    }
}

/* An upper bound on the total size of the local arrays, padding included. */
static int64_t get_padded_size(const random_mapping *candidate, const reference_tensor *shape)
{
    int64_t size = 1;
    for (int mode = 0; mode < shape->order; mode++) {
        int64_t phase = 1;
        for (int other = 0; other < shape->order; other++)
            if (reference_get_leading_mode(shape, other) == reference_get_leading_mode(shape, mode))
                phase = weft_lcm(phase, (int64_t)get_physical_size(candidate, other) * candidate->virtual_sizes[other]);
        size = weft_saturating_multiply(
            size, weft_round_up(weft_max(shape->extents[mode], 1), phase * candidate->block_lengths[mode]));
    }
    return size;
}

static void print_chain(const random_mapping *candidate, int mode, weft_string_buffer *text)
{
    const char *separator = "";
    for (int link = 0; link < candidate->axis_count; link++)
        if (candidate->modes[candidate->link_order[link]] == mode) {
            weft_string_append(text, "%sp%d", separator, candidate->link_order[link]);
            separator = "*";
        }
    if (candidate->virtual_sizes[mode] > 1)
        weft_string_append(text, "%sv%d", separator, candidate->virtual_sizes[mode]);
    else if (!*separator)
        weft_string_append(text, "-");
    if (candidate->block_lengths[mode] > 1)
        weft_string_append(text, "/%d", candidate->block_lengths[mode]);
}

void generate_mapping(rng_state *rng, const reference_tensor *shape, int rank_count, char mapping[MAPPING_SIZE])
{
    const int64_t max_padding = 1 << 19;
    random_mapping candidate;
    do {
        candidate = (random_mapping){0};
        generate_grid(rng, shape->order, rank_count, &candidate);
        generate_links(rng, shape, &candidate);
    } while (get_padded_size(&candidate, shape) > shape->size + max_padding);

    weft_string_buffer text = weft_string_init(mapping, MAPPING_SIZE);
    for (int axis = 0; axis < candidate.axis_count; axis++)
        weft_string_append(&text, "%s%d", axis ? "x" : "", candidate.sizes[axis]);
    weft_string_append(&text, ":");
    for (int mode = 0; mode < shape->order; mode++) {
        weft_string_append(&text, mode ? ", " : " ");
        print_chain(&candidate, mode, &text);
    }
}

/* Coordinates are windows on a maximal-length LFSR sequence. Unlike random ones, they are equidistributed
 * over the halves and quarters of every label, so equivalent partitions have equal costs. */
#include "plan/partition/sample.h"

/* Primitive polynomials of degrees 7 and 10. */
enum { COARSE_TAPS = 0x5c, FINE_TAPS = 0x273 };

/* Longer than a window, and coprime with both periods. */
enum { LABEL_SPACING = 13 };

/* The register never holds zero, so that comes last. Bits below the window are random. */
static void fill_fractions(weft_sample *sample)
{
    const uint32_t count = (uint32_t)sample->count, taps = count == WEFT_FINE_SAMPLE ? FINE_TAPS : COARSE_TAPS;
    const uint32_t unit = UINT32_MAX / count + 1;
    for (uint32_t point = 0, window = 1; point < count; point++) {
        sample->fractions[point] = (point + 1 < count ? window * unit : 0) + (uint32_t)weft_mix_bits(point) / count;
        window = (2 * window + (uint32_t)__builtin_parity(window & taps)) % count;
    }
}

/* One label's positions in its index's range, at every point. */
static void sample_label(const weft_sample *sample, const weft_index *index, int label, int first, int end,
                         int64_t *positions)
{
    const int period = (int)weft_max(1, sample->count - 1);
    const double scale = (double)index->range.count * 0x1p-32;
    for (int point = first, offset = (first + label * LABEL_SPACING) % period; point < end; point++) {
        *positions++ = (int64_t)(sample->fractions[point < period ? offset : period] * scale);
        offset = offset + 1 < period ? offset + 1 : 0;
    }
}

static void get_point_values(const weft_sample *sample, const weft_problem *problem, int point, int64_t *values)
{
    for (const weft_index *index = problem->indices; index < problem->indices + problem->index_count; index++) {
        for (int label = index->first_label; label < index->first_label + index->size; label++) {
            sample_label(sample, index, label, point, point + 1, &values[label]);
            values[label] = index->range.first + values[label] * index->range.step;
        }
        weft_tuple_sort(&values[index->first_label], index->size, false);
    }
}

static int find_owner(const weft_view *view, const int64_t *values)
{
    const weft_layout *layout = view->layout;
    int64_t indices[WEFT_MAX_ORDER];
    for (int mode = 0; mode < layout->shape.order; mode++)
        indices[mode] = weft_view_get_index(view, mode, values);
    for (int g = 0; g < layout->shape.group_count; g++)
        if (layout->shape.groups[g].size > 1)
            weft_group_sort(layout->shape.groups[g], indices);
    int owner = 0;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        if (chain->axis_count > 0)
            owner += weft_chain_get_rank(
                chain, &layout->grid,
                (int)(indices[mode] / chain->block_length % weft_chain_get_physical_size(chain, &layout->grid)));
    }
    return owner;
}

void weft_sample_generate(weft_sample *sample, const weft_problem *problem, weft_sample_size size)
{
    sample->count = (int)size;
    fill_fractions(sample);
    for (int point = 0; point < sample->count; point++) {
        int64_t values[WEFT_MAX_INDICES];
        get_point_values(sample, problem, point, values);
        WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
            sample->owners[operand][point] = find_owner(&problem->views[operand], values);
    }
}

/* A packed index is distributed by its largest label. */
static void sample_index(const weft_sample *sample, const weft_index *index, int64_t *positions)
{
    sample_label(sample, index, index->first_label, 0, sample->count, positions);
    for (int label = index->first_label + 1; label < index->first_label + index->size; label++) {
        int64_t other_positions[WEFT_FINE_SAMPLE];
        sample_label(sample, index, label, 0, sample->count, other_positions);
        for (int point = 0; point < sample->count; point++)
            positions[point] = weft_max(positions[point], other_positions[point]);
    }
}

void weft_sample_assign_workers(const weft_sample *sample, const weft_partition *partition, int *workers)
{
    for (int point = 0; point < sample->count; point++)
        workers[point] = 0;
    for (int i = 0; i < partition->problem->index_count; i++) {
        const weft_chain *chain = &partition->chains[i];
        if (chain->axis_count == 0)
            continue;
        int64_t digits[WEFT_FINE_SAMPLE];
        sample_index(sample, &partition->problem->indices[i], digits);
        for (int point = 0; point < sample->count; point++)
            digits[point] /= chain->block_length;
        for (int link = 0; link < chain->axis_count; link++) {
            const int size = partition->grid.sizes[chain->axes[link]];
            const int stride = weft_grid_get_stride(&partition->grid, chain->axes[link]);
            for (int point = 0; point < sample->count; point++) {
                const int64_t quotient = size == 2 ? digits[point] >> 1 : digits[point] / size;
                workers[point] += (int)(digits[point] - quotient * size) * stride;
                digits[point] = quotient;
            }
        }
    }
}

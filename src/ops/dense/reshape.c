/* Two shapes of one size split into bundles: the shortest runs of modes that have equal sizes in both. With
 * each bundle fused into one mode, a reshape is a plain sum. A layout can be viewed that way if only the last
 * mode of each bundle is mapped; any other tensor goes through a staging tensor. */
#include "contract/evaluate.h"
#include "mapping/default_layout.h"
#include "ops/dense/operations.h"

/* One tensor's bundles. Modes of extent 1 belong to none. */
typedef struct {
    weft_shape shape;
    int count;
    int last_modes[WEFT_MAX_ORDER];      /* each bundle's last mode */
    int64_t inner_sizes[WEFT_MAX_ORDER]; /* and the size of its other modes */
} mode_bundles;

/* Whether some of the shape's leading modes have this size together. */
static bool has_boundary(const weft_shape *shape, int64_t size)
{
    int64_t leading_size = 1;
    for (int mode = 0; mode < shape->order && leading_size < size; mode++)
        leading_size *= shape->extents[mode];
    return leading_size == size;
}

static void find_bundles(mode_bundles *bundles, const weft_shape *shape, const weft_shape *other)
{
    bundles->shape = *shape;
    bundles->count = 0;
    int64_t leading_size = 1, inner_size = 1;
    for (int mode = 0; mode < shape->order; mode++) {
        leading_size *= shape->extents[mode];
        if (shape->extents[mode] == 1 || !has_boundary(other, leading_size)) {
            inner_size *= shape->extents[mode];
            continue;
        }
        bundles->last_modes[bundles->count] = mode;
        bundles->inner_sizes[bundles->count++] = inner_size;
        inner_size = 1;
    }
}

static weft_status check_groups(const weft_tensor *tensor, const mode_bundles *bundles, const mode_bundles *other,
                                const char *name)
{
    const weft_shape *shape = &bundles->shape;
    weft_bitset preserved_modes = 0;
    for (int bundle = 0; bundle < bundles->count; bundle++)
        if (bundles->inner_sizes[bundle] == 1 && other->inner_sizes[bundle] == 1)
            preserved_modes |= weft_bitset_single(bundles->last_modes[bundle]);
    for (int mode = 0; mode < shape->order; mode++) {
        if (shape->groups[tensor->dense->layout.group_of[mode]].size == 1 || shape->extents[mode] == 1 ||
            weft_bitset_test(preserved_modes, mode))
            continue;
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "the reshape cuts a group: mode %d of %s, which has extents %s, is not a mode of %s", mode,
                         name, weft_format_shape(shape).text, weft_format_shape(&other->shape).text);
    }
    return WEFT_OK;
}

/* A view drops modes of extent 1, which a pair symmetry needs, so its staging tensor has no pair symmetry. */
static void drop_degenerate_pairs(weft_shape *shape)
{
    const weft_shape input = *shape;
    for (const weft_group *group = input.groups; group < input.groups + input.group_count; group++)
        WEFT_FOR_EACH (mode, weft_group_is_pair(*group) ? weft_group_get_modes(*group) : 0)
            if (input.extents[mode] == 1)
                weft_shape_drop_pair_symmetry(&input, shape);
}

static weft_status match_bundles(const weft_tensor *a, const weft_tensor *b, mode_bundles *from, mode_bundles *to)
{
    if (weft_shape_get_full_size(a->shape) == 0)
        return WEFT_OK;
    find_bundles(from, a->shape, b->shape);
    find_bundles(to, b->shape, a->shape);
    WEFT_TRY(check_groups(a, from, to, "A"));
    WEFT_TRY(check_groups(b, to, from, "B"));
    drop_degenerate_pairs(&from->shape);
    drop_degenerate_pairs(&to->shape);
    return WEFT_OK;
}

/* A mode for each bundle, with the extent of all its modes or of the last. */
static void get_bundled_shape(const mode_bundles *bundles, bool includes_inner_modes, weft_shape *shape)
{
    *shape = (weft_shape){.order = bundles->count};
    const weft_group *group = bundles->shape.groups;
    for (int bundle = 0; bundle < bundles->count; bundle++) {
        const int mode = bundles->last_modes[bundle];
        while (weft_group_get_last_mode(*group) < mode)
            group++;
        shape->extents[bundle] =
            bundles->shape.extents[mode] * (includes_inner_modes ? bundles->inner_sizes[bundle] : 1);
        if (group->first_mode == mode) {
            shape->groups[shape->group_count] = *group;
            shape->groups[shape->group_count++].first_mode = (uint8_t)bundle;
        }
    }
}

static bool can_view_bundles(const mode_bundles *bundles, const weft_layout *layout)
{
    weft_bitset inner_modes = weft_bitset_first_n(layout->shape.order);
    for (int bundle = 0; bundle < bundles->count; bundle++)
        inner_modes &= ~weft_bitset_single(bundles->last_modes[bundle]);
    WEFT_FOR_EACH (mode, inner_modes)
        if (weft_chain_get_phase(&layout->chains[mode], &layout->grid) > 1)
            return false;
    return weft_shape_equal(&bundles->shape, &layout->shape);
}

/* Views `tensor` with one mode per bundle. */
static void view_bundles(const mode_bundles *bundles, const weft_tensor *tensor, weft_tensor_view *view)
{
    weft_shape shape;
    get_bundled_shape(bundles, true, &shape);
    weft_layout layout;
    weft_layout_init(&layout, &shape);
    layout.grid = tensor->dense->layout.grid;
    for (int bundle = 0; bundle < bundles->count; bundle++) {
        weft_chain *chain = &layout.chains[bundle];
        *chain = tensor->dense->layout.chains[bundles->last_modes[bundle]];
        if (chain->axis_count > 0)
            chain->block_length *= bundles->inner_sizes[bundle];
        else if (chain->virtual_size > 1)
            chain->virtual_size *= bundles->inner_sizes[bundle];
    }
    weft_layout_normalize(&layout);
    weft_view_init_from_tensor(view, tensor, &layout);
}

/* Leaves *staging NULL if the tensor can be viewed directly. */
static weft_status create_staging_tensor(weft_call *call, const mode_bundles *bundles, const weft_tensor *tensor,
                                         weft_tensor **staging)
{
    if (can_view_bundles(bundles, &tensor->dense->layout))
        return WEFT_OK;
    weft_shape last_mode_shape;
    weft_layout distributed, layout;
    get_bundled_shape(bundles, false, &last_mode_shape);
    bool is_valid = weft_layout_distribute(&distributed, &last_mode_shape, tensor->world->comm.size);
    weft_layout_init(&layout, &bundles->shape);
    layout.grid = distributed.grid;
    for (int bundle = 0; bundle < bundles->count; bundle++)
        layout.chains[bundles->last_modes[bundle]] = distributed.chains[bundle];
    is_valid = is_valid && weft_layout_normalize(&layout);
    WEFT_TRY(weft_agree(call, is_valid ? WEFT_OK
                                       : WEFT_FAIL(WEFT_ERROR_MEMORY, "the bytes of a copy overflow its addresses")));
    return weft_tensor_allocate(tensor->world, call, tensor->type, &layout, staging);
}

static weft_status copy_through_views(weft_call *call, const weft_tensor *a, weft_tensor *b,
                                      const mode_bundles *bundles, weft_tensor **staging)
{
    WEFT_TRY(create_staging_tensor(call, &bundles[0], a, &staging[0]));
    WEFT_TRY(create_staging_tensor(call, &bundles[1], b, &staging[1]));
    if (staging[0])
        WEFT_TRY(weft_tensor_add(call, 1, a, 0, staging[0]));
    weft_tensor_view from, to;
    view_bundles(&bundles[0], staging[0] ? staging[0] : a, &from);
    view_bundles(&bundles[1], staging[1] ? staging[1] : b, &to);
    WEFT_TRY(weft_tensor_add(call, 1, &from.tensor, 0, &to.tensor));
    return staging[1] ? weft_tensor_add(call, 1, staging[1], 0, b) : WEFT_OK;
}

weft_status weft_dense_reshape(weft_call *call, const weft_tensor *a, weft_tensor *b)
{
    mode_bundles bundles[2] = {{.count = 0}};
    WEFT_TRY(weft_agree(call, match_bundles(a, b, &bundles[0], &bundles[1])));
    if (a == b || b->dense->layout.local_size == 0)
        return WEFT_OK;
    if (a->dense->layout.local_size == 0)
        return weft_tensor_zero(b);
    weft_tensor *staging[2] = {NULL, NULL};
    call->may_use_devices = true;
    const weft_status status = copy_through_views(call, a, b, bundles, staging);
    weft_tensor_destroy(staging[0]);
    weft_tensor_destroy(staging[1]);
    return status;
}

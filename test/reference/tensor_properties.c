/* Property tests of operations on full tensors. */
#include "base/element.h"
#include "base/string_buffer.h"
#include "harness/check.h"
#include "reference/properties.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Tensors x and y, and their references a and b. */
typedef struct {
    reference_tensor a, b;
    weft_tensor *x, *y;
} tensor_pair;

static tensor_pair create_pair(property_fixture *fixture, reference_tensor a, reference_tensor b)
{
    tensor_pair pair = {a, b, generate_tensor(fixture, &a), NULL};
    pair.y = strcmp(a.symmetry, b.symmetry) == 0 && memcmp(a.extents, b.extents, sizeof a.extents) == 0 &&
                     random_bool(&fixture->rng, 60)
                 ? create_tensor_from_reference(fixture->comm, fixture->world, &b, weft_tensor_get_mapping(pair.x))
                 : generate_tensor(fixture, &b);
    return pair;
}

static tensor_pair generate_pair(property_fixture *fixture)
{
    const reference_tensor a = generate_reference(fixture);
    return create_pair(fixture, a, generate_reference_like(fixture, &a));
}

static void destroy_pair(const property_fixture *fixture, tensor_pair *pair)
{
    expect_tensor_equals(fixture->comm, pair->x, &pair->a, "the input afterwards");
    weft_tensor_destroy(pair->x);
    weft_tensor_destroy(pair->y);
    reference_destroy(&pair->a);
    reference_destroy(&pair->b);
}

static void expect_sum(const property_fixture *fixture, tensor_pair *pair, double alpha, double beta,
                       const char *description)
{
    for (int64_t key = 0; key < pair->b.size; key++) {
        const double complex value = alpha * pair->a.values[key] + beta * pair->b.values[key];
        pair->b.values[key] = weft_type_is_complex(pair->b.type) ? value : creal(value);
    }
    expect_tensor_near(fixture, pair->y, &pair->b, 8 + (double)reference_project(&pair->b), description);
}

void test_copy(property_fixture *fixture)
{
    const reference_tensor a = generate_reference(fixture);
    tensor_pair pair =
        create_pair(fixture, a,
                    generate_reference_with_extents(
                        fixture, (weft_type)random_int(&fixture->rng, 0, WEFT_TYPE_COUNT - 1), a.order, a.extents));
    CHECK_OK(weft_tensor_scale(pair.y, -0.5));
    expect_sum(fixture, &pair, 0, -0.5, "the scaled tensor");
    CHECK_OK(weft_tensor_copy(pair.x, pair.y));
    expect_sum(fixture, &pair, 1, 0, "the copy");

    weft_tensor *clone, *original = pair.y;
    CHECK_OK(weft_tensor_clone(pair.x, &clone));
    CHECK(strcmp(weft_tensor_get_mapping(clone), weft_tensor_get_mapping(pair.x)) == 0);
    expect_tensor_equals(fixture->comm, clone, &pair.a, "the clone");
    weft_tensor_destroy(clone);
    CHECK_OK(weft_tensor_zero(pair.y));
    expect_sum(fixture, &pair, 0, 0, "the zeroed tensor");
    CHECK_OK(weft_tensor_create_like(original, &pair.y));
    expect_sum(fixture, &pair, 0, 0, "the new tensor");
    weft_tensor_destroy(original);
    destroy_pair(fixture, &pair);
}

/* Appends extents whose product is `size`; some may be 1. Returns the new order. */
static int factorize(rng_state *rng, int64_t size, int order, int64_t *extents)
{
    for (int split_count = random_int(rng, 0, 2); split_count > 0 && size > 0; split_count--) {
        int64_t factor = random_int(rng, 1, (int)weft_min(size, 12));
        while (size % factor != 0)
            factor--;
        size /= extents[order++] = factor;
    }
    extents[order] = size;
    return order + 1;
}

/* Returns the end of the group that starts at `next` in a symmetry string. */
static const char *find_group_end(const char *next)
{
    int depth = 0;
    do
        depth += (strchr("([", *next) != NULL) - (strchr(")]", *next) != NULL);
    while (*++next && depth > 0);
    return next;
}

/* Groups keep their modes, and mostly their brackets. The modes between them are factorized anew. */
static reference_tensor generate_reshaped(property_fixture *fixture, const reference_tensor *a)
{
    char spec[SPEC_SIZE];
    weft_string_buffer text = weft_string_init(spec, sizeof spec);
    label_extents label_sizes = {{0}};
    int64_t *extents = &label_sizes.by_label['a'];
    const int64_t *input_extents = a->extents;
    int order = 0;
    for (const char *next = a->symmetry; *next;) {
        if (*next == 'x') {
            int64_t size = 1;
            for (; *next == 'x'; next++)
                size *= *input_extents++;
            for (const int end = factorize(&fixture->rng, size, order, extents); order < end; order++)
                weft_string_append(&text, "%c", 'a' + order);
            continue;
        }
        const bool keeps_symmetry = random_bool(&fixture->rng, 75);
        for (const char *end = find_group_end(next); next < end; next++)
            if (*next == 'x') {
                weft_string_append(&text, "%c", 'a' + order);
                extents[order++] = *input_extents++;
            } else if (keeps_symmetry) {
                weft_string_append(&text, "%c", *next);
            }
    }
    return reference_create_random(a->type, spec, &label_sizes, fixture->seed);
}

void test_reshape(property_fixture *fixture)
{
    const reference_tensor a = generate_reference(fixture), b = generate_reshaped(fixture, &a);
    tensor_pair pair = random_bool(&fixture->rng, 50) ? create_pair(fixture, a, b) : create_pair(fixture, b, a);
    CHECK_OK(weft_tensor_reshape(pair.x, pair.y));
    expect_sum(fixture, &pair, 1, 0, "the reshaped tensor");
    destroy_pair(fixture, &pair);
}

/* The subworld is a random subset of the ranks, in a permuted order. */
void test_subworld(property_fixture *fixture)
{
    tensor_pair pair = generate_pair(fixture);
    const int root = random_int(&fixture->rng, 0, get_rank_count(fixture->comm) - 1),
              member_percent = random_int(&fixture->rng, 20, 140);
    rng_state local_rng = rng_init(fixture->seed, 100 + (uint64_t)get_rank(fixture->comm));
    const bool is_member = get_rank(fixture->comm) == root || random_bool(&local_rng, member_percent);
    property_fixture subworld = *fixture;
    MPI_Comm_split(fixture->comm, is_member ? 0 : MPI_UNDEFINED, random_int(&local_rng, 0, 2), &subworld.comm);
    tensor_pair subworld_pair = {pair.a, generate_reference_like(fixture, &pair.a), NULL, NULL};
    if (is_member) {
        subworld.world = create_world(subworld.comm, fixture->seed % 2 ? "replicate_below=0" : "shared_memory=off");
        subworld_pair.y = generate_tensor(&subworld, &subworld_pair.b);
    }
    CHECK_OK(weft_tensor_copy_to_world(pair.x, subworld_pair.y));
    if (is_member)
        expect_sum(&subworld, &subworld_pair, 1, 0, "the subworld tensor");
    MPI_Bcast(subworld_pair.b.values, (int)subworld_pair.b.size, MPI_C_DOUBLE_COMPLEX, root, fixture->comm);

    const bool adds = random_bool(&fixture->rng, 50);
    CHECK_OK(weft_tensor_add_from_world(adds ? 0.5 : 1, subworld_pair.y, adds ? -2 : 0, pair.y));
    expect_sum(fixture, &(tensor_pair){subworld_pair.b, pair.b, NULL, pair.y}, adds ? 0.5 : 1, adds ? -2 : 0,
               "the parent world's tensor");
    if (is_member) {
        weft_world_destroy(subworld.world);
        MPI_Comm_free(&subworld.comm);
    }
    reference_destroy(&subworld_pair.b);
    destroy_pair(fixture, &pair);
}

/* Gives every element the value of its ascending ordering. */
static void expand_unique_elements(reference_tensor *reference)
{
    for (int64_t key = 0, canonical; key < reference->size; key++) {
        const int sign = reference_get_canonical_key(reference, key, &canonical);
        reference->values[key] = sign * reference->values[canonical];
    }
}

void test_accumulate(property_fixture *fixture)
{
    reference_tensor reference = generate_reference(fixture);
    weft_tensor *tensor = generate_tensor(fixture, &reference);
    const int max_count = reference.size == 0 ? 0 : random_bool(&fixture->rng, 10) ? 40000 : 300;
    int64_t *keys = checked_calloc(max_count, sizeof *keys), count = 0;
    void *values = checked_calloc(max_count, (size_t)weft_type_get_size(reference.type));
    for (int rank = 0; rank < get_rank_count(fixture->comm); rank++)
        for (int remaining_count = random_int(&fixture->rng, 0, max_count); remaining_count > 0; remaining_count--) {
            int64_t key = random_int(&fixture->rng, 0, (int)reference.size - 1), canonical;
            const int sign = reference_get_canonical_key(&reference, key, &canonical),
                      real = sign * random_int(&fixture->rng, -8, 8);
            const double complex value = real + I * weft_type_is_complex(reference.type) * sign;
            reference.values[canonical] += sign * value;
            if (rank == get_rank(fixture->comm)) {
                keys[count] = key;
                set_element(reference.type, values, count++, value);
            }
        }
    CHECK_OK(weft_tensor_accumulate(tensor, count, keys, values));
    expand_unique_elements(&reference);
    expect_tensor_near(fixture, tensor, &reference, 512, "the tensor with the values added");
    free(keys);
    free(values);
    weft_tensor_destroy(tensor);
    reference_destroy(&reference);
}

static double get_key_weight(int64_t key)
{
    return (double)(key % 13 - 6);
}

typedef struct {
    const reference_tensor *shape;
    bool reads_output;
} update_context;

/* The result depends differently on the old value, the input and the indices. */
static void update_fiber(const weft_fiber *fiber, void *context)
{
    const update_context *update = context;
    const reference_tensor *reference = update->shape;
    for (int64_t k = 0; k < fiber->count; k++) {
        int64_t key = 0;
        for (int mode = reference->order - 1; mode >= 0; mode--)
            key = key * reference->extents[mode] + weft_fiber_index(fiber, mode, k);
        set_element(reference->type, fiber->values, k,
                    get_key_weight(key) +
                        (update->reads_output ? 2 * get_element(reference->type, fiber->values, k) : 0) -
                        (fiber->inputs ? get_element(reference->type, fiber->inputs, k) : 0));
    }
}

static void expect_update(const property_fixture *fixture, tensor_pair *pair, bool reads_output, bool has_input,
                          const char *description)
{
    for (int64_t key = 0; key < pair->b.size; key++)
        pair->b.values[key] =
            get_key_weight(key) + 2 * reads_output * pair->b.values[key] - has_input * pair->a.values[key];
    expand_unique_elements(&pair->b);
    expect_tensor_near(fixture, pair->y, &pair->b, 8, description);
}

void test_elementwise(property_fixture *fixture)
{
    tensor_pair pair = generate_pair(fixture);
    CHECK_OK(weft_tensor_combine(pair.x, pair.y, update_fiber, &(update_context){&pair.b, true}));
    expect_update(fixture, &pair, true, true, "the combined tensor");
    CHECK_OK(weft_tensor_map(pair.y, update_fiber, &(update_context){&pair.b, true}));
    expect_update(fixture, &pair, true, false, "the mapped tensor");
    CHECK_OK(weft_tensor_fill(pair.y, update_fiber, &(update_context){&pair.b, false}));
    expect_update(fixture, &pair, false, false, "the filled tensor");
    destroy_pair(fixture, &pair);
}

/* Checks the stored elements of a local array. Doubles and counts them on a primary; poisons them on a replica. */
static int64_t double_local_array(const weft_tensor *tensor, const weft_block *block, const reference_tensor *reference)
{
    int64_t size = block->data != NULL, stored_count = 0;
    for (int mode = 0; mode < reference->order; mode++)
        size *= block->counts[mode];
    for (int64_t index = 0; index < size; index++) {
        int64_t key = 0, sum = 0, stride = 1, remaining_index = index, canonical, positions[WEFT_MAX_ORDER];
        bool has_terms = true;
        for (int mode = 0; mode < reference->order;
             remaining_index /= block->counts[mode], stride *= reference->extents[mode++]) {
            const int64_t position = positions[mode] = remaining_index % block->counts[mode],
                          term = weft_tensor_local_offset(tensor, mode, position);
            CHECK(reference_is_grouped(reference, mode) ? block->strides[mode] == 0
                                                        : term == position * block->strides[mode]);
            CHECK(term >= 0 || (reference->pair_symmetries[mode].bracket && reference->brackets[mode]));
            key += weft_tensor_local_index(tensor, mode, position) * stride;
            sum += term;
            has_terms &= term >= 0;
        }
        const int64_t offset = weft_tensor_local_element(tensor, positions);
        const bool is_stored = reference_get_canonical_key(reference, key, &canonical) != 0 && canonical == key;
        CHECK(is_stored ? offset >= 0 && (!has_terms || offset == sum) : offset == -1);
        if (!is_stored)
            continue;
        CHECK(get_element(reference->type, block->data, offset) == reference->values[key]);
        set_element(reference->type, block->data, offset, block->primary ? 2 * reference->values[key] : NAN);
        stored_count += block->primary;
    }
    return stored_count;
}

void test_borrow(property_fixture *fixture)
{
    reference_tensor reference = generate_reference(fixture);
    weft_tensor *tensor = generate_tensor(fixture, &reference);
    weft_block block;
    weft_tensor_info info;
    CHECK_OK(weft_tensor_borrow(tensor, &block));
    int64_t stored_count = double_local_array(tensor, &block, &reference);
    CHECK_OK(weft_tensor_return(tensor));
    MPI_Allreduce(MPI_IN_PLACE, &stored_count, 1, MPI_INT64_T, MPI_SUM, fixture->comm);
    CHECK_OK(weft_tensor_get_info(tensor, &info));
    CHECK(stored_count == info.unique_size && info.size == reference.size);
    for (int64_t key = 0; key < reference.size; key++)
        reference.values[key] *= 2;
    expect_tensor_equals(fixture->comm, tensor, &reference, "the returned tensor");
    weft_tensor_destroy(tensor);
    reference_destroy(&reference);
}

static void expect_scalar(const property_fixture *fixture, weft_scalar actual, double complex expected,
                          double tolerance, const char *description)
{
    CHECK_THAT(is_same_on_all_ranks(fixture->comm, &actual, sizeof actual), "ranks differ on %s", description);
    CHECK_THAT((actual.real == creal(expected) || fabs(actual.real - creal(expected)) <= tolerance) &&
                   fabs(actual.imag - cimag(expected)) <= tolerance,
               "%s is %.17g%+.17gi, expected %.17g%+.17gi", description, actual.real, actual.imag, creal(expected),
               cimag(expected));
}

void test_reductions(property_fixture *fixture)
{
    tensor_pair pair = generate_pair(fixture);
    double complex dot = 0, sum = 0;
    double norms[3] = {0}, minimum = INFINITY, maximum = -INFINITY;
    for (int64_t key = 0; key < pair.a.size; key++) {
        const double complex value = pair.a.values[key];
        dot += conj(value) * pair.b.values[key];
        sum += value;
        norms[WEFT_NORM_1] += cabs(value);
        norms[WEFT_NORM_2] = hypot(norms[WEFT_NORM_2], cabs(value));
        norms[WEFT_NORM_MAX] = fmax(norms[WEFT_NORM_MAX], cabs(value));
        minimum = fmin(minimum, creal(value));
        maximum = fmax(maximum, creal(value));
    }
    const double tolerance_scale = 256 * norms[WEFT_NORM_1];
    weft_scalar actual;
    CHECK_OK(weft_tensor_dot(pair.x, pair.y, &actual));
    expect_scalar(fixture, actual, dot,
                  tolerance_scale * (weft_type_is_double(pair.a.type) ? DBL_EPSILON : FLT_EPSILON / 32),
                  "the dot product");
    CHECK_OK(weft_tensor_sum(pair.x, &actual));
    expect_scalar(fixture, actual, sum, tolerance_scale * DBL_EPSILON, "the sum");
    actual.imag = 0;
    for (weft_norm kind = WEFT_NORM_1; kind <= WEFT_NORM_MAX; kind++) {
        CHECK_OK(weft_tensor_norm(pair.x, kind, &actual.real));
        expect_scalar(fixture, actual, norms[kind], tolerance_scale * DBL_EPSILON, "a norm");
    }
    if (!weft_type_is_complex(pair.a.type)) {
        CHECK_OK(weft_tensor_min(pair.x, &actual.real));
        expect_scalar(fixture, actual, minimum, 0, "the minimum");
        CHECK_OK(weft_tensor_max(pair.x, &actual.real));
        expect_scalar(fixture, actual, maximum, 0, "the maximum");
    }
    destroy_pair(fixture, &pair);
}

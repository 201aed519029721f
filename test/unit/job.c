/* A job run by one worker, on local arrays that are contiguous as in shared memory. */
#include "kernel/driver/job.h"
#include "coll/pool.h"
#include "harness/check.h"
#include "harness/rng.h"
#include "mapping/notation.h"
#include "reference/conversion.h"
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { RANK_COUNT = 2 };

/* Returns zero-initialized local arrays for the new layout. */
static double *set_operand_mapping(expression_fixture *fixture, int operand, const char *mapping)
{
    weft_layout *layout = &fixture->layouts[operand];
    const weft_shape shape = layout->shape;
    cr_assert_eq(weft_layout_parse(layout, &shape, RANK_COUNT, mapping), WEFT_OK, "%s", weft_last_error());
    weft_labels_analyze(&fixture->analysis, &fixture->signature);
    return checked_calloc(RANK_COUNT * layout->local_size, sizeof(double));
}

static int64_t count_nonzero(const double *values, int64_t count)
{
    int64_t nonzero = 0;
    for (int64_t v = 0; v < count; v++)
        nonzero += values[v] != 0;
    return nonzero;
}

/* Tiles within one local array of the output are written in place; those that span two go through a buffer. */
Test(job, broadcast_stays_within_its_measured_workspace)
{
    expression_fixture fixture;
    expression_fixture_init(&fixture, "i->ijk", EXTENTS(['i'] = 20, ['j'] = 30, ['k'] = 3));
    double *input = set_operand_mapping(&fixture, 0, "2: p0"),
           *output = set_operand_mapping(&fixture, WEFT_OUTPUT, "2: -, p0/17, -");
    for (int64_t i = 0; i < fixture.shapes[0].size; i++)
        input[i] = 1;

    const weft_processor processor = create_single_rank_machine().processor;
    weft_job job;
    weft_job_workspace workspace = {0};
    weft_job_init(&job, &fixture.analysis.problem, 1, &processor);
    job.stages[0].tiling.lengths[fixture.analysis.problem.views[WEFT_OUTPUT].index_of[1]] = 4;
    weft_job_measure_workspace(&job, &workspace);
    const int64_t stored = RANK_COUNT * fixture.layouts[WEFT_OUTPUT].local_size,
                  used = workspace.scratch / (int64_t)sizeof(double);
    double *scratch = checked_calloc(used + stored, sizeof *scratch);
    const weft_worker worker = {.state = checked_calloc(workspace.state, 1), .scratch = (char *)scratch};
    const weft_job_data data = {{{.data = (char *)input}, [WEFT_OUTPUT] = {.data = (char *)output}},
                                .alpha = weft_scalar_from_real(1)};
    weft_job_run(&job, 0, &data, &worker);

    cr_expect_eq(count_nonzero(output, stored), fixture.shapes[WEFT_OUTPUT].size);
    cr_expect_eq(count_nonzero(scratch + used, stored), 0, "written past the scratch");
    free(input);
    free(output);
    free(scratch);
    free(worker.state);
}

/* A product with M, N, K and batch labels, in a random order in each operand. */
static void generate_product(expression_fixture *fixture, rng_state *rng, weft_type type)
{
    char text[] = "abklmx,ijklmx->abijx";
    for (char *labels = text; *labels; labels += strspn(labels, ",->"))
        for (int remaining_count = (int)strcspn(labels, ",-"); remaining_count > 0; remaining_count--, labels++) {
            char *other = labels + (random_bool(rng, 50) ? random_int(rng, 0, remaining_count - 1) : 0);
            const char label = *other;
            *other = *labels;
            *labels = label;
        }
    label_extents extents = {{0}};
    for (const char *label = "abijklmx"; *label; label++)
        extents.by_label[(int)*label] = random_int(rng, 2, *label == 'a' ? 21 : *label == 'i' ? 10 : 3);
    expression_fixture_init(fixture, text, &extents);
    fixture->signature.type = type;
    weft_labels_analyze(&fixture->analysis, &fixture->signature);
}

/* Appends the indices in any order, and returns their number. */
static int generate_bundle(rng_state *rng, weft_tiling *tiling, weft_bitset indices)
{
    int members[WEFT_MAX_INDICES], count = 0;
    WEFT_FOR_EACH (i, indices)
        members[count++] = i;
    random_shuffle(rng, members, count);
    for (int member = 0; member < count; member++)
        tiling->kernel_order[tiling->count++] = (uint8_t)members[member];
    return count;
}

/* Any tiling that a strategy file can specify. */
static weft_tiling generate_tiling(rng_state *rng, const weft_problem *problem)
{
    weft_tiling tiling = {.method = WEFT_METHOD_GEMM, .left_input = random_int(rng, 0, 1)};
    const weft_bitset a = problem->views[tiling.left_input].indices, b = problem->views[!tiling.left_input].indices,
                      c = problem->views[WEFT_OUTPUT].indices;
    tiling.m_count = generate_bundle(rng, &tiling, a & ~b);
    tiling.n_count = generate_bundle(rng, &tiling, b & ~a);
    tiling.k_count = generate_bundle(rng, &tiling, a & b & ~c);
    generate_bundle(rng, &tiling, a & b & c);
    tiling.exceeds_cache = random_bool(rng, 20);
    tiling.uses_blas = random_bool(rng, 20);
    tiling.vector_index_count = tiling.uses_blas ? tiling.m_count : random_int(rng, 1, tiling.m_count);
    weft_problem_get_lengths(problem, tiling.lengths);
    for (int i = 0; i < problem->index_count; i++)
        if (random_bool(rng, 40))
            tiling.lengths[i] = random_int(rng, 1, (int)tiling.lengths[i]);
    return tiling;
}

/* Reads as NaN and as -1, and so does the margin that the pool would give it. */
static char *allocate_poisoned(int64_t bytes)
{
    const size_t size = (size_t)bytes + WEFT_READABLE_MARGIN;
    return memset(checked_calloc(1, size), 0xff, size);
}

/* Small integers, so that results are exact. */
static char *generate_values(rng_state *rng, weft_type type, reference_tensor *reference)
{
    char *array = allocate_poisoned(reference->size * weft_type_get_size(type));
    reference->values = checked_calloc(reference->size, sizeof *reference->values);
    for (int64_t key = 0; key < reference->size; key++) {
        reference->values[key] = random_int(rng, -4, 4);
        reference->values[key] += I * random_int(rng, 0, weft_type_is_complex(type));
        set_element(type, array, key, reference->values[key]);
    }
    return array;
}

/* The second run resumes from the state of the first. */
static int64_t count_mismatches(uint64_t seed, weft_isa isa, weft_type type)
{
    rng_state rng = rng_init(seed, type);
    expression_fixture fixture;
    generate_product(&fixture, &rng, type);
    weft_processor processor = create_single_rank_machine().processor;
    processor.isa = isa;
    processor.cache_size = 1 << random_int(&rng, 10, 16);
    const weft_job_strategy strategy = {WEFT_SINGLE_WORKER, generate_tiling(&rng, &fixture.analysis.problem)};
    weft_job job;
    weft_job_workspace workspace = {0};
    weft_job_init_from_strategy(&job, &fixture.analysis.problem, 1, &processor, &strategy);
    weft_job_measure_workspace(&job, &workspace);

    weft_job_data data = {.alpha = weft_scalar_from_real(2), .beta = weft_scalar_from_real(random_int(&rng, -1, 1))};
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        data.operands[operand].data = generate_values(&rng, type, &fixture.shapes[operand]);
    weft_worker worker = {.state = allocate_poisoned(workspace.state), .scratch = allocate_poisoned(workspace.scratch)};
    reference_tensor *expected = &fixture.shapes[WEFT_OUTPUT];
    int64_t mismatch_count = 0;
    for (int run = 0; run < 2; run++, worker.reuses_state = true) {
        weft_job_run(&job, 0, &data, &worker);
        reference_accumulate(data.alpha.real, fixture.shapes, 2, data.beta.real, expected);
        for (int64_t key = 0; key < expected->size; key++)
            mismatch_count += get_element(type, data.operands[WEFT_OUTPUT].data, key) != expected->values[key];
    }
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        free(data.operands[operand].data);
        reference_destroy(&fixture.shapes[operand]);
    }
    free(worker.state);
    free(worker.scratch);
    return mismatch_count;
}

Test(job, any_tiling_computes_the_product_in_a_poisoned_workspace)
{
    for (weft_isa isa = WEFT_PORTABLE; isa <= weft_isa_detect(); isa++)
        for (weft_type type = WEFT_F32; type <= WEFT_C128; type++)
            for (int seed = 0; seed < 100; seed++)
                cr_assert_eq(count_mismatches((uint64_t)seed, isa, type), 0, "seed %d, %s, %s", seed,
                             weft_isa_get_name(isa), weft_type_get_name(type));
}

/* Times products that a symmetry halves, each against the same product on dense tensors. An argument such
 * as 14 chooses the first and the fourth. */
#include "timing.h"

#include <string.h>

enum { OPERAND_COUNT = 3, MIN_ROUNDS = 3, SECONDS_PER_CASE = 3 };

typedef struct {
    const char *symmetries[OPERAND_COUNT]; /* the letters are the labels; a NULL second input repeats the first */
    int64_t virtuals, occupied;            /* the extents of a to f, and of the other labels */
} product;

static const product PRODUCTS[] = {{{"(ae|bf)", "(ei|fj)", "(ai|bj)"}, 64, 20},
                                   {{"(ae|bf)", "(ei|fj)", "(ai|bj)"}, 100, 20},
                                   {{"((ae)|(bf))", "(ei|fj)", "(ai|bj)"}, 64, 20},
                                   {{"ak", NULL, "(ab)"}, 2000, 2000},
                                   {{"ak", NULL, "(ab)"}, 4000, 1000},
                                   {{"ak", NULL, "(ab)"}, 600, 20000}};

typedef struct {
    weft_tensor *tensors[OPERAND_COUNT];
    char labels[OPERAND_COUNT][WEFT_MAX_ORDER + 1];
} operand_set;

static void create_operand(weft_world *world, const product *p, int operand, bool is_dense, operand_set *operands)
{
    const char *symmetry = p->symmetries[operand];
    int64_t extents[WEFT_MAX_ORDER];
    int order = 0;
    for (const char *next = symmetry; *next; next++)
        if (!strchr("(|)", *next)) {
            operands->labels[operand][order] = *next;
            extents[order++] = *next <= 'f' ? p->virtuals : p->occupied;
        }
    require(
        weft_tensor_create(world, WEFT_F64, order, extents, is_dense ? NULL : symmetry, &operands->tensors[operand]));
    require(weft_tensor_fill_random(operands->tensors[operand], (uint64_t)operand));
}

static operand_set create_operands(weft_world *world, const product *p, bool is_dense)
{
    operand_set operands = {.labels = {[1] = "bk"}};
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (p->symmetries[operand])
            create_operand(world, p, operand, is_dense, &operands);
    return operands;
}

static void contract_operands(void *context)
{
    const operand_set *f = context;
    require(weft_contract(1, f->tensors[0], f->labels[0], f->tensors[f->tensors[1] != NULL], f->labels[1], 0,
                          f->tensors[2], f->labels[2]));
}

static void time_product(weft_world *world, const product *p)
{
    operand_set operand_sets[] = {create_operands(world, p, true), create_operands(world, p, false)};
    benchmark benchmarks[] = {{.run = contract_operands, &operand_sets[0], 0},
                              {.run = contract_operands, &operand_sets[1], 0}};
    run_benchmarks(benchmarks, 2, MIN_ROUNDS, SECONDS_PER_CASE);
    print_on_root("%s,%s->%s\t%ld\t%ld\t%.4f\t%.4f\t%.2f\n", p->symmetries[0],
                  p->symmetries[1] ? p->symmetries[1] : operand_sets[1].labels[1], p->symmetries[2], (long)p->virtuals,
                  (long)p->occupied, benchmarks[0].seconds, benchmarks[1].seconds,
                  benchmarks[0].seconds / benchmarks[1].seconds);
    for (int f = 0; f < 2; f++)
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            weft_tensor_destroy(operand_sets[f].tensors[operand]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    weft_world *world;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    print_on_root("# expression\ta to f\tothers\tdense seconds\tpacked seconds\tgain\n");
    for (size_t p = 0; p < sizeof PRODUCTS / sizeof *PRODUCTS; p++)
        if (argc < 2 || strchr(argv[1], (int)('1' + p)))
            time_product(world, &PRODUCTS[p]);
    weft_world_destroy(world);
    MPI_Finalize();
    return 0;
}

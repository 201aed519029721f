/* Makes the blocks of the Hamiltonian, from a molecule or from a formula. */
#include "hamiltonian.h"

#include "program.h"

#include <stdlib.h>

enum { MAX_BLOCKS = 11, MAX_TERMS = 2 };

/* A multiple of f(pq) or (pq|rs), with the block's mode numbers in place of p, q, r and s. */
typedef struct {
    double factor;
    const char *modes;
} term;

typedef struct {
    weft_tensor **tensor;
    const char *spaces;
    term terms[MAX_TERMS];
    int order;
    bool is_virtual[4];
} block;

/* Past the last block, `tensor` is NULL. */
static block get_block(hamiltonian *h, int number)
{
    const term fock = {1, "01"}, coulomb = {1, "0123"}, direct = {1, "0213"}, exchange = {-1, "0312"};
    const block in_spin_orbitals[MAX_BLOCKS + 1] = {
        {&h->vvvv, "[vv][vv]", .terms = {direct, exchange}},
        {&h->vvvo, "[vv]vo", .terms = {direct, exchange}},
        {&h->vvoo, "[vv][oo]", .terms = {direct, exchange}},
        {&h->vovo, "vovo", .terms = {direct, exchange}},
        {&h->vooo, "vo[oo]", .terms = {direct, exchange}},
        {&h->oooo, "[oo][oo]", .terms = {direct, exchange}},
        {&h->fvv, "vv", .terms = {fock}},
        {&h->fvo, "vo", .terms = {fock}},
        {&h->foo, "oo", .terms = {fock}},
    };
    const block in_spatial_orbitals[MAX_BLOCKS + 1] = {
        {&h->vvvv_plus, "((vv)|(vv))", .terms = {{0.5, "0213"}, {0.5, "0312"}}},
        {&h->vvvv, "([vv]|[vv])", .terms = {{0.5, "0213"}, {-0.5, "0312"}}},
        {&h->vvvo, "(vv)vo", .terms = {coulomb}},
        {&h->vvoo, "(vv)(oo)", .terms = {coulomb}},
        {&h->vovo, "(vo|vo)", .terms = {coulomb}},
        {&h->Lvovo, "(vo|vo)", .terms = {{2, "0123"}, {-1, "0321"}}},
        {&h->vooo, "vo(oo)", .terms = {coulomb}},
        {&h->oooo, "((oo)|(oo))", .terms = {coulomb}},
        {&h->fvv, "vv", .terms = {fock}},
        {&h->fvo, "vo", .terms = {fock}},
        {&h->foo, "oo", .terms = {fock}},
    };
    block b = h->is_spatial ? in_spatial_orbitals[number] : in_spin_orbitals[number];
    for (const char *letter = b.spaces; letter && *letter; letter++)
        if (*letter == 'o' || *letter == 'v')
            b.is_virtual[b.order++] = *letter == 'v';
    return b;
}

weft_tensor *create_block(const hamiltonian *h, const char *spaces)
{
    int64_t extents[WEFT_MAX_ORDER], *next = extents;
    for (const char *letter = spaces; *letter; letter++)
        if (*letter == 'o' || *letter == 'v')
            *next++ = *letter == 'o' ? h->o : h->v;
    return create_tensor(spaces, extents);
}

static double *extract_diagonal(double factor, const weft_tensor *matrix, int64_t size)
{
    double *elements = allocate(size, sizeof *elements);
    weft_tensor *diagonal = create_tensor("p", &size);
    require(weft_sum(factor, matrix, "pp", 0, diagonal, "p"));
    require(weft_tensor_read_all(diagonal, elements));
    weft_tensor_destroy(diagonal);
    return elements;
}

typedef void block_filler(const hamiltonian *h, const block *b, const molecule *m);

static hamiltonian build_hamiltonian(int64_t o, int64_t v, bool is_spatial, block_filler *fill, const molecule *m)
{
    hamiltonian h = {is_spatial, .o = o, .v = v};
    for (int number = 0; get_block(&h, number).tensor; number++) {
        const block b = get_block(&h, number);
        *b.tensor = create_block(&h, b.spaces);
        fill(&h, &b, m);
    }
    h.occupied_terms = extract_diagonal(1, h.foo, o);
    h.virtual_terms = extract_diagonal(-1, h.fvv, v);
    return h;
}

void destroy_hamiltonian(hamiltonian *h)
{
    for (int number = 0; get_block(h, number).tensor; number++)
        weft_tensor_destroy(*get_block(h, number).tensor);
    free(h->occupied_terms);
    free(h->virtual_terms);
}

/* ---- From a molecule ---- */

static weft_selection select_spatial_orbitals(const molecule *m, bool is_virtual)
{
    return is_virtual ? weft_among(m->orbitals - m->occupied, m->order + m->occupied)
                      : weft_among(m->occupied, m->order);
}

/* Each space has its alpha orbitals first. */
static weft_selection select_spin_orbitals(const hamiltonian *h, bool is_virtual, int spin)
{
    const int64_t half = (is_virtual ? h->v : h->o) / 2;
    return weft_between(spin * half, (spin + 1) * half);
}

/* Adds a term to a block: in spin orbitals, in each way that gives the two modes of every electron one spin. */
static void add_term(const hamiltonian *h, const block *b, const molecule *m, term t)
{
    const int spin_cases = h->is_spatial ? 1 : 1 << b->order / 2;
    for (int spins = 0; spins < spin_cases; spins++) {
        weft_selection source[4], target[4];
        for (int position = 0; position < b->order; position++) {
            const int mode = t.modes[position] - '0', electron = position / 2;
            source[position] = select_spatial_orbitals(m, b->is_virtual[mode]);
            target[mode] =
                h->is_spatial ? weft_all() : select_spin_orbitals(h, b->is_virtual[mode], spins >> electron & 1);
        }
        const weft_tensor *integrals = b->order == 2 ? m->fock : m->repulsion;
        require(weft_evaluate(&(weft_expression){.alpha = {t.factor, 0},
                                                 .input_count = 1,
                                                 .inputs = {{integrals, t.modes, .box = source}},
                                                 .beta = {1, 0},
                                                 .output = *b->tensor,
                                                 .output_labels = b->order == 2 ? "01" : "0123",
                                                 .output_box = target}));
    }
}

static void fill_from_molecule(const hamiltonian *h, const block *b, const molecule *m)
{
    for (int k = 0; k < MAX_TERMS && b->terms[k].modes; k++)
        add_term(h, b, m, b->terms[k]);
}

hamiltonian create_hamiltonian(const molecule *m, bool is_spatial)
{
    const int64_t spins = is_spatial ? 1 : 2;
    hamiltonian h =
        build_hamiltonian(spins * m->occupied, spins * (m->orbitals - m->occupied), is_spatial, fill_from_molecule, m);
    h.reference_energy = m->energy;
    return h;
}

/* ---- From a formula, in which the occupied orbitals come first ---- */

static double get_synthetic_energy(const hamiltonian *h, int64_t p)
{
    return p < h->o ? -2 + (double)p / (double)h->o : 1 + 2 * (double)(p - h->o) / (double)h->v;
}

/* (pq|rs), with all eight symmetries, and weak enough at any size for the iteration to converge. */
static double get_synthetic_repulsion(const hamiltonian *h, int64_t p, int64_t q, int64_t r, int64_t s)
{
    const int64_t pq = (p + 2) * (q + 2) + p + q, rs = (r + 2) * (s + 2) + r + s;
    return (double)((pq * rs + pq + rs) % 1009 - 504) / 1008 / (double)(h->o + h->v);
}

static double get_synthetic_term(const hamiltonian *h, term t, const int64_t *orbitals)
{
    const int64_t p = orbitals[t.modes[0] - '0'], q = orbitals[t.modes[1] - '0'];
    if (!t.modes[2])
        return p == q ? t.factor * get_synthetic_energy(h, p) : 0;
    return t.factor * get_synthetic_repulsion(h, p, q, orbitals[t.modes[2] - '0'], orbitals[t.modes[3] - '0']);
}

typedef struct {
    const hamiltonian *h;
    const block *b;
} synthetic_block;

static void fill_fiber(const weft_fiber *fiber, void *context)
{
    const synthetic_block *state = context;
    double *values = fiber->values;
    for (int64_t k = 0; k < fiber->count; k++) {
        int64_t p[4] = {0};
        for (int mode = 0; mode < state->b->order; mode++)
            p[mode] = weft_fiber_index(fiber, mode, k) + (state->b->is_virtual[mode] ? state->h->o : 0);
        values[k] = 0;
        for (int n = 0; n < MAX_TERMS && state->b->terms[n].modes; n++)
            values[k] += get_synthetic_term(state->h, state->b->terms[n], p);
    }
}

static void fill_from_formula(const hamiltonian *h, const block *b, const molecule *unused)
{
    (void)unused;
    require(weft_tensor_fill(*b->tensor, fill_fiber, &(synthetic_block){h, b}));
}

hamiltonian create_synthetic_hamiltonian(int64_t o, int64_t v, bool is_spatial)
{
    hamiltonian h = build_hamiltonian(o, v, is_spatial, fill_from_formula, NULL);
    const double electrons = is_spatial ? 2 : 1; /* in an orbital */
    for (int64_t i = 0; i < o; i++) {
        double repulsion = 0;
        for (int64_t j = 0; j < o; j++)
            repulsion += electrons * get_synthetic_repulsion(&h, i, i, j, j) - get_synthetic_repulsion(&h, i, j, j, i);
        h.reference_energy += electrons * (get_synthetic_energy(&h, i) - repulsion / 2);
    }
    return h;
}

/* ---- Denominators ---- */

void divide_by_denominators(const hamiltonian *h, const char *spaces, const int64_t *occupied_offsets,
                            weft_tensor *excitation)
{
    const double *terms[WEFT_MAX_ORDER];
    for (int mode = 0; spaces[mode]; mode++)
        terms[mode] =
            spaces[mode] == 'v' ? h->virtual_terms : h->occupied_terms + (occupied_offsets ? *occupied_offsets++ : 0);
    require(weft_tensor_divide(excitation, 0, terms));
}

/* Finds which orbitals are occupied, which a file does not say, and checks that they are canonical. */
#include "molecule.h"

#include "arguments.h"
#include "brillouin.h"
#include "program.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In hartree. Loosely converged orbitals stay well below it, and localised or wrong ones far above. */
static const double max_off_diagonal = 1e-4;

/* With occupations of 0 or 1, a determinant's energy is the sum of 2 h(p) n(p) and of g(p,q) n(p) n(q). */
typedef struct {
    int64_t size;
    double *h, *g, *n;
    double *f; /* the Fock diagonal */
} determinant;

static double *gather_and_destroy(weft_tensor *tensor, int64_t count)
{
    double *elements = allocate(count, sizeof *elements);
    require(weft_tensor_read_all(tensor, elements));
    weft_tensor_destroy(tensor);
    return elements;
}

static determinant create_determinant(const molecule *m)
{
    const int64_t size = m->orbitals;
    weft_tensor *h = create_tensor("p", &size), *g = create_tensor("pq", (int64_t[]){size, size});
    require(weft_sum(1, m->core, "pp", 0, h, "p"));
    require(weft_sum(2, m->repulsion, "ppqq", 0, g, "pq"));
    require(weft_sum(-1, m->repulsion, "pqpq", 1, g, "pq"));
    determinant d = {size, .h = gather_and_destroy(h, size)};
    d.g = gather_and_destroy(g, size * size);
    d.n = allocate(size, sizeof *d.n);
    d.f = allocate(size, sizeof *d.f);
    return d;
}

/* Also brings the Fock diagonal up to date. */
static double compute_determinant_energy(determinant *d)
{
    double energy = 0;
    for (int64_t p = 0; p < d->size; p++) {
        d->f[p] = d->h[p];
        for (int64_t q = 0; q < d->size; q++)
            d->f[p] += d->g[q + d->size * p] * d->n[q];
        energy += d->n[p] * (d->h[p] + d->f[p]);
    }
    return energy;
}

/* Moves the pair of electrons that lowers the energy most, if any does so by more than rounding could. */
static bool lower_energy(determinant *d)
{
    const int64_t size = d->size;
    double best = -1e-10 * (1 + fabs(compute_determinant_energy(d)));
    int64_t source = 0, target = 0;
    for (int64_t i = 0; i < size; i++)
        for (int64_t a = 0; a < size; a++) {
            const double change =
                2 * (d->f[a] - d->f[i]) + d->g[i + size * i] + d->g[a + size * a] - 2 * d->g[a + size * i];
            if (d->n[i] > d->n[a] && change < best && isfinite(change)) {
                best = change;
                source = i;
                target = a;
            }
        }
    d->n[source] -= 1;
    d->n[target] += 1;
    return source != target;
}

static int64_t *sort_occupied_first(const determinant *d, int64_t occupied)
{
    int64_t *order = allocate(d->size, sizeof *order);
    for (int64_t p = 0, next_occupied = 0, next_virtual = occupied; p < d->size; p++)
        order[d->n[p] > 0 ? next_occupied++ : next_virtual++] = p;
    print_on_root("%" PRId64 " orbitals, of which these are doubly occupied:", d->size);
    for (int64_t i = 0; i < occupied; i++)
        print_on_root(" %" PRId64, order[i] + 1);
    print_on_root("\n");
    return order;
}

static weft_tensor *build_fock(const molecule *m, const double *occupations)
{
    weft_tensor *n = create_tensor("r", &m->orbitals), *fock;
    require(weft_tensor_put_box(n, NULL, is_root_rank() ? occupations : NULL, NULL));
    require(weft_tensor_clone(m->core, &fock));
    require(weft_contract(2, m->repulsion, "pqrr", n, "r", 1, fock, "pq"));
    require(weft_contract(-1, m->repulsion, "prqr", n, "r", 1, fock, "pq"));
    weft_tensor_destroy(n);
    return fock;
}

static double compute_max_off_diagonal(const weft_tensor *fock)
{
    weft_tensor *off_diagonal;
    double max_element;
    require(weft_tensor_clone(fock, &off_diagonal));
    require(weft_sum(-1, fock, "pp", 1, off_diagonal, "pp"));
    require(weft_tensor_norm(off_diagonal, WEFT_NORM_MAX, &max_element));
    weft_tensor_destroy(off_diagonal);
    return max_element;
}

static void check_canonical(const weft_tensor *fock)
{
    const double max_element = compute_max_off_diagonal(fock);
    if (!(max_element <= max_off_diagonal))
        exit_with_error(
            "the Fock matrix has an off-diagonal element of %.1e, and at most %.0e is allowed: the orbitals "
            "are not canonical Hartree-Fock orbitals, integrals are missing, or others are occupied (see "
            "--occupied)",
            max_element, max_off_diagonal);
}

static bool is_canonical(const molecule *m, const double *occupations)
{
    weft_tensor *fock = build_fock(m, occupations);
    const double max_element = compute_max_off_diagonal(fock);
    weft_tensor_destroy(fock);
    return max_element <= max_off_diagonal;
}

static void occupy_first_orbitals(determinant *d, int64_t count)
{
    for (int64_t p = 0; p < d->size; p++)
        d->n[p] = p < count;
}

/* Whether every occupied orbital's energy is below every virtual one's. */
static bool satisfies_aufbau(determinant *d)
{
    double max_occupied = -INFINITY, min_virtual = INFINITY;
    compute_determinant_energy(d);
    for (int64_t p = 0; p < d->size; p++)
        if (d->n[p] > 0)
            max_occupied = fmax(max_occupied, d->f[p]);
        else
            min_virtual = fmin(min_virtual, d->f[p]);
    return max_occupied < min_virtual;
}

/* The determinant that the orbitals were optimized for need not have the lowest energy, as in stretched N2.
 * And by symmetry alone an excited one may be canonical, so the file's order must also satisfy aufbau. */
static void search_occupations(const molecule *m, determinant *d)
{
    occupy_first_orbitals(d, m->occupied);
    const bool is_file_order_canonical = is_canonical(m, d->n);
    if (is_file_order_canonical && satisfies_aufbau(d))
        return;
    while (lower_energy(d))
        continue;
    if (is_canonical(m, d->n))
        return;
    if (is_file_order_canonical)
        occupy_first_orbitals(d, m->occupied);
    else
        fit_occupations(m, d->n);
}

void find_reference(molecule *m, const char *occupied)
{
    determinant d = create_determinant(m);
    if (occupied)
        parse_orbitals(occupied, m->orbitals, m->occupied, d.n);
    else
        search_occupations(m, &d);
    m->energy = m->core_energy + compute_determinant_energy(&d);
    m->order = sort_occupied_first(&d, m->occupied);
    m->fock = build_fock(m, d.n);
    check_canonical(m->fock);
    free(d.h);
    free(d.g);
    free(d.n);
    free(d.f);
}

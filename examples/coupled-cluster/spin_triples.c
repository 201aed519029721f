/* Spin-orbital (T), a batch at a time: for one pair j < k, all i < j and all a < b < c.
 *
 *     W = P(i/jk) P(a/bc) [t2(aejk) <bc||ei> + <am||jk> t2(bcim)]
 *     V = P(i/jk) P(a/bc) t1(ai) <bc||jk>
 *     E = the sum over distinct triples of (W + V) W / D
 *
 * P(i/jk) is a loop over three cyclic orders. P(a/bc) is a factor and a projection, which is made once for
 * all terms, when their sum is copied into packed triples; a dot product with those needs none. */
#include "equations.h"

enum { P = 3, CYCLES = 3 };

/* The batch's occupied orbitals, in one of their cyclic orders, and its labels in that order. */
typedef struct {
    weft_selection i, j, k;
    const char *labels;
} cycle;

static double compute_batch_energy(const hamiltonian *h, amplitudes t, int64_t j, int64_t k, weft_tensor *w,
                                   weft_tensor *t3)
{
    const weft_selection all = weft_all(), is = weft_between(0, j), js = weft_between(j, j + 1),
                         ks = weft_between(k, k + 1);
    const cycle cycles[CYCLES] = {{is, js, ks, "abcijk"}, {js, ks, is, "abckij"}, {ks, is, js, "abcjki"}};
    for (const cycle *c = cycles; c < cycles + CYCLES; c++) {
        contract_boxes(P, (weft_input){t.doubles, "aejk", .box = BOX(all, all, c->j, c->k)},
                       (weft_input){h->vvvo, "bcei", .box = BOX(all, all, all, c->i)}, c > cycles, w, c->labels);
        contract_boxes(P, (weft_input){h->vooo, "amjk", .box = BOX(all, all, c->j, c->k)},
                       (weft_input){t.doubles, "bcim", .box = BOX(all, all, c->i, all)}, 1, w, c->labels);
    }
    require(weft_tensor_copy(w, t3));
    divide_by_denominators(h, "vvvooo", (int64_t[]){0, j, k}, t3);
    for (const cycle *c = cycles; c < cycles + CYCLES; c++)
        contract_boxes(P, (weft_input){t.singles, "ai", .box = BOX(all, c->i)},
                       (weft_input){h->vvoo, "bcjk", .box = BOX(all, all, c->j, c->k)}, 1, w, c->labels);
    return dot(w, t3) / 6; /* a dot product has all six orders of abc */
}

double compute_spin_orbital_triples(const hamiltonian *h, amplitudes t)
{
    progress triples_progress = start_progress("(T)", h->o * (h->o - 1) * (h->o - 2) / 6);
    double energy = 0;
    for (int64_t j = 1; j < h->o - 1; j++) {
        const int64_t extents[] = {h->v, h->v, h->v, j, 1, 1};
        weft_tensor *w = create_tensor("a[bc]ijk", extents), *t3 = create_tensor("[abc]ijk", extents);
        for (int64_t k = j + 1; k < h->o; k++) {
            energy += compute_batch_energy(h, t, j, k, w, t3);
            advance_progress(&triples_progress, j, energy);
        }
        weft_tensor_destroy(w);
        weft_tensor_destroy(t3);
    }
    return energy;
}

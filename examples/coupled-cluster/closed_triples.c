/* Closed-shell (T), for one i >= j >= k at a time. With the six orders of the pairs ai, bj and ck,
 *
 *     W(abc) = the sum over orders of (ai|be) t2(ejck) - t2(aibm) (mj|ck)
 *     V(abc) = W(abc) + t1(ai) (bj|ck) + t1(bj) (ai|ck) + t1(ck) (ai|bj)
 *     E = the sum over all ijk and abc of [2 V(abc) - V(bac)] [2 W(abc) - W(cba) - W(acb)] / 3D
 *
 * The two terms of W are one product, over an index p that runs through e and then m. */
#include "equations.h"

enum { ORDERS = 6, CYCLES = 3 };

/* The cyclic ones come first. */
static const char *const orders[ORDERS] = {"abc", "bca", "cab", "acb", "bac", "cba"};

typedef struct {
    const hamiltonian *h;
    const weft_tensor *t1;
    weft_tensor *left, *right; /* W's factors, (abpi) and (pcjk): dense, since each is read many times */
    weft_tensor *w, *t3, *overlap;
} triples;

static void set_box(double alpha, const weft_tensor *source, const char *source_labels, weft_tensor *target,
                    const char *target_labels, const weft_selection *box)
{
    require(weft_evaluate(&(weft_expression){.alpha = {alpha, 0},
                                             .input_count = 1,
                                             .inputs = {{source, source_labels}},
                                             .output = target,
                                             .output_labels = target_labels,
                                             .output_box = box}));
}

static triples init_triples(const hamiltonian *h, amplitudes t)
{
    const int64_t o = h->o, v = h->v;
    triples x = {h, t.singles, .left = create_tensor("abpi", (int64_t[]){v, v, v + o, o})};
    x.right = create_tensor("pcjk", (int64_t[]){v + o, v, o, o});
    x.w = create_block(h, "vvv");
    x.t3 = create_block(h, "vvv");
    x.overlap = create_block(h, "");
    const weft_selection all = weft_all(), e = weft_between(0, v), m = weft_between(v, v + o);
    set_box(1, h->vvvo, "beai", x.left, "abei", BOX(all, all, e, all));
    set_box(1, t.doubles, "aibm", x.left, "abmi", BOX(all, all, m, all));
    set_box(1, t.doubles, "ejck", x.right, "ecjk", BOX(e, all, all, all));
    set_box(-1, h->vooo, "ckmj", x.right, "mcjk", BOX(m, all, all, all));
    return x;
}

static void finalize_triples(triples *x)
{
    weft_tensor_destroy(x->left);
    weft_tensor_destroy(x->right);
    weft_tensor_destroy(x->w);
    weft_tensor_destroy(x->t3);
    weft_tensor_destroy(x->overlap);
}

/* The occupied orbital that goes with a virtual label. */
static weft_selection select_occupied(const int64_t ijk[3], char label)
{
    return weft_at(ijk[label - 'a']);
}

/* The sum over abc, for one ijk. */
static double compute_triple_energy(const triples *x, const int64_t ijk[3])
{
    const weft_selection all = weft_all();
    double shift = 0, energy;
    for (int n = 0; n < ORDERS; n++) {
        const char *abc = orders[n];
        const weft_selection i = select_occupied(ijk, abc[0]), j = select_occupied(ijk, abc[1]),
                             k = select_occupied(ijk, abc[2]);
        contract_boxes(1, (weft_input){x->left, (char[]){abc[0], abc[1], 'p', 0}, .box = BOX(all, all, all, i)},
                       (weft_input){x->right, (char[]){'p', abc[2], 0}, .box = BOX(all, all, j, k)}, n > 0, x->w,
                       "abc");
    }
    require(weft_sum(2, x->w, "abc", 0, x->t3, "abc"));
    require(weft_sum(-1, x->w, "cba", 1, x->t3, "abc"));
    require(weft_sum(-1, x->w, "acb", 1, x->t3, "abc"));
    for (int n = 0; n < CYCLES; n++) {
        const char *abc = orders[n];
        const weft_selection i = select_occupied(ijk, abc[0]), j = select_occupied(ijk, abc[1]),
                             k = select_occupied(ijk, abc[2]);
        contract_boxes(1, (weft_input){x->t1, (char[]){abc[0], 0}, .box = BOX(all, i)},
                       (weft_input){x->h->vovo, abc + 1, .box = BOX(all, j, all, k)}, 1, x->w, "abc");
        shift += x->h->occupied_terms[ijk[n]];
    }
    const double *virtuals = x->h->virtual_terms;
    require(weft_tensor_divide(x->t3, shift, (const double *[]){virtuals, virtuals, virtuals}));
    require(weft_contract(2, x->w, "abc", x->t3, "abc", 0, x->overlap, ""));
    require(weft_contract(-1, x->w, "bac", x->t3, "abc", 1, x->overlap, ""));
    require(weft_tensor_read_all(x->overlap, &energy));
    return energy / 3;
}

double compute_closed_shell_triples(const hamiltonian *h, amplitudes t)
{
    progress triples_progress = start_progress("(T)", h->o * (h->o + 1) * (h->o + 2) / 6 - h->o);
    triples x = init_triples(h, t);
    double energy = 0;
    for (int64_t i = 0; i < h->o; i++)
        for (int64_t j = 0; j <= i; j++)
            for (int64_t k = 0; k <= j && k < i; k++) { /* no orbital has three electrons to give */
                const int distinct_orders = i == j || j == k ? ORDERS / 2 : ORDERS;
                energy += distinct_orders * compute_triple_energy(&x, (int64_t[]){i, j, k});
                advance_progress(&triples_progress, 1, energy);
            }
    finalize_triples(&x);
    return energy;
}

/* Closed-shell CCSD, on integrals that the singles have dressed: each occupied orbital i on an integral's
 * right becomes i + t1(ei) e, and each virtual one a on its left a - t1(am) m. Only (ae|bf) stays bare.
 *
 * An output packed as (ai|bj) receives the mean of X(aibj) and X(bjai), so their sum is a factor P. */
#include "equations.h"

enum { P = 2 };

static ccsd init_ccsd(const hamiltonian *h)
{
    ccsd c = {.h = h, .t.multiplicity = 2};
    c.t.singles = create_block(h, "vo");
    c.t.doubles = create_block(h, "(vo|vo)");
    c.tau = create_block(h, "(vo|vo)");
    c.u = create_block(h, "(vo|vo)");
    c.Foo = create_block(h, "oo");
    c.Fvo = create_block(h, "vo");
    c.Fvv = create_block(h, "vv");
    c.Woooo = create_block(h, "(oo|oo)");
    c.Uvooo = create_block(h, "vooo");
    c.Zvooo = create_block(h, "vooo");
    c.Wvovo = create_block(h, "vovo");
    c.Xvovo = create_block(h, "vovo");
    c.tau_plus = create_block(h, "(vv)(oo)");
    c.tau_minus = create_block(h, "[vv][oo]");
    c.ladder_plus = create_block(h, "(vv)(oo)");
    c.ladder_minus = create_block(h, "[vv][oo]");
    require(weft_tensor_copy(h->vovo, c.t.doubles));
    divide_by_denominators(h, "vovo", NULL, c.t.doubles);
    return c;
}

static double compute_energy(const ccsd *c)
{
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;
    require(weft_sum(1, t2, "aibj", 0, c->tau, "aibj"));
    require(weft_contract(1, t1, "ai", t1, "bj", 1, c->tau, "aibj"));
    const double singles = 2 * dot(c->h->fvo, t1);
    return singles + dot(c->h->Lvovo, c->tau);
}

/* u is the doubles summed over the spin of one electron, and U(emni) the dressed (me|ni). The Fock matrix
 * includes its diagonal. Fvv gets two more terms with the rings. */
static void dress_fock(const ccsd *c)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;

    require(weft_sum(2, t2, "aibj", 0, c->u, "aibj"));
    require(weft_sum(-1, t2, "ajbi", 1, c->u, "aibj"));

    require(weft_sum(1, h->vooo, "emni", 0, c->Uvooo, "emni"));
    require(weft_contract(1, h->vovo, "emfn", t1, "fi", 1, c->Uvooo, "emni"));

    require(weft_sum(1, h->fvo, "em", 0, c->Fvo, "em"));
    require(weft_contract(1, h->Lvovo, "emfn", t1, "fn", 1, c->Fvo, "em"));

    require(weft_sum(1, h->foo, "mi", 0, c->Foo, "mi"));
    require(weft_contract(1, h->fvo, "em", t1, "ei", 1, c->Foo, "mi"));
    require(weft_contract(2, c->Uvooo, "enmi", t1, "en", 1, c->Foo, "mi"));
    require(weft_contract(-1, c->Uvooo, "emni", t1, "en", 1, c->Foo, "mi"));
    require(weft_contract(1, h->vovo, "emfn", c->u, "eifn", 1, c->Foo, "mi"));

    require(weft_sum(1, h->fvv, "ae", 0, c->Fvv, "ae"));
    require(weft_contract(-1, t1, "am", c->Fvo, "em", 1, c->Fvv, "ae"));
    require(weft_contract(-1, c->u, "amfn", h->vovo, "emfn", 1, c->Fvv, "ae"));
}

/* W(aiem) is the dressed (ai|me), and X(aiem) the dressed (ae|mi). On the way they give Fvv and the doubles
 * their terms in (ae|fm) t1, without another pass. */
static void dress_rings(const ccsd *c, weft_tensor *r2)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles;

    require(weft_contract(1, h->vvvo, "afem", t1, "fi", 0, c->Wvovo, "aiem"));
    require(weft_sum(-1, c->Wvovo, "amem", 1, c->Fvv, "ae"));
    require(weft_sum(P, c->Wvovo, "aibj", 1, r2, "aibj"));
    require(weft_sum(1, h->vovo, "aiem", 1, c->Wvovo, "aiem"));
    require(weft_contract(-1, t1, "an", c->Uvooo, "emni", 1, c->Wvovo, "aiem"));

    require(weft_contract(1, h->vvvo, "aefm", t1, "fi", 0, c->Xvovo, "aiem"));
    require(weft_sum(2, c->Xvovo, "amem", 1, c->Fvv, "ae"));
    require(weft_sum(1, h->vvoo, "aemi", 1, c->Xvovo, "aiem"));
    require(weft_contract(-1, t1, "an", c->Uvooo, "enmi", 1, c->Xvovo, "aiem"));
}

/* Singlet and triplet pairs of an electron and a hole do not mix, so the rings take only four products. On
 * the diagonals of X, the Fock matrices reach the doubles at no further cost. */
static void add_rings(const ccsd *c, weft_tensor *r2)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t2 = c->t.doubles;

    require(weft_sum(-0.5, c->Fvv, "ae", 1, c->Xvovo, "aiei"));
    require(weft_sum(0.5, c->Foo, "mi", 1, c->Xvovo, "aiam"));

    require(weft_sum(-0.5, c->Xvovo, "aiem", 1, c->Wvovo, "aiem"));
    require(weft_contract(0.25, c->u, "aifn", h->Lvovo, "fnem", 1, c->Wvovo, "aiem"));
    require(weft_contract(P, c->Wvovo, "aiem", c->u, "embj", 1, r2, "aibj"));

    weft_tensor *crossed = c->Wvovo; /* reuses storage that is no longer needed */
    require(weft_contract(-0.5, t2, "anfi", h->vovo, "fmen", 1, c->Xvovo, "aiem"));
    require(weft_contract(1, c->Xvovo, "aiem", t2, "ejbm", 0, crossed, "aibj"));
    require(weft_sum(-0.5 * P, crossed, "aibj", 1, r2, "aibj"));
    require(weft_sum(-P, crossed, "ajbi", 1, r2, "aibj"));
}

/* The part of (ae|bf) tau(eifj) that has one sign under the exchange of a and b. All three pairs of labels
 * stay packed, so it takes an eighth of the flops of the dense product. */
static void add_particle_ladder(const weft_tensor *vvvv, const weft_tensor *tau, weft_tensor *tau_part,
                                weft_tensor *ladder, weft_tensor *r2)
{
    require(weft_sum(1, tau, "eifj", 0, tau_part, "efij"));
    require(weft_contract(1, vvvv, "abef", tau_part, "efij", 0, ladder, "abij"));
    require(weft_sum(1, ladder, "abij", 1, r2, "aibj"));
}

/* W(minj) is the dressed (mi|nj), and Z(bjmi) is (bj|mi) with i and j dressed. Both include their ladder, and
 * the singles take the traces of Z's. */
static void add_ladders(const ccsd *c, amplitudes r)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles;

    require(weft_sum(1, h->oooo, "minj", 0, c->Woooo, "minj"));
    require(weft_contract(P, h->vooo, "emnj", t1, "ei", 1, c->Woooo, "minj"));
    require(weft_contract(1, h->vovo, "emfn", c->tau, "eifj", 1, c->Woooo, "minj"));
    require(weft_contract(1, c->tau, "ambn", c->Woooo, "minj", 1, r.doubles, "aibj"));

    require(weft_contract(1, h->vvvo, "bfem", c->tau, "fjei", 0, c->Zvooo, "bjmi"));
    require(weft_sum(2, c->Zvooo, "aimm", 1, r.singles, "ai"));
    require(weft_sum(-1, c->Zvooo, "ammi", 1, r.singles, "ai"));
    require(weft_sum(1, h->vooo, "bjmi", 1, c->Zvooo, "bjmi"));
    require(weft_contract(1, h->vovo, "bjem", t1, "ei", 1, c->Zvooo, "bjmi"));
    require(weft_contract(1, h->vvoo, "bfmi", t1, "fj", 1, c->Zvooo, "bjmi"));
    require(weft_contract(-P, t1, "am", c->Zvooo, "bjmi", 1, r.doubles, "aibj"));

    add_particle_ladder(h->vvvv, c->tau, c->tau_minus, c->ladder_minus, r.doubles);
    add_particle_ladder(h->vvvv_plus, c->tau, c->tau_plus, c->ladder_plus, r.doubles);
}

static void compute_singles_residual(const ccsd *c, weft_tensor *r1)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles;

    require(weft_sum(1, h->fvo, "ai", 0, r1, "ai"));
    require(weft_contract(1, h->fvv, "ae", t1, "ei", 1, r1, "ai"));
    require(weft_contract(-1, t1, "am", c->Foo, "mi", 1, r1, "ai"));
    require(weft_contract(1, c->u, "aiem", c->Fvo, "em", 1, r1, "ai"));
    require(weft_contract(2, h->vovo, "aiem", t1, "em", 1, r1, "ai"));
    require(weft_contract(-1, h->vvoo, "aemi", t1, "em", 1, r1, "ai"));
    require(weft_contract(-1, c->u, "amen", c->Uvooo, "enmi", 1, r1, "ai"));
}

static void compute_step(const ccsd *c, amplitudes r)
{
    dress_fock(c);
    compute_singles_residual(c, r.singles);
    require(weft_sum(1, c->h->vovo, "aibj", 0, r.doubles, "aibj"));
    dress_rings(c, r.doubles);
    add_rings(c, r.doubles);
    add_ladders(c, r);
    divide_by_denominators(c->h, "vo", NULL, r.singles);
    divide_by_denominators(c->h, "vovo", NULL, r.doubles);
}

const formulation closed_shell = {init_ccsd, compute_energy, compute_step, compute_closed_shell_triples};

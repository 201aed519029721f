/* Spin-orbital CCSD, after Stanton, Gauss, Watts and Bartlett, with their W(abef) dissolved: an iteration
 * reads <ab||ef> once and <ab||ej> three times, and has no intermediate with more than two virtual modes.
 *
 * A packed output receives the antisymmetric projection, so P(ab) and P(ij) are each a factor in alpha. */
#include "equations.h"

enum { P = 2 };

static ccsd init_ccsd(const hamiltonian *h)
{
    ccsd c = {.h = h, .t.multiplicity = 4};
    c.t.singles = create_block(h, "vo");
    c.t.doubles = create_block(h, "[vv][oo]");
    c.tau = create_block(h, "[vv][oo]");
    c.Foo = create_block(h, "oo");
    c.Fvo = create_block(h, "vo");
    c.Fvv = create_block(h, "vv");
    c.Woooo = create_block(h, "[oo][oo]");
    c.Uvooo = create_block(h, "vo[oo]");
    c.Zvooo = create_block(h, "vo[oo]");
    c.Wvovo = create_block(h, "vovo");
    require(weft_tensor_copy(h->vvoo, c.t.doubles));
    divide_by_denominators(h, "vvoo", NULL, c.t.doubles);
    return c;
}

static double compute_energy(const ccsd *c)
{
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;
    require(weft_sum(1, t2, "abij", 0, c->tau, "abij"));
    require(weft_contract(P, t1, "ai", t1, "bj", 1, c->tau, "abij"));
    return dot_amplitudes((amplitudes){c->h->fvo, c->h->vvoo, 4}, (amplitudes){c->t.singles, c->tau, 4});
}

/* The Fock matrix, diagonal included, dressed by the amplitudes. Fvv gets one more term with the ring. */
static void dress_fock(const ccsd *c)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;

    require(weft_sum(1, h->fvo, "em", 0, c->Fvo, "em"));
    require(weft_contract(1, h->vvoo, "efmn", t1, "fn", 1, c->Fvo, "em"));

    require(weft_sum(1, h->foo, "mi", 0, c->Foo, "mi"));
    require(weft_contract(1, c->Fvo, "em", t1, "ei", 1, c->Foo, "mi"));
    require(weft_contract(-1, h->vooo, "eimn", t1, "en", 1, c->Foo, "mi"));
    require(weft_contract(0.5, h->vvoo, "efmn", t2, "efin", 1, c->Foo, "mi"));

    require(weft_sum(1, h->fvv, "ae", 0, c->Fvv, "ae"));
    require(weft_contract(-1, t1, "am", c->Fvo, "em", 1, c->Fvv, "ae"));
    require(weft_contract(-0.5, t2, "afmn", h->vvoo, "efmn", 1, c->Fvv, "ae"));
}

/* U(ejmn) is the dressed <mn||ej>, and W(ejbm) the dressed <bm||ej>. */
static void dress_ring(const ccsd *c)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;

    require(weft_sum(1, h->vooo, "ejmn", 0, c->Uvooo, "ejmn"));
    require(weft_contract(1, h->vvoo, "efmn", t1, "fj", 1, c->Uvooo, "ejmn"));

    require(weft_contract(1, h->vvvo, "efbm", t1, "fj", 0, c->Wvovo, "ejbm"));
    require(weft_sum(1, c->Wvovo, "emam", 1, c->Fvv, "ae")); /* <am||ef> t1(fm), without another pass */
    require(weft_sum(1, h->vovo, "ejbm", 1, c->Wvovo, "ejbm"));
    require(weft_contract(1, c->Uvooo, "ejmn", t1, "bn", 1, c->Wvovo, "ejbm"));
    require(weft_contract(0.5, h->vvoo, "efmn", t2, "fbjn", 1, c->Wvovo, "ejbm"));
}

/* W(mnij) is the dressed <mn||ij>. Z(bmij) is so far the ladder on <bm||ef>, whose trace the singles need. */
static void dress_ladders(const ccsd *c)
{
    const hamiltonian *h = c->h;

    require(weft_sum(1, h->oooo, "mnij", 0, c->Woooo, "mnij"));
    require(weft_contract(-P, h->vooo, "eimn", c->t.singles, "ej", 1, c->Woooo, "mnij"));
    require(weft_contract(0.5, h->vvoo, "efmn", c->tau, "efij", 1, c->Woooo, "mnij"));

    require(weft_contract(0.5, h->vvvo, "efbm", c->tau, "efij", 0, c->Zvooo, "bmij"));
}

static void compute_singles_residual(const ccsd *c, weft_tensor *r1)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;

    require(weft_sum(1, h->fvo, "ai", 0, r1, "ai"));
    require(weft_contract(1, h->fvv, "ae", t1, "ei", 1, r1, "ai"));
    require(weft_contract(-1, t1, "am", c->Foo, "mi", 1, r1, "ai"));
    require(weft_contract(1, t2, "aeim", c->Fvo, "em", 1, r1, "ai"));
    require(weft_contract(-1, h->vovo, "amei", t1, "em", 1, r1, "ai"));
    require(weft_contract(0.5, t2, "aemn", c->Uvooo, "eimn", 1, r1, "ai"));
    require(weft_sum(1, c->Zvooo, "amim", 1, r1, "ai"));
}

static void compute_doubles_residual(const ccsd *c, weft_tensor *r2)
{
    const hamiltonian *h = c->h;
    const weft_tensor *t1 = c->t.singles, *t2 = c->t.doubles;

    require(weft_sum(1, h->vooo, "bmij", 1, c->Zvooo, "bmij"));
    require(weft_contract(P, h->vovo, "bmej", t1, "ei", 1, c->Zvooo, "bmij"));

    require(weft_sum(1, h->vvoo, "abij", 0, r2, "abij"));
    require(weft_contract(P, t2, "aeij", c->Fvv, "be", 1, r2, "abij"));
    require(weft_contract(-P, t2, "abim", c->Foo, "mj", 1, r2, "abij"));
    require(weft_contract(0.5, c->tau, "abmn", c->Woooo, "mnij", 1, r2, "abij"));
    require(weft_contract(0.5, h->vvvv, "abef", c->tau, "efij", 1, r2, "abij"));
    require(weft_contract(-P * P, t2, "aeim", c->Wvovo, "ejbm", 1, r2, "abij"));
    require(weft_contract(P, h->vvvo, "abej", t1, "ei", 1, r2, "abij"));
    require(weft_contract(P, t1, "am", c->Zvooo, "bmij", 1, r2, "abij"));
}

static void compute_step(const ccsd *c, amplitudes r)
{
    dress_fock(c);
    dress_ring(c);
    dress_ladders(c);
    compute_singles_residual(c, r.singles);
    compute_doubles_residual(c, r.doubles);
    divide_by_denominators(c->h, "vo", NULL, r.singles);
    divide_by_denominators(c->h, "vvoo", NULL, r.doubles);
}

const formulation spin_orbital = {init_ccsd, compute_energy, compute_step, compute_spin_orbital_triples};

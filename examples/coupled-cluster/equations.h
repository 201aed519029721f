/* The equations of MP2, CCSD and (T), in two formulations. */
#ifndef EQUATIONS_H
#define EQUATIONS_H

#include "amplitudes.h"
#include "hamiltonian.h"

/* The amplitudes, and the intermediates of an iteration. */
typedef struct {
    const hamiltonian *h;
    amplitudes t;
    weft_tensor *tau; /* the doubles, plus the products of singles */
    weft_tensor *Foo, *Fvo, *Fvv, *Woooo, *Uvooo, *Zvooo, *Wvovo;

    /* For closed shells only. */
    weft_tensor *u, *Xvovo;
    weft_tensor *tau_plus, *tau_minus, *ladder_plus, *ladder_minus;
} ccsd;

typedef struct {
    /* Starts with the amplitudes of MP2. */
    ccsd (*init)(const hamiltonian *h);

    /* The correlation energy of the current amplitudes. It also updates tau, so it precedes every step. */
    double (*compute_energy)(const ccsd *c);

    /* The residual of the amplitude equations, divided by the denominators. */
    void (*compute_step)(const ccsd *c, amplitudes step);

    double (*compute_triples)(const hamiltonian *h, amplitudes t);
} formulation;

extern const formulation spin_orbital, closed_shell;

double compute_spin_orbital_triples(const hamiltonian *h, amplitudes t);
double compute_closed_shell_triples(const hamiltonian *h, amplitudes t);

/* Frees all but the amplitudes. */
static inline amplitudes finalize_ccsd(ccsd *c)
{
    weft_tensor *intermediates[] = {c->tau,      c->Foo,       c->Fvo,         c->Fvv,         c->Woooo,
                                    c->Uvooo,    c->Zvooo,     c->Wvovo,       c->u,           c->Xvovo,
                                    c->tau_plus, c->tau_minus, c->ladder_plus, c->ladder_minus};
    for (size_t k = 0; k < sizeof intermediates / sizeof(weft_tensor *); k++)
        weft_tensor_destroy(intermediates[k]);
    return c->t;
}

#endif

/* The Hamiltonian in real orbitals, in blocks. Labels a to f are virtual, and i to n occupied. */
#ifndef HAMILTONIAN_H
#define HAMILTONIAN_H

#include "molecule.h"

typedef struct {
    bool is_spatial; /* or else in spin orbitals */
    int64_t o, v;
    double reference_energy;
    double *occupied_terms, *virtual_terms; /* of denominators: the Fock diagonal, and its negative */
    weft_tensor *foo, *fvo, *fvv;
    weft_tensor *oooo, *vooo, *vovo, *vvoo, *vvvo; /* <pq||rs>, or in spatial orbitals (pq|rs) */
    weft_tensor *vvvv; /* <ab||ef>, or in spatial orbitals the part of (ae|bf) that is antisymmetric in ab */

    /* In spatial orbitals only. */
    weft_tensor *vvvv_plus; /* the part that is symmetric */
    weft_tensor *Lvovo;     /* 2 (ai|bj) - (aj|bi) */
} hamiltonian;

hamiltonian create_hamiltonian(const molecule *m, bool is_spatial);

/* A synthetic system, independent of the rank count. */
hamiltonian create_synthetic_hamiltonian(int64_t o, int64_t v, bool is_spatial);

void destroy_hamiltonian(hamiltonian *h);

/* Zeros, with a virtual mode for each 'v' and an occupied one for each 'o', as in "[vv][oo]". */
weft_tensor *create_block(const hamiltonian *h, const char *spaces);

/* Divides an excitation, with `spaces` such as "vvoo", by its occupied minus its virtual orbital energies.
 * Its occupied modes start at occupied_offsets, or at 0 if that is NULL. */
void divide_by_denominators(const hamiltonian *h, const char *spaces, const int64_t *occupied_offsets,
                            weft_tensor *excitation);

#endif

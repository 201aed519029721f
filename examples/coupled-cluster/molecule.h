/* A closed-shell molecule in spatial orbitals: its integrals, and its Hartree-Fock reference. */
#ifndef MOLECULE_H
#define MOLECULE_H

#include <weft.h>

typedef struct {
    int64_t orbitals, occupied;
    double core_energy;
    weft_tensor *core;      /* h(pq) */
    weft_tensor *repulsion; /* (pq|rs) */

    /* The reference. */
    int64_t *order; /* the occupied orbitals, and then the virtual ones */
    weft_tensor *fock;
    double energy;
} molecule;

/* Reads the integrals of an FCIDUMP file. */
molecule read_molecule(const char *path);

/* Fills in the reference, from a list of occupied orbitals or, given NULL, by searching for them. */
void find_reference(molecule *m, const char *occupied);

void destroy_molecule(molecule *m);

#endif

/* Estimates occupation numbers from Brillouin's condition. */
#ifndef BRILLOUIN_H
#define BRILLOUIN_H

#include "molecule.h"

/* Replaces the 0 or 1 of each orbital in `occupations` by the values that make the Fock matrix most nearly
 * diagonal. Where that leaves a choice, they stay close to the input. */
void fit_occupations(const molecule *m, double *occupations);

#endif

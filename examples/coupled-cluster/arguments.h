/* The command line. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *file;                 /* NULL for a synthetic system */
    int64_t o, v;                     /* the synthetic system's orbitals */
    const char *occupied;             /* a list of the file's orbitals, or NULL */
    const char *checkpoint, *restart; /* files, or NULL */
    int64_t iterations;
    double tolerance;
    bool closed_shell, triples;
} arguments;

arguments parse_arguments(int argc, char **argv);

/* Reads a list such as "1-3,7", which counts from 1, and sets the occupation of its orbitals to 1. */
void parse_orbitals(const char *list, int64_t orbitals, int64_t expected, double *occupations);

#endif

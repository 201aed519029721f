/* Parses an FCIDUMP file, an entry at a time. Nothing here is collective. */
#ifndef FCIDUMP_H
#define FCIDUMP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

enum { FCIDUMP_LINE_SIZE = 1 << 16, FCIDUMP_MAX_ORBITALS = 10000 };

typedef struct {
    int64_t orbitals, electrons;
    char error[512]; /* empty until something fails */

    FILE *stream;
    struct stat attributes; /* when the file was opened */
    int64_t line_number;
    char line[FCIDUMP_LINE_SIZE];
    bool has_one_electron[FCIDUMP_MAX_ORBITALS], has_two_electron[FCIDUMP_MAX_ORBITALS]; /* diagonals */
    bool has_one_electron_section, ends_with_core_energy;
} fcidump;

/* Orbitals count from 0. */
typedef struct {
    enum { CORE_ENERGY, ORBITAL_ENERGY, ONE_ELECTRON, TWO_ELECTRON } kind;
    double value;
    int64_t p, q, r, s;
} fcidump_entry;

/* Reads the header into a reader of zeros, which is to be closed even if that fails. */
bool fcidump_open(fcidump *reader, const char *path);

/* False at the end of the file, and after an error. */
bool fcidump_next(fcidump *reader, fcidump_entry *entry);

void fcidump_close(fcidump *reader);

#endif

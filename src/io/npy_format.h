/* The header and the elements of NumPy's .npy format, versions 1.0 to 3.0. */
#ifndef WEFT_IO_NPY_FORMAT_H
#define WEFT_IO_NPY_FORMAT_H

#include "mapping/shape.h"

/* The limits for a header that is read, and for one that is written. */
enum { WEFT_NPY_MAX_HEADER_BYTES = 1 << 17, WEFT_NPY_MAX_WRITTEN_HEADER_BYTES = 2048 };

typedef struct {
    char kind;       /* 'b'oolean, 'i'nteger, 'u'nsigned, 'f'loating or 'c'omplex */
    int size;        /* in bytes */
    bool is_swapped; /* its byte order is not this machine's */
} weft_npy_element;

typedef struct {
    weft_npy_element element;
    bool is_fortran;
    weft_shape shape; /* dense */
    int64_t data_start;
} weft_npy_header;

/* `start` holds the first WEFT_NPY_MAX_HEADER_BYTES bytes of the file, or all of a shorter one. This also
 * checks that the file holds all elements that its header declares. */
weft_status weft_npy_parse(weft_npy_header *header, const char *start, int64_t file_size);

/* Formats everything before the data, and sets data_start. */
void weft_npy_print(weft_npy_header *header, char bytes[WEFT_NPY_MAX_WRITTEN_HEADER_BYTES]);

weft_npy_element weft_npy_element_from_type(weft_type type);

/* The narrowest type that holds such elements; for integers, doubles. */
weft_type weft_npy_element_to_type(weft_npy_element element);

/* The type must be complex if the elements are. */
void weft_npy_convert(weft_npy_element element, const void *from, int64_t count, weft_type type, void *to);

#endif

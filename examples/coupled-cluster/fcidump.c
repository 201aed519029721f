/* A Fortran namelist, and then lines of a value and four orbitals. */
#include "fcidump.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { TOKEN_SIZE = 64, MAX_HEADER_LINES = 10000 };

/* Keeps the first error, and always returns false. */
__attribute__((format(printf, 2, 3))) static bool set_error(fcidump *reader, const char *format, ...)
{
    if (*reader->error)
        return false;
    const int length = reader->line_number > 0 ? sprintf(reader->error, "line %" PRId64 ": ", reader->line_number) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error + length, sizeof reader->error - (size_t)length, format, arguments);
    va_end(arguments);
    return false;
}

/* Reads a line in capitals, without its comment or its end, which may be LF, CRLF or CR. */
static bool read_line(fcidump *reader)
{
    int byte = getc_unlocked(reader->stream);
    if (byte == EOF)
        return ferror(reader->stream) ? set_error(reader, "%s", strerror(errno)) : false;
    reader->line_number++;
    size_t length = 0;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(reader->stream)) {
        if (byte == '\0')
            return set_error(reader, "a zero byte; the file is damaged, compressed, binary or UTF-16");
        if (length == sizeof reader->line - 1)
            return set_error(reader, "the line is longer than %zu bytes", length);
        reader->line[length++] = (char)toupper(byte);
    }
    if (byte == '\r' && (byte = getc_unlocked(reader->stream)) != '\n')
        ungetc(byte, reader->stream);
    reader->line[length] = '\0';
    reader->line[strcspn(reader->line, "!#")] = '\0';
    return true;
}

/* The next line that is not blank, from its first word on; or NULL. */
static const char *read_nonblank_line(fcidump *reader)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    while (read_line(reader)) {
        const char *text = reader->line;
        if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
            text += strlen(byte_order_mark);
        text += strspn(text, BLANKS);
        if (*text)
            return text;
    }
    return NULL;
}

/* Copies the text up to a delimiter, and skips the blanks after it. Unprintable bytes, and the end of an
 * overlong token, become question marks. */
static void read_token(const char **next, const char *delimiters, char token[TOKEN_SIZE])
{
    const size_t length = strcspn(*next, delimiters), kept = length < TOKEN_SIZE ? length : TOKEN_SIZE - 1;
    for (size_t i = 0; i < kept; i++)
        token[i] = (char)(isprint((unsigned char)(*next)[i]) && i < TOKEN_SIZE - 2 ? (*next)[i] : '?');
    token[kept] = '\0';
    *next += length + strspn(*next + length, BLANKS);
}

static bool parse_integer(const char *token, int64_t min_value, int64_t max_value, int64_t *number)
{
    char *end;
    *number = strtoll(token, &end, 10);
    return end > token && !*end && *number >= min_value && *number <= max_value;
}

/* Fortran writes D or Q for E, and drops the letter from an exponent of three digits. */
static bool parse_real(const char *token, double *value)
{
    char normalized[2 * TOKEN_SIZE], *end = normalized;
    for (const char *letter = token; *letter; letter++) {
        if (strchr("+-", *letter) && letter > token && isdigit(letter[-1]) && strlen(letter) == 4)
            *end++ = 'E';
        *end++ = (char)(strchr("DQ", *letter) ? 'E' : *letter);
    }
    *end = '\0';
    *value = strtod(normalized, &end);
    return end > normalized && !*end && isfinite(*value) && !strchr(token, 'X');
}

/* ---- The header ---- */

/* Zero or false, as in "0", "7*0", "F" or ".FALSE.". */
static bool is_off(const char *value)
{
    int64_t zero;
    value = strchr(value, '*') ? strchr(value, '*') + 1 : value;
    return parse_integer(value, 0, 0, &zero) || value[*value == '.'] == 'F';
}

static bool set_header_value(fcidump *reader, const char *key, const char *value)
{
    static const char *const unsupported_keys[][2] = {
        {"MS2", "open-shell systems"},
        {"UHF", "unrestricted, open-shell orbitals"},
        {"IUHF", "unrestricted, open-shell orbitals"},
        {"TREL", "complex, relativistic orbitals"},
        {"SYMLZ", "complex orbitals"},
        {"ST", "similarity-transformed integrals, which lack eight-fold symmetry,"}};
    for (size_t k = 0; k < sizeof unsupported_keys / sizeof *unsupported_keys; k++)
        if (strcmp(key, unsupported_keys[k][0]) == 0 && !is_off(value))
            return set_error(reader, "%s=%s: %s are not supported", key, value, unsupported_keys[k][1]);
    int64_t *count = strcmp(key, "NORB") == 0    ? &reader->orbitals
                     : strcmp(key, "NELEC") == 0 ? &reader->electrons
                                                 : NULL;
    if (!count)
        return true;
    if (*count > 0)
        return set_error(reader, "%s has a second value, %s; is the header's &END or / missing?", key, value);
    const int64_t max_value = count == &reader->orbitals ? FCIDUMP_MAX_ORBITALS : 2 * FCIDUMP_MAX_ORBITALS;
    if (!parse_integer(value, 1, max_value, count))
        return set_error(reader, "%s=%s is not a whole number from 1 to %" PRId64, key, value, max_value);
    if (reader->electrons % 2 != 0)
        return set_error(reader, "NELEC=%s is odd: open-shell systems are not supported", value);
    return true;
}

/* Parses the keys and values on a line, up to the header's end. `key` persists across lines. */
static bool parse_pairs(fcidump *reader, const char **next, char key[TOKEN_SIZE])
{
    while (*next += strspn(*next, "," BLANKS), **next && !strchr("/&$", **next)) {
        const char *closing = strchr("'\"", **next) ? strchr(*next + 1, **next) : NULL;
        char token[TOKEN_SIZE];
        if (closing) {
            *next = closing + 1;
            continue;
        }
        read_token(next, ",=/&$" BLANKS, token);
        if (!*token)
            return set_error(reader, "there is no key before \"=\"");
        if (**next == '=') {
            snprintf(key, TOKEN_SIZE, "%.*s", (int)strcspn(token, "("), token);
            ++*next;
        } else if (!set_header_value(reader, key, token)) {
            return false;
        }
    }
    return true;
}

static bool is_integral_line(const char *text)
{
    char token[TOKEN_SIZE];
    double value;
    int field_count = 0;
    for (text += strspn(text, "/," BLANKS); *text; field_count++) {
        read_token(&text, BLANKS, token);
        if (!parse_real(token, &value))
            return false;
    }
    return field_count > 0 && field_count % 5 == 0;
}

/* A namelist ignores the rest of its last line, but an integral there would be lost. */
static bool check_header_end(fcidump *reader, const char *rest)
{
    rest += 1 + (strncmp(rest + 1, "END", 3) == 0 ? 3 : 0);
    if (is_integral_line(rest))
        return set_error(reader, "an integral follows the end of the header; move it to the next line");
    if (reader->orbitals == 0 || reader->electrons == 0)
        return set_error(reader, "the header has no %s", reader->orbitals == 0 ? "NORB" : "NELEC");
    if (reader->electrons > 2 * reader->orbitals)
        return set_error(reader, "NELEC=%" PRId64 " electrons do not fit in NORB=%" PRId64 " orbitals",
                         reader->electrons, reader->orbitals);
    return true;
}

bool fcidump_open(fcidump *reader, const char *path)
{
    reader->stream = fopen(path, "rb");
    if (!reader->stream || fstat(fileno(reader->stream), &reader->attributes) != 0)
        return set_error(reader, "%s", strerror(errno));
    const char *next = read_nonblank_line(reader);
    if (!next || !strchr("&$", *next) || strncmp(next + 1, "FCI", 3) != 0)
        return set_error(reader, next ? "an FCIDUMP file starts with &FCI" : "the file is empty");
    char key[TOKEN_SIZE] = "";
    next += strlen("&FCI");
    for (int lines = 0; next && lines < MAX_HEADER_LINES; lines++, next = read_nonblank_line(reader)) {
        if (!parse_pairs(reader, &next, key))
            return false;
        if (*next)
            return check_header_end(reader, next);
    }
    return set_error(reader, "the header has no &END or /; is the file truncated?");
}

/* ---- The integrals ---- */

static bool parse_indices(fcidump *reader, const char *next, int64_t orbitals[4])
{
    for (int i = 0; i < 4; i++) {
        char token[TOKEN_SIZE];
        read_token(&next, BLANKS, token);
        if (!*token)
            return set_error(reader, "%d of the 4 orbitals are missing; is the file truncated?", 4 - i);
        if (!parse_integer(token, 0, reader->orbitals, &orbitals[i]))
            return set_error(reader, "\"%s\" is not an orbital from 1 to NORB=%" PRId64 ", or 0", token,
                             reader->orbitals);
    }
    return !*next || set_error(reader, "there is more text after the value and its 4 orbitals");
}

static bool parse_entry(fcidump *reader, const char *next, fcidump_entry *entry)
{
    char token[TOKEN_SIZE];
    double value;
    int64_t orbitals[4] = {0};
    read_token(&next, BLANKS, token);
    if (*token == '(')
        return set_error(reader, "complex integrals are not supported");
    if (!parse_real(token, &value))
        return set_error(reader, "\"%s\" is not a finite number%s", token, *next ? "" : "; is the file truncated?");
    if (!parse_indices(reader, next, orbitals))
        return false;
    const int64_t p = orbitals[0], q = orbitals[1], r = orbitals[2], s = orbitals[3];
    if ((q && !p) || (r && !q) || !r != !s)
        return set_error(reader, "the zeros among the orbitals fit no kind of integral");
    *entry = (fcidump_entry){
        r ? TWO_ELECTRON : q ? ONE_ELECTRON : p ? ORBITAL_ENERGY : CORE_ENERGY, value, p - 1, q - 1, r - 1, s - 1};
    if (entry->kind != ORBITAL_ENERGY)
        reader->ends_with_core_energy = entry->kind == CORE_ENERGY && reader->has_one_electron_section;
    reader->has_one_electron_section |= entry->kind == ONE_ELECTRON;
    if (p && q == p && !r)
        reader->has_one_electron[p - 1] = true;
    if (p && q == p && r == p && s == p)
        reader->has_two_electron[p - 1] = true;
    return true;
}

/* Writers put the core energy last, and omit zeros, which model Hamiltonians have on the diagonals. Without
 * that end marker, a missing diagonal integral is the only sign of truncation. */
static void check_completeness(fcidump *reader)
{
    for (int p = 1; p <= reader->orbitals && !reader->ends_with_core_energy; p++) {
        const int r = reader->has_two_electron[p - 1] ? 0 : p;
        if (r > 0 || !reader->has_one_electron[p - 1])
            set_error(reader,
                      "the file ends without the integral %d %d %d %d, so it seems truncated; list that integral "
                      "even if it is zero, or end the file with the core energy",
                      p, p, r, r);
    }
}

/* A file that is replaced by renaming stays whole, but one that is overwritten in place does not. */
static void check_unmodified(fcidump *reader)
{
    const struct stat *initial = &reader->attributes;
    struct stat current;
    if (!S_ISREG(initial->st_mode) || fstat(fileno(reader->stream), &current) != 0)
        return;
    if (current.st_size != initial->st_size || current.st_mtim.tv_sec != initial->st_mtim.tv_sec ||
        current.st_mtim.tv_nsec != initial->st_mtim.tv_nsec)
        set_error(reader, "the file was modified during the read");
}

bool fcidump_next(fcidump *reader, fcidump_entry *entry)
{
    const char *line = *reader->error ? NULL : read_nonblank_line(reader);
    if (line)
        return parse_entry(reader, line, entry);
    check_unmodified(reader);
    check_completeness(reader);
    return false;
}

void fcidump_close(fcidump *reader)
{
    if (reader->stream)
        fclose(reader->stream);
}

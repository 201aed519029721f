/* End-to-end tests of the coupled-cluster example. */
#include "base/integer.h"
#include "harness/command.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WATER "\"$srcdir\"/examples/water/"
#define STO3G WATER "h2o_sto3g.fcidump"

/* Exchanges orbitals 2 and 7, so that the first five are no longer the occupied ones. */
#define SWAP_ORBITALS "awk 'NR > 4 { for (i = 2; i <= 5; i++) $i = $i == 2 ? 7 : $i == 7 ? 2 : $i } 1'"

#define HELIUM "printf '&FCI NORB=1 NELEC=2 /\\n1.0 1 1 1 1\\n-2.0 1 1 0 0\\n'"

typedef struct {
    double hf, mp2, ccsd, triples;
} energies;

static energies read_published_energies(const char *basis)
{
    char *next = (char *)expect_success(run_command("grep '^h2o_%s' " WATER "energies.tsv | cut -f 4-", basis));
    double values[4];
    for (int i = 0; i < 4; i++)
        values[i] = strtod(next, &next);
    return (energies){values[0], values[1], values[2], values[3]};
}

static void expect_energies(const command_result *result, energies expected, const char *context)
{
    static const char *const names[] = {"\nE(HF) = ", "\nE(MP2) = ", "\nE(CCSD) = ", "\nE(T) = "};
    const double values[] = {expected.hf, expected.mp2, expected.ccsd, expected.triples};
    char *next = strstr(result->output, names[0]);
    cr_assert(result->status == 0 && next, "%s\n%s", context, result->output);
    for (int i = 0; i < 4; i++) {
        cr_assert(strncmp(next, names[i], strlen(names[i])) == 0, "%s\n%s", context, result->output);
        const double value = strtod(next + strlen(names[i]), &next);
        cr_expect(next[-13] == '.', "%s does not have 12 decimals", names[i]);
        cr_expect_float_eq(value, values[i], 1e-10, "%s%s%.12f, expected %.12f", context, names[i], value, values[i]);
    }
    cr_expect_str_eq(next, "\n");
}

static const command_result *run_ccsd(int rank_count, const char *options, const char *arguments)
{
    return run_command("WEFT_OPTIONS='%s' test/launch %d examples/ccsd %s", options, rank_count, arguments);
}

/* Runs the example on the STO-3G file piped through the shell command `filter`. Each rank reports its own
 * exit status. */
static const command_result *run_filtered(int rank_count, const char *filter, const char *arguments)
{
    return run_command("file=$(mktemp) && trap 'rm \"$file\"' EXIT && { %s; } <" STO3G " >\"$file\" && "
                       "test/launch %d sh -c 'examples/ccsd %s \"$0\" || echo \"exit $?\"' \"$file\"",
                       filter, rank_count, arguments);
}

static void expect_error_on_all_ranks(const command_result *result, int rank_count, const char *substring)
{
    int failure_count = 0;
    for (const char *next = result->output; (next = strstr(next, "exit 1\n")) != NULL; next++)
        failure_count++;
    cr_expect(failure_count == rank_count && strstr(result->output, substring) && !strstr(result->output, "E(CCSD)"),
              "expected \"%s\" in\n%s", substring, result->output);
}

static void check_water_energies(const char *basis, const char *options)
{
    const energies expected = read_published_energies(basis);
    char file[128];
    snprintf(file, sizeof file, WATER "h2o_%s.fcidump", basis);
    for (int rank_count = 1; rank_count <= 6; rank_count++)
        expect_energies(run_ccsd(rank_count, options, file), expected, options);
}

Test(ccsd, matches_water_sto3g_under_the_default_options)
{
    check_water_energies("sto3g", "");
}

Test(ccsd, matches_water_sto3g_in_shared_memory)
{
    check_water_energies("sto3g", "replicate_below=0");
}

Test(ccsd, matches_water_sto3g_with_messages)
{
    check_water_energies("sto3g", "replicate_below=0 shared_memory=off");
}

Test(ccsd, matches_water_dz_in_shared_memory)
{
    check_water_energies("dz", "replicate_below=0");
}

Test(ccsd, matches_water_dz_with_messages)
{
    check_water_energies("dz", "replicate_below=0 shared_memory=off");
}

Test(ccsd, matches_water_ccpvdz_which_is_read_in_several_batches)
{
    const energies expected = read_published_energies("ccpvdz");
    expect_energies(run_ccsd(2, "", WATER "h2o_ccpvdz.fcidump"), expected, "cc-pVDZ");
}

/* The values are those of PySCF's GCCSD and its (T), given the same integrals. */
Test(ccsd, matches_pyscf_on_a_synthetic_system)
{
    const energies expected = {-7.983465608466, -0.006105689017, -0.006199527727, -0.000005711298};
    expect_energies(run_ccsd(1, "", "--synthetic 5 7"), expected, "one rank");
    expect_energies(run_ccsd(3, "replicate_below=0", "--synthetic 5 7"), expected, "three ranks");
}

Test(ccsd, correlation_energy_is_zero_without_virtual_orbitals)
{
    const command_result *result = run_filtered(2, HELIUM, "");
    expect_energies(result, (energies){-3, 0, 0, 0}, HELIUM);
    cr_expect(strstr(result->output, "no core energy"));
}

Test(closed_shell, matches_water_in_shared_memory_and_with_messages)
{
    const energies expected = read_published_energies("dz");
    for (int rank_count = 2; rank_count <= 3; rank_count++) {
        const char *arguments = "--closed-shell " WATER "h2o_dz.fcidump";
        expect_energies(run_ccsd(rank_count, "", arguments), expected, "default options");
        expect_energies(run_ccsd(rank_count, "replicate_below=0", arguments), expected, "shared memory");
        expect_energies(run_ccsd(rank_count, "replicate_below=0 shared_memory=off", arguments), expected, "messages");
    }
}

Test(closed_shell, matches_water_in_other_bases_and_orders_of_orbitals)
{
    const energies large = read_published_energies("ccpvdz"), small = read_published_energies("sto3g");
    expect_energies(run_ccsd(2, "", "--closed-shell " WATER "h2o_ccpvdz.fcidump"), large, "cc-pVDZ");
    expect_energies(run_filtered(2, SWAP_ORBITALS, "--closed-shell"), small, "STO-3G");
}

/* The values are those of PySCF's RCCSD and its (T), given the same integrals. */
Test(closed_shell, matches_pyscf_on_a_synthetic_system)
{
    const energies expected = {-15.599454365079, -0.117497745952, -0.119551038016, -0.000895332150};
    expect_energies(run_ccsd(1, "", "--closed-shell --synthetic 5 7"), expected, "one rank");
    expect_energies(run_ccsd(3, "replicate_below=0", "--closed-shell --synthetic 5 7"), expected, "three ranks");
}

static double parse_printed_value(const char *output, const char *name)
{
    const char *line = strstr(output, name);
    cr_assert(line, "%s", output);
    return strtod(line + strlen(name), NULL);
}

Test(closed_shell, matches_spin_orbitals_on_nearly_canonical_orbitals_and_minimal_systems)
{
    static const char *const filters[] = {
        "awk 'NR > 4 && $2 != $3 && !$4 { $1 = sprintf(\"%.17g\", $1 + 9e-5) } 1'",
        HELIUM,
        HELIUM " | sed s/NORB=1/NORB=2/; printf '%s\\n' '0.7 2 2 2 2' '0.6 1 1 2 2' '0.2 1 2 1 2' '-0.5 2 2 0 0'",
    };
    for (int i = 0; i < WEFT_COUNT_OF(filters); i++) {
        const char *output = run_filtered(1, filters[i], "")->output;
        const energies expected = {parse_printed_value(output, "E(HF) = "), parse_printed_value(output, "E(MP2) = "),
                                   parse_printed_value(output, "E(CCSD) = "), parse_printed_value(output, "E(T) = ")};
        expect_energies(run_filtered(2, filters[i], "--closed-shell"), expected, filters[i]);
    }
}

/* With equal numbers of occupied and virtual orbitals, the amplitudes of both formulations have one size. */
Test(closed_shell, restarts_only_from_a_checkpoint_of_the_same_formulation)
{
    const command_result *result =
        run_command("directory=$(mktemp -d) && trap 'rm -r \"$directory\"' EXIT && export "
                    "WEFT_OPTIONS=replicate_below=0; "
                    "run() { ranks=$1; shift; test/launch $ranks examples/ccsd --synthetic 5 5 \"$@\"; }; "
                    "run 1 --iterations 1 --checkpoint \"$directory\"/spin.h5; "
                    "run 2 --closed-shell --restart \"$directory\"/spin.h5 || "
                    "run 2 --closed-shell --tolerance 1e-11 --checkpoint \"$directory\"/closed.h5; "
                    "run 3 --closed-shell --restart \"$directory\"/closed.h5 --iterations 1 && "
                    "run 2 --restart \"$directory\"/closed.h5");
    if (strstr(result->output, "built without it"))
        cr_skip_test("checkpoints need HDF5");
    expect_exit_status(result, 1, "spin.h5 holds spin-orbital amplitudes: restart from it without --closed-shell");
    expect_exit_status(result, 1, "closed.h5 holds closed-shell amplitudes: restart from it with --closed-shell");
    const char *restarted = strstr(result->output, "restarting from");
    cr_assert(restarted, "%s", result->output);
    cr_expect_float_eq(parse_printed_value(restarted, "E(CCSD) = "), parse_printed_value(result->output, "E(CCSD) = "),
                       1e-10);
}

Test(fcidump, parses_all_format_variants)
{
    static const char *const filters[] = {
        "printf '\\357\\273\\277'; sed 's/$/\\r/'",
        "tr 'A-Z\\n ' 'a-z\\r\\t'",
        "sed 'G; s/^/ ! a comment\\n/' | head -c -2",
        "awk 'NR > 4 { $1 = sprintf(\"%.17E\", $1); sub(/E/, NR % 2 ? \"D\" : \"d\") } 1'",
        "echo '$FCI NORB = 7 NELEC ='; echo '10 UHF=.FALSE. SYMLZ=7*0 ISYM=0 OCC=3,1,1'; echo /; sed 1,4d",
        "echo \"&fci group='c2v/&x' nelec=10, norb=7, iuhf=0, trel=F &end\"; sed 1,4d",
        "awk 'NR > 4 && $4 { print $1, $5, $4, $3, $2; next } NR > 4 { print $1, $3, $2, 0, 0; next } 1'",
        "awk 'NR > 4 { print 9.9, $4 ? $4 \" \" $5 \" \" $3 \" \" $2 : $2 \" \" $3 \" 0 0\"; print } 1'",
        "sed 's|&END|/ written by the SCF program, 2 May|'",
        "sed 's|ISYM=1,|ST=0|; s|&END|\\&END of the header|'",
        "cat; echo '12.5 3 0 0 0'; echo '0.1-101 7 5 0 0'",
        "sed -n '1,4p; 5,${G;h}; ${g;p}' | sed '/^$/d'",
        SWAP_ORBITALS,
    };
    const energies expected = read_published_energies("sto3g");
    for (int i = 0; i < WEFT_COUNT_OF(filters); i++)
        expect_energies(run_filtered(1 + i % 2, filters[i], ""), expected, filters[i]);
}

/* A ring of 8 sites with t = 1 and U = 2, in real plane waves. As PySCF does, it omits zeros, among them two
 * diagonal one-electron integrals. The values are those of PySCF's RCCSD and its (T). */
Test(fcidump, may_omit_diagonal_integrals_that_are_zero)
{
    static const char generator[] =
        "awk 'function emit(value, orbitals) { if (value * value > 1e-24) printf \"%.17g %s\\n\", value, "
        "orbitals }"
        "BEGIN { print \"&FCI NORB=8 NELEC=6 /\"; pi = atan2(0, -1);"
        "  for (p = 1; p <= 8; p++) for (x = 0; x < 8; x++) { angle = int(p / 2) * x * pi / 4;"
        "    c[p, x] = (p == 1 || p == 8) ? cos(angle) / sqrt(8) : (p % 2 ? sin(angle) : cos(angle)) / 2 }"
        "  for (p = 1; p <= 8; p++) for (q = 1; q <= p; q++) for (r = 1; r <= p; r++) for (s = 1; s <= r; "
        "s++) {"
        "    sum = 0; for (x = 0; x < 8; x++) sum += 2 * c[p, x] * c[q, x] * c[r, x] * c[s, x];"
        "    emit(sum, p \" \" q \" \" r \" \" s) }"
        "  for (p = 1; p <= 8; p++) emit(-2 * cos(int(p / 2) * pi / 4), p \" \" p \" 0 0\");"
        "  print \"0 0 0 0 0\" }'";
    const energies expected = {-7.406854249492, -0.458907151330, -0.415465827419, -0.004561945142};
    expect_energies(run_filtered(2, generator, "--closed-shell --tolerance 1e-12"), expected, "Hubbard ring");
}

/* Orbital $1 is the Hartree-Fock one, with E = -1 and orbital energies 0 and 0.2. Occupying $2 instead gives
 * E = -1.01, but is not stationary. Stretched N2 is such a case. */
#define NON_MINIMAL_REFERENCE                                                                                          \
    "; printf '%s\\n' '&FCI NORB=2 NELEC=2 /' \"1 $1 $1 $1 $1\" \"0.39 $2 $2 $2 $2\" '0.5 1 1 2 2' "                   \
    "'0.1 1 2 1 2' \"0.05 $1 $1 1 2\" \"-1 $1 $1 0 0\" \"-0.7 $2 $2 0 0\" '-0.05 1 2 0 0'"

Test(ccsd, finds_a_canonical_reference_that_is_not_the_lowest_determinant)
{
    static const char *const generators[] = {"set 1 2" NON_MINIMAL_REFERENCE, "set 2 1" NON_MINIMAL_REFERENCE};
    for (int index = 0; index < WEFT_COUNT_OF(generators); index++) {
        const char *output = run_filtered(2, generators[index], "--closed-shell")->output;
        cr_expect_float_eq(parse_printed_value(output, "E(HF) = "), -1, 1e-12);
        cr_expect_float_eq(parse_printed_value(output, "E(MP2) = "), 0.1 * 0.1 / (2 * (0 - 0.2)), 1e-12);
    }
}

Test(fcidump, an_invalid_file_fails_on_every_rank_with_the_cause)
{
    static const char *const cases[][2] = {
        {"true", "the file is empty"},
        {"sed 1d", "line 1: an FCIDUMP file starts with &FCI"},
        {"sed 's/./&\\x00/g'", "line 1: a zero byte"},
        {"head -c 70000 /dev/zero | tr '\\0' ' '", "line 1: the line is longer than 65535 bytes"},
        {"head -n 3", "line 3: the header has no &END"},
        {"head -n 50", "line 50: the file ends without the integral 1 1 0 0"},
        {"head -n -2", "ends without the integral 7 7 0 0"},
        {"head -c -4", "1 of the 4 orbitals are missing"},
        {"sed s/MS2=0/MS2=2/", "line 1: MS2=2: open-shell"},
        {"sed s/NELEC=10/NELEC=9/", "line 1: NELEC=9 is odd: open-shell"},
        {"sed s/ISYM=1/IUHF=1/", "line 3: IUHF=1: unrestricted"},
        {"sed s/ISYM=1/uhf=.true./", "line 3: UHF=.TRUE.: unrestricted"},
        {"sed s/ISYM=1/ST=1/", "line 3: ST=1: similarity-transformed"},
        {"sed 's|&END|/ 0.5 1 1 1 1|'", "line 4: an integral follows the end of the header"},
        {"sed s/ISYM=1/TREL=T/", "line 3: TREL=T: complex"},
        {"sed s/ISYM=1/SYMLZ=0,0,-1/", "line 3: SYMLZ=-1: complex"},
        {"sed 's/ISYM=1/IUHF\\n=1/'", "line 4: there is no key before"},
        {"sed s/NELEC=10,//", "line 4: the header has no NELEC"},
        {"sed s/NELEC=10/NELEC=16/", "do not fit in NORB=7"},
        {"sed 's/NORB= */&99999/'", "line 1: NORB=999997 is not a whole number from 1 to 10000"},
        {"sed '9s/.*/NaN 1 1 1 1/'", "line 9: \"NAN\" is not a finite number"},
        {"sed '9s/.*/0,5 1 1 1 1/'", "line 9: \"0,5\" is not a finite number"},
        {"sed '9s/.*/(0.5,0.1) 1 1 1 1/'", "line 9: complex integrals"},
        {"sed '9s/.*/0.5 1 8 1 1/'", "line 9: \"8\" is not an orbital from 1 to NORB=7"},
        {"sed '9s/.*/0.5 1 1 1 0/'", "line 9: the zeros among the orbitals"},
        {"sed '9s/.*/0.5 1 1 1 1 1/'", "line 9: there is more text"},
        {"cat; echo '0.01 7 5 0 0'", "off-diagonal element of 1.0e-02"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++)
        expect_error_on_all_ranks(run_filtered(2, cases[i][0], ""), 2, cases[i][1]);
}

Test(ccsd, accepts_explicit_occupied_orbitals)
{
    const energies expected = read_published_energies("sto3g");
    expect_energies(run_filtered(2, SWAP_ORBITALS, "--occupied 7,1,3-5"), expected, "--occupied");
    expect_error_on_all_ranks(run_filtered(2, SWAP_ORBITALS, "--occupied 1-5"), 2, "not canonical");
}

Test(ccsd, reports_invalid_arguments_and_nonconvergence)
{
    static const char *const cases[][2] = {
        {"--iterations 3", "did not converge in 3 iterations"},
        {"--iterations 0", "--iterations takes whole numbers"},
        {"--tolerance -1", "--tolerance takes a positive number"},
        {"--occupied 1-4", "names 4 orbitals, but the file's electrons fill 5"},
        {"--occupied 1-4,4", "names orbital 4 twice"},
        {"--occupied 4-8", "takes orbitals from 1 to 7"},
        {"--synthetic 4", "--synthetic takes whole numbers"},
        {"second-file", "give one FCIDUMP file"},
        {"--fast", "see --help"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++)
        expect_error_on_all_ranks(run_filtered(3, "cat", cases[i][0]), 3, cases[i][1]);
}

Test(ccsd, reports_a_missing_file_or_insufficient_memory)
{
    const command_result *result = run_ccsd(2, "", "absent.fcidump");
    cr_expect(result->status == 1 && strstr(result->output, "absent.fcidump: No such file"), "%s", result->output);
    result = run_ccsd(2, "memory_limit=1M", "--synthetic 10 100");
    cr_expect(result->status == 1 && strstr(result->output, "memory_limit"), "%s", result->output);
}

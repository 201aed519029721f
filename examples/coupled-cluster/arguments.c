/* Reads the command line, on every rank. */
#include "arguments.h"

#include "program.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_ORBITALS = 20000, MAX_ITERATIONS = 1000000 };

static const char usage[] =
    "usage: ccsd [OPTION...] FCIDUMP\n"
    "       ccsd [OPTION...] --synthetic O V\n"
    "Computes the MP2, CCSD and (T) energies of a closed-shell system.\n\n"
    "  --closed-shell    work in spatial orbitals, which is faster (default: in spin orbitals)\n"
    "  --synthetic O V   a synthetic system of O occupied and V virtual orbitals of that kind\n"
    "  --occupied LIST   the file's doubly occupied orbitals, such as 1-3,7 (default: search for them)\n"
    "  --iterations N    give up after this many (default: 100)\n"
    "  --tolerance X     stop when a step of the amplitudes is shorter (default: 1e-10)\n"
    "  --no-triples      leave out (T)\n"
    "  --checkpoint FILE save the amplitudes there after every iteration\n"
    "  --restart FILE    start from the amplitudes that were saved there\n";

static int64_t parse_count(const char *option, const char *text, int64_t max_value)
{
    char *end;
    const int64_t count = strtoll(text, &end, 10);
    if (*end || count < 1 || count > max_value)
        exit_with_error("%s takes whole numbers from 1 to %" PRId64 ", and not \"%s\"", option, max_value, text);
    return count;
}

static double parse_tolerance(const char *text)
{
    char *end;
    const double tolerance = strtod(text, &end);
    if (*end || !isfinite(tolerance) || tolerance <= 0)
        exit_with_error("--tolerance takes a positive number, and not \"%s\"", text);
    return tolerance;
}

static void parse_system(arguments *args, bool synthetic, int count, char **positionals)
{
    if (count != (synthetic ? 2 : 1))
        exit_with_error("give one FCIDUMP file, or --synthetic and two numbers\n%s", usage);
    if (synthetic && args->occupied)
        exit_with_error("--occupied is for a file, and not for --synthetic");
    if (synthetic) {
        args->o = parse_count("--synthetic", positionals[0], MAX_ORBITALS);
        args->v = parse_count("--synthetic", positionals[1], MAX_ORBITALS);
    } else {
        args->file = positionals[0];
    }
}

arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"closed-shell", no_argument, NULL, 'C'},
                                            {"synthetic", no_argument, NULL, 's'},
                                            {"occupied", required_argument, NULL, 'o'},
                                            {"iterations", required_argument, NULL, 'i'},
                                            {"tolerance", required_argument, NULL, 't'},
                                            {"no-triples", no_argument, NULL, 'n'},
                                            {"checkpoint", required_argument, NULL, 'c'},
                                            {"restart", required_argument, NULL, 'r'},
                                            {"help", no_argument, NULL, 'h'},
                                            {NULL, 0, NULL, 0}};
    arguments args = {.iterations = 100, .tolerance = 1e-10, .triples = true};
    bool synthetic = false;
    opterr = is_root_rank();
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        switch (option) {
        case 'C':
            args.closed_shell = true;
            break;
        case 's':
            synthetic = true;
            break;
        case 'o':
            args.occupied = optarg;
            break;
        case 'i':
            args.iterations = parse_count("--iterations", optarg, MAX_ITERATIONS);
            break;
        case 't':
            args.tolerance = parse_tolerance(optarg);
            break;
        case 'n':
            args.triples = false;
            break;
        case 'c':
            args.checkpoint = optarg;
            break;
        case 'r':
            args.restart = optarg;
            break;
        case 'h':
            print_on_root("%s", usage);
            end_program(EXIT_SUCCESS);
        default:
            exit_with_error("see --help");
        }
    parse_system(&args, synthetic, argc - optind, argv + optind);
    return args;
}

void parse_orbitals(const char *list, int64_t orbitals, int64_t expected, double *occupations)
{
    int64_t count = 0;
    for (const char *next = list; *next;) {
        char *end;
        const int64_t first = strtoll(next, &end, 10), last = *end == '-' ? strtoll(end + 1, &end, 10) : first;
        if (first < 1 || last < first || last > orbitals || (*end && *end != ',' && *end != ' '))
            exit_with_error("--occupied takes orbitals from 1 to %" PRId64 ", as in 1-3,7, and not \"%s\"", orbitals,
                            list);
        for (int64_t p = first - 1; p < last; p++, count++) {
            if (occupations[p] != 0)
                exit_with_error("--occupied names orbital %" PRId64 " twice", p + 1);
            occupations[p] = 1;
        }
        next = end + (*end != '\0');
    }
    if (count != expected)
        exit_with_error("--occupied names %" PRId64 " orbitals, but the file's electrons fill %" PRId64, count,
                        expected);
}

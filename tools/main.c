/* The weft tool's entry point: dispatches the command, and sets the exit status. */
#include "commands.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] = "usage: weft info [--options 'KEY=VALUE ...']\n"
                            "       weft bench CASES.tsv [FAMILY[/NAME]] [FLAG...]\n"
                            "       weft contract 'ik,kj->ij' A.npy B.npy... -o C.npy [--options 'KEY=VALUE ...']\n"
                            "       weft plan EXPRESSION EXTENTS --ranks N [FLAG...]    (see weft plan --help)\n"
                            "       weft tune -o FILE [--seconds N] [--options 'KEY=VALUE ...']\n"
                            "\n"
                            "  --options 'KEY=VALUE ...'  options of the world, which override WEFT_OPTIONS\n"
                            "  --peer FILE                compare with these times (family/name, tab, seconds)\n"
                            "  --first-call               time each case's first call, which plans\n"
                            "  --no-floor                 skip the roofline measurement\n"
                            "  --floor-only               print each case's roofline time, and run nothing\n"
                            "  --list                     print each case's flops and bytes, and run nothing\n"
                            "  -o, --output FILE          the result of contract, or the rules file of tune\n"
                            "  --seconds N                approximate tuning time (default 60)\n"
                            "\n"
                            "Start it with mpirun to use several ranks.\n";

static const char plan_usage[] =
    "usage: weft plan EXPRESSION EXTENTS --ranks N [FLAG...]\n"
    "   as: weft plan '[ab][ef],[ef][ij]->[ab][ij]' abef=800,ij=80 --ranks 4096 --ranks-per-node 64\n"
    "\n"
    "  --ranks-per-node N         default 64\n"
    "  --torus 4x4x4              the network; default flat\n"
    "  --memory-limit 2G          for each rank; default unlimited\n"
    "  --type f32|f64|c64|c128    default f64\n"
    "  --mapping 'A=4x2: p0, p1'  the mapping of operand A, B, C and so on; the output is the last\n"
    "  --options 'KEY=VALUE ...'  other options of the world, which override WEFT_OPTIONS\n"
    "  --every-rank               plan for every rank instead of a sample\n"
    "  --order                    print only the contraction path\n"
    "  --json                     print JSON\n";

typedef struct {
    const char *name;
    world_command *run;
    flag_id first_flag, last_flag; /* the accepted flags besides --options; -o is required where accepted */
    int min_positional_count, max_positional_count;
    const char *expected_arguments;
} command;

static const command commands[] = {
    {"info", run_info, OPTIONS, OPTIONS, 0, 0, "nothing but --options"},
    {"bench", run_bench, PEER, LIST, 1, 2, "a file of cases, and at most one family or family/name"},
    {"contract", run_contract, OUTPUT, OUTPUT, 2, INT_MAX, "an expression, a .npy file for each input, and -o FILE"},
    {"tune", run_tune, OUTPUT, SECONDS, 0, 0, "-o FILE, and nothing else but --seconds and --options"},
    {"plan", NULL, RANKS, JSON, 1, INT_MAX, "an expression and its extents"}};

static bool check_arguments(const command *c, const arguments *args)
{
    for (flag_id id = OUTPUT; id < FLAG_COUNT; id++)
        if (args->flags[id] && (id < c->first_flag || id > c->last_flag))
            return FAIL("%s does not take --%s", c->name, get_flag_name(id));
    const bool lacks_output = c->first_flag == OUTPUT && !args->flags[OUTPUT];
    return (args->positional_count >= c->min_positional_count && args->positional_count <= c->max_positional_count &&
            !lacks_output) ||
           FAIL("%s takes %s", c->name, c->expected_arguments);
}

static bool find_command(const arguments *args, const command **match)
{
    if (!args->command)
        return FAIL("a command is missing");
    for (*match = commands; *match < commands + sizeof commands / sizeof *commands; ++*match)
        if (strcmp((*match)->name, args->command) == 0)
            return check_arguments(*match, args);
    return FAIL("unknown command \"%s\"", args->command);
}

static bool run_in_world(world_command *run, const arguments *args)
{
    if (run == run_tune)
        unsetenv("WEFT_CONFIG"); /* existing rules must not affect the tuning, or prevent it if invalid */
    weft_world *world = NULL;
    weft_world_info info;
    const bool ok = CHECK_STATUS(weft_world_create(MPI_COMM_WORLD, args->flags[OPTIONS], &world)) &&
                    CHECK_STATUS(weft_world_get_info(world, &info)) && run(args, world, &info);
    weft_world_destroy(world);
    return ok;
}

static bool run_command(int argc, char **argv, const char *help)
{
    arguments args = {0};
    const command *selected;
    if (!parse_arguments(argc, argv, &args))
        return mark_usage_error();
    if (args.flags[HELP]) {
        fputs(help, stdout);
        return true;
    }
    if (!find_command(&args, &selected))
        return mark_usage_error();
    return selected->run ? run_in_world(selected->run, &args) : run_plan(&args);
}

static int run_and_report(int argc, char **argv, const char *help, bool is_root)
{
    if (run_command(argc, argv, is_root ? help : "") &&
        ((fflush(stdout) == 0 && !ferror(stdout)) || FAIL("cannot write the output")))
        return EXIT_SUCCESS;
    if (is_root)
        fprintf(stderr, "weft: %s\n%s", get_error_message(), is_usage_error() ? help : "");
    return is_usage_error() ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "plan") == 0)
        return run_and_report(argc, argv, plan_usage, true);
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int status = run_and_report(argc, argv, usage, rank == 0);
    MPI_Finalize();
    return status;
}

/* random-expressions: runs a batch of random problems from the command line, or replays one. */
#include "base/integer.h"
#include "harness/check.h"
#include "reference/batch.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: test/launch RANKS test/random-expressions [FLAG...]\n"
                            "  --seed N           the first problem's seed (0)\n"
                            "  --count N          how many problems (100)\n"
                            "  --options 'K=V..'  the world's options; other keys are randomized\n"
                            "  --default-options  do not randomize options\n"
                            "  --property NAME    run this property test instead of expressions\n"
                            "  --dense            generate no symmetric groups\n"
                            "  --unmapped         generate no mappings\n"
                            "  --scale N          make tensors up to 2^N times larger, for N up to 10 (0)\n"
                            "  --once             evaluate each problem once, and check only its output\n"
                            "  --verbose          print each problem before it runs";

static uint64_t parse_number(const char *text)
{
    char *end;
    const uint64_t number = strtoull(text, &end, 10);
    CHECK_THAT(*text >= '0' && *text <= '9' && !*end, "\"%s\" is not a number\n%s", text, usage);
    return number;
}

static batch_config parse_arguments(int argc, char **argv)
{
    static const struct option flags[] = {{"seed", required_argument, NULL, 's'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"options", required_argument, NULL, 'o'},
                                          {"default-options", no_argument, NULL, 'O'},
                                          {"dense", no_argument, NULL, 'd'},
                                          {"unmapped", no_argument, NULL, 'u'},
                                          {"scale", required_argument, NULL, 'S'},
                                          {"once", no_argument, NULL, '1'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"property", required_argument, NULL, 't'},
                                          {0}};
    batch_config config = {.count = 100, .options = ""};
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        CHECK_THAT(flag != '?', "%s", usage);
        if (flag == 's')
            config.first_seed = parse_number(optarg);
        if (flag == 'c')
            config.count = parse_number(optarg);
        if (flag == 'S')
            config.scale = (int)weft_min((int64_t)parse_number(optarg), 10);
        if (flag == 'o')
            config.options = optarg;
        if (flag == 't')
            config.property = optarg;
        config.uses_default_options |= flag == 'O';
        config.evaluates_once |= flag == '1';
        config.is_dense |= flag == 'd';
        config.is_unmapped |= flag == 'u';
        config.is_verbose |= flag == 'v';
    }
    CHECK_THAT(optind == argc, "%s", usage);
    return config;
}

int main(int argc, char **argv)
{
    init_checks(&argc, &argv);
    const batch_config config = parse_arguments(argc, argv);
    const uint64_t completed_count = run_batch(MPI_COMM_WORLD, &config);
    CHECK_THAT(completed_count == config.count, "%s", weft_last_error());
    if (get_rank(MPI_COMM_WORLD) == 0)
        printf("%" PRIu64 " problems from seed %" PRIu64 " agree with the reference\n", completed_count,
               config.first_seed);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

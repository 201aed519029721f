/* Runs random problems in worlds with random options, and prints the command that replays a failure. */
#include "reference/batch.h"

#include "harness/check.h"
#include "kernel/isa.h"
#include "reference/generate.h"
#include "reference/properties.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { OPTIONS_SIZE = 1024 };

/* A world takes longer to create than most problems do to run. */
static uint64_t get_problems_per_world(const batch_config *config)
{
    return config->evaluates_once ? 40 : 10;
}

/* Small caches make many tiles, and small panels many rounds of messages. "" leaves the default. */
static const struct {
    const char *key, *values[16];
} option_choices[] = {
    {"shared_memory=", {"", "on", "off", "off"}},
    {"ranks_per_node=", {"", "", "2", "3"}},
    {"network=", {"", "", "torus:2x2x99", "switches:2x2"}},
    {"topology=", {"", "", "", "off"}},
    {"replicate_below=", {"", "0", "0", "0"}},
    {"blas=", {"", "on", "off", "off"}},
    {"cache_size=", {"", "", "1K", "16K"}},
    {"panel_size=", {"", "", "256", "4K"}},
    {"bcast=",
     {"", "", "mpi", "classic", "linear", "chain", "pipeline", "split-binary", "binary", "binomial", "knomial",
      "scatter-allgather", "shared,binomial"}},
    {"bcast_segment=", {"", "", "50", "1K"}},
    {"bcast_fanout=", {"", "1", "2", "3"}},
    {"allreduce=",
     {"", "mpi", "ring", "direct,ring", "halving-doubling", "recursive-doubling", "double-binary-tree",
      "shared,direct"}},
    {"composition=", {"", "baseline"}},
    {"chunk_size=", {"", "100"}},
    {"direct_peers=", {"", "2"}},
    {"queue=", {"", "lifo"}},
#ifdef _OPENMP
    {"threads=", {"", "1", "2", "3"}},
#endif
};

static void generate_options(const batch_config *config, uint64_t seed, char options[OPTIONS_SIZE])
{
    weft_string_buffer text = weft_string_init(options, OPTIONS_SIZE);
    weft_string_append(&text, "%s", config->options);
    if (config->uses_default_options)
        return;
    rng_state rng = rng_init(seed / get_problems_per_world(config), 2);
    for (int i = 0; i < WEFT_COUNT_OF(option_choices); i++) {
        int count = 0;
        while (option_choices[i].values[count])
            count++;
        const char *value = option_choices[i].values[random_int(&rng, 0, count - 1)];
        if (value && *value && !strstr(config->options, option_choices[i].key))
            weft_string_append(&text, " %s%s", option_choices[i].key, value);
    }
    const int isa = (int)weft_min(random_int(&rng, 0, WEFT_ISA_COUNT), weft_isa_detect());
    if (!strstr(config->options, "kernels="))
        weft_string_append(&text, " kernels=%s", weft_isa_get_name((weft_isa)isa));
    /* A small device_memory forces evictions, smaller tiles and out-of-core execution. */
    static const char *const device_memory_sizes[] = {"auto", "auto", "4K", "32K", "256K"};
    if (strstr(config->options, "device=cuda") && !strstr(config->options, "device_memory="))
        weft_string_append(&text, " device_memory=%s",
                           device_memory_sizes[random_int(&rng, 0, WEFT_COUNT_OF(device_memory_sizes) - 1)]);
}

static void describe_problem(MPI_Comm comm, const batch_config *config, const problem *test_case, const char *options)
{
    char description[8192];
    weft_string_buffer text = weft_string_init(description, sizeof description);
    format_problem(test_case, &text);
    weft_string_append(&text,
                       "  replay: test/launch %d test/random-expressions --seed %" PRIu64
                       " --count 1 --default-options --options '%s' --scale %d%s%s%s",
                       get_rank_count(comm), test_case->seed, options + strspn(options, " "), config->scale,
                       config->evaluates_once ? " --once" : "", config->is_dense ? " --dense" : "",
                       config->is_unmapped ? " --unmapped" : "");
    set_check_context("%s", description);
    if (config->is_verbose && get_rank(comm) == 0)
        fprintf(stderr, "%s\n\n", description);
}

static void run_property_test(MPI_Comm comm, weft_world *world, const char *name, uint64_t seed, const char *options)
{
    property_test *test_function = find_property_test(name);
    CHECK_THAT(test_function, "unknown property test \"%s\"", name);
    set_check_context("  replay: test/launch %d test/random-expressions --property %s --seed %" PRIu64
                      " --count 1 --default-options --options '%s'",
                      get_rank_count(comm), name, seed, options + strspn(options, " "));
    test_function(&(property_fixture){comm, world, seed, rng_init(seed, 3)});
}

uint64_t run_batch(MPI_Comm comm, const batch_config *config)
{
    const generator_limits limits = {get_rank_count(comm), config->is_dense, .is_unmapped = config->is_unmapped,
                                     .scale = config->scale};
    weft_world *world = NULL;
    char options[OPTIONS_SIZE];
    for (uint64_t completed_count = 0; completed_count < config->count; completed_count++) {
        const uint64_t seed = config->first_seed + completed_count;
        if (!world || seed % get_problems_per_world(config) == 0) {
            weft_world_destroy(world);
            generate_options(config, seed, options);
            set_check_context("options '%s'", options);
            const weft_status status = weft_world_create(comm, options, &world);
            if (status == WEFT_ERROR_UNSUPPORTED && strstr(config->options, "kernels="))
                return completed_count;
            CHECK_OK(status);
        }
        if (config->property) {
            run_property_test(comm, world, config->property, seed, options);
        } else {
            const problem test_case = generate_problem(seed, limits);
            describe_problem(comm, config, &test_case, options);
            (config->evaluates_once ? check_problem_once : check_problem)(comm, world, &test_case);
        }
        MPI_Barrier(comm); /* so that all ranks report the same context if one fails */
    }
    weft_world_destroy(world);
    return config->count;
}

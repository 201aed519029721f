/* Runs scenarios under fault injection, and checks the outcome of each call. */
#include "fault_injection/faults.h"
#include "fault_injection/scenario.h"
#include "harness/check_error.h"
#include "reference/conversion.h"
#include "tensor/storage/dense.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#define USAGE "usage: fault-injection [-l] [-t OCCURRENCES] OPTIONS SCENARIO..."

enum { NO_RANK = -1, MAX_CALLS = 128 };

/* The observable state of a rank's tensors, buffer and file. */
typedef struct {
    int tensor_count;
    double checksum, scale; /* the position-weighted sum of the elements, and the sum of their moduli */
    int64_t tensor_bytes;
    ino_t inode;
} snapshot;

static struct {
    const char *name;
    int faulty_rank;
    fault_config fault_config;
    int call_index, failure_count, recovery_count;
    char context[512];
    snapshot before, baseline[MAX_CALLS];
} injection;

static void add_to_checksum(snapshot *s, uint64_t index, double complex value)
{
    s->checksum += (creal(value) + 3 * cimag(value)) * (double)(1 + weft_mix_bits(index) % 97);
    s->scale += cabs(value);
}

typedef struct {
    snapshot *snapshot;
    const weft_tensor *tensor;
} checksum_context;

static void checksum_fiber(const weft_fiber *fiber, void *context)
{
    const checksum_context *state = context;
    for (int64_t k = 0; k < fiber->count; k++) {
        uint64_t index = (uint64_t)state->snapshot->tensor_count;
        for (int mode = 0; mode < state->tensor->shape->order; mode++)
            index = 1000 * index + (uint64_t)weft_fiber_index(fiber, mode, k);
        add_to_checksum(state->snapshot, index, get_element(state->tensor->type, fiber->values, k));
    }
}

/* weft_tensor_map allocates no plan or workspace, so it does not hide those requests from the scenario. */
static void checksum_world(snapshot *s, weft_world *world)
{
    if (!world)
        return;
    s->tensor_bytes += weft_world_get_tensor_bytes(world);
    for (weft_cleanup_hook *hook = LIST_FIRST(&world->late_cleanup_hooks); hook; hook = LIST_NEXT(hook, link)) {
        weft_tensor *tensor = hook->object;
        s->tensor_count++;
        const bool is_borrowed = tensor->is_borrowed; /* weft_tensor_map rejects borrowed tensors */
        tensor->is_borrowed = false;
        CHECK_OK(weft_tensor_map(tensor, checksum_fiber, &(checksum_context){s, tensor}));
        tensor->is_borrowed = is_borrowed;
    }
}

static snapshot take_snapshot(const scenario_fixture *fixture)
{
    struct stat properties;
    snapshot s = {.inode = fixture->rank == 0 && stat(fixture->file.path, &properties) == 0 ? properties.st_ino : 0};
    checksum_world(&s, fixture->world);
    checksum_world(&s, fixture->other_world);
    for (int n = 0; n < BUFFER_LENGTH; n++)
        if (fixture->buffer[n] != 0)
            add_to_checksum(&s, ~(uint64_t)n, fixture->buffer[n]);
    return s;
}

void begin_attempt(scenario_fixture *fixture, const char *call)
{
    snprintf(injection.context, sizeof injection.context, "scenario %s with \"%s\", failing %s on rank %d: %s",
             injection.name, fixture->options, injection.fault_config.is_persistent ? "persistently" : "once",
             injection.faulty_rank, call);
    set_check_context("%s", injection.context);
    injection.before = take_snapshot(fixture);
    if (fixture->world) /* so that every call allocates its workspace */
        weft_world_release_workspace(fixture->world);
    weft_set_error("stale");
    if (fixture->rank == injection.faulty_rank)
        faults_arm(injection.context, injection.fault_config);
}

static void expect_failure_preserves_state(const scenario_fixture *fixture, weft_status status)
{
    const char *message = weft_last_error();
    if (status == WEFT_ERROR_FILE)
        check_error(MPI_COMM_WORLD, status, WEFT_ERROR_FILE, strerror(ENOMEM));
    else
        check_error(MPI_COMM_WORLD, status, WEFT_ERROR_MEMORY, " ");
    CHECK_THAT(!strstr(message, "stale"), "weft_last_error was not updated: %s", message);
    const snapshot actual = take_snapshot(fixture);
    CHECK(actual.tensor_count == injection.before.tensor_count && actual.tensor_bytes == injection.before.tensor_bytes);
    CHECK(actual.checksum == injection.before.checksum && actual.inode == injection.before.inode);
}

/* The tolerance allows for a different summation order under memory pressure. */
static void expect_baseline_results(const scenario_fixture *fixture)
{
    CHECK(injection.call_index < MAX_CALLS);
    const snapshot actual = take_snapshot(fixture);
    snapshot *expected = &injection.baseline[injection.call_index++];
    if (injection.faulty_rank == NO_RANK)
        *expected = actual;
    CHECK(actual.tensor_count == expected->tensor_count && actual.tensor_bytes == expected->tensor_bytes);
    CHECK_THAT(fabs(actual.checksum - expected->checksum) <= 1e-10 * expected->scale,
               "checksum is %.17g, expected %.17g", actual.checksum, expected->checksum);
}

bool end_attempt(scenario_fixture *fixture, weft_status status)
{
    bool has_triggered = faults_disarm();
    MPI_Allreduce(MPI_IN_PLACE, &has_triggered, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
    CHECK_THAT(is_same_on_all_ranks(MPI_COMM_WORLD, &status, sizeof status),
               "status differs between ranks; the local status is %d: %s", status, weft_last_error());
    CHECK_THAT(status == WEFT_OK || has_triggered, "failed without an injected fault: %s", weft_last_error());
    if (status == WEFT_OK)
        expect_baseline_results(fixture);
    else
        expect_failure_preserves_state(fixture, status);
    injection.failure_count += status != WEFT_OK;
    injection.recovery_count += status == WEFT_OK && has_triggered;
    return status == WEFT_OK;
}

/* Returns whether a call recovered from a fault internally, in which case its later requests are untested. */
static bool run_scenario(const fault_scenario *scenario, const char *options)
{
    const int initial_resource_count = get_resource_count(), recovery_count = injection.recovery_count;
    scenario_fixture fixture = {options, get_rank(MPI_COMM_WORLD), get_rank_count(MPI_COMM_WORLD),
                                .file = temp_file_init(MPI_COMM_WORLD)};
    injection.call_index = 0;
    scenario->run(&fixture);
    weft_world_destroy(fixture.other_world);
    weft_world_destroy(fixture.world);
    temp_file_finalize(MPI_COMM_WORLD, &fixture.file);
    expect_no_leaks(initial_resource_count);
    return injection.recovery_count > recovery_count;
}

/* Injects on rank 0, which has its own code paths, and on the last rank, which represents the others. */
static void inject_all_faults(const fault_scenario *scenario, const char *options)
{
    const int last_rank = get_rank_count(MPI_COMM_WORLD) - 1;
    injection.name = scenario->name;
    injection.faulty_rank = NO_RANK;
    injection.failure_count = injection.recovery_count = 0;
    run_scenario(scenario, options);
    for (injection.faulty_rank = 0; injection.faulty_rank <= last_rank;
         injection.faulty_rank += (int)weft_max(last_rank, 1))
        for (int is_persistent = 0; is_persistent < 2; is_persistent++) {
            injection.fault_config.is_persistent = is_persistent;
            faults_reset();
            while (run_scenario(scenario, options))
                continue;
        }
    CHECK_THAT(injection.failure_count > 0, "no request failed");
    if (get_rank(MPI_COMM_WORLD) == 0)
        fprintf(stderr, "%s: %d calls failed, and %d recovered\n", scenario->name, injection.failure_count,
                injection.recovery_count);
}

int main(int argc, char **argv)
{
    init_checks(&argc, &argv);
    injection.fault_config.max_occurrences = 1;
    for (int flag; (flag = getopt(argc, argv, "lt:")) != -1;) {
        CHECK_THAT(flag != '?', USAGE);
        if (flag == 'l')
            injection.fault_config.prints_backtrace = true;
        else
            injection.fault_config.max_occurrences = (int)strtol(optarg, NULL, 10);
    }
    CHECK_THAT(argc > optind + 1, USAGE);
    for (int a = optind + 1; a < argc; a++) {
        const fault_scenario *scenario = fault_scenarios;
        while (scenario->name && strcmp(scenario->name, argv[a]) != 0)
            scenario++;
        CHECK_THAT(scenario->name, "unknown scenario %s", argv[a]);
        inject_all_faults(scenario, argv[optind]);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}

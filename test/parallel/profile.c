/* The profile table and the trace, parsed from their output. */
#include "harness/parallel.h"
#include "profile/record.h"
#include "world/world.h"

#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *read_and_close(int descriptor)
{
    static char text[1 << 21];
    const ssize_t length = pread(descriptor, text, sizeof text - 1, 0);
    CHECK(length >= 0 && length < (ssize_t)sizeof text - 1);
    text[length] = '\0';
    close(descriptor);
    return text;
}

/* Destroys `world`, and returns what this rank wrote to standard error during the call. */
static const char *destroy_and_capture_stderr(weft_world *world)
{
    const int descriptor = memfd_create("errors", 0), saved_stderr = dup(STDERR_FILENO);
    CHECK(descriptor >= 0 && saved_stderr >= 0);
    dup2(descriptor, STDERR_FILENO);
    weft_world_destroy(world);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    return read_and_close(descriptor);
}

static weft_world *create_checked_world(MPI_Comm comm, const char *options)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, options, &world));
    return world;
}

typedef struct {
    double calls, seconds, gigaflops, rate, megabytes, sent, imbalance, peak, percent[WEFT_PROFILE_REGION_COUNT];
} table_row;

static table_row find_row(const char *table, const char *name)
{
    char suffix[WEFT_MESSAGE_SIZE];
    snprintf(suffix, sizeof suffix, "  %s\n", name);
    char *next = strstr(table, suffix);
    snprintf(suffix, sizeof suffix, "  %s { ", name);
    next = next ? next : strstr(table, suffix);
    CHECK_THAT(next, "there is no line for %s in\n%s", name, table);
    while (*next != '\n')
        next--;
    double values[sizeof(table_row) / sizeof(double)];
    for (int i = 0; i < WEFT_COUNT_OF(values); i++)
        values[i] = strtod(next, &next);
    table_row line;
    memcpy(&line, values, sizeof line);
    return line;
}

static bool is_near(double printed, double exact)
{
    return fabs(printed - exact) <= 1e-3 * exact;
}

static void square_matrix(weft_world *world, const char *a_labels, const char *b_labels, const char *c_labels,
                          int call_count)
{
    weft_tensor *a, *c;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){100, 100}, NULL, &a));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){100, 100}, NULL, &c));
    while (call_count-- > 0)
        CHECK_OK(weft_contract(1, a, a_labels, a, b_labels, 0, c, c_labels));
}

PARALLEL_TEST(profile, prints_nothing_by_default, 1, 2)
{
    weft_world *world = create_checked_world(comm, NULL);
    square_matrix(world, "ik", "kj", "ij", 1);
    CHECK(*destroy_and_capture_stderr(world) == '\0');
}

PARALLEL_TEST(profile, counts_calls_flops_bytes_and_memory, 1, 2, 3)
{
    for (int uses_shared_memory = 0; uses_shared_memory < 2; uses_shared_memory++) {
        weft_world *world =
            create_checked_world(comm, uses_shared_memory ? "profile=on" : "profile=on shared_memory=off");
        square_matrix(world, "ik", "kj", "ij", 3);
        double sent = (double)world->comm.bytes_sent, peak_bytes = (double)world->pool.budget.peak;
        MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_DOUBLE, MPI_SUM, comm);
        MPI_Allreduce(MPI_IN_PLACE, &peak_bytes, 1, MPI_DOUBLE, MPI_MAX, comm);
        const char *table = destroy_and_capture_stderr(world);
        if (get_rank(comm) > 0) {
            CHECK(*table == '\0');
            continue;
        }
        const table_row line = find_row(table, "weft_contract f64 ik,kj->ij ikj=100");
        CHECK(line.calls == 3 && is_near(line.gigaflops, 3 * 2e6 / 1e9) && is_near(line.megabytes, 9 * 0.08));
        CHECK(is_near(line.sent, sent / 1e6) && (sent > 0) == (!uses_shared_memory && get_rank_count(comm) > 1));
        CHECK(is_near(line.peak, peak_bytes / 1e6));
        CHECK(line.imbalance >= 1 && line.imbalance <= get_rank_count(comm));
        CHECK(find_row(table, "agree").calls >= 3 && find_row(table, "compute").gigaflops == line.gigaflops);
        CHECK(sent == 0 || (find_row(table, "pack").calls > 0 && find_row(table, "unpack").calls > 0));
    }
}

PARALLEL_TEST(profile, counts_flops_after_symmetry_savings, 2)
{
    weft_world *world = create_checked_world(comm, "profile=on");
    weft_tensor *a;
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 4, (int64_t[]){5, 5, 5, 5}, "[ab][cd]", &a));
    weft_tensor *c;
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 4, (int64_t[]){5, 5, 5, 5}, "[ab][cd]", &c));
    CHECK_OK(weft_contract(1, a, "abef", a, "efij", 0, c, "abij"));
    const char *table = destroy_and_capture_stderr(world);
    if (get_rank(comm) == 0)
        CHECK(is_near(find_row(table, "weft_contract c128 [ab][ef],[ef][ij]->[ab][ij] abefij=5").gigaflops,
                      8 * 1000 / 1e9));
}

PARALLEL_TEST(profile, counts_half_the_flops_for_one_tensor_times_itself, 2)
{
    weft_world *world = create_checked_world(comm, "profile=on");
    weft_tensor *a, *b, *c;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){10, 5}, NULL, &a));
    CHECK_OK(weft_tensor_create_like(a, &b));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){10, 10}, "(ij)", &c));
    CHECK_OK(weft_contract(1, a, "ik", a, "jk", 0, c, "ij"));
    CHECK_OK(weft_contract(1, a, "ik", b, "jk", 0, c, "ij"));
    const char *table = destroy_and_capture_stderr(world);
    if (get_rank(comm) == 0)
        CHECK(is_near(find_row(table, "weft_contract f64 ik,jk->(ij) ij=10,k=5").gigaflops, (500 + 1000) / 1e9));
}

static void ignore_fiber(const weft_fiber *fiber, void *context)
{
    (void)fiber;
    (void)context;
}

PARALLEL_TEST(profile, counts_elementwise_operations_and_reductions, 2)
{
    weft_world *world = create_checked_world(comm, "profile=on replicate_below=0");
    weft_tensor *a, *b, *single;
    weft_scalar dot;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){5, 5}, "[ab]", &a));
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 2, (int64_t[]){5, 5}, "[ab]", &single));
    CHECK_OK(weft_tensor_create_like(a, &b));
    CHECK_OK(weft_tensor_scale(a, 2));
    CHECK_OK(weft_tensor_copy(a, single));
    CHECK_OK(weft_tensor_combine(a, b, ignore_fiber, NULL));
    CHECK_OK(weft_tensor_dot(a, b, &dot));
    const char *table = destroy_and_capture_stderr(world);
    if (get_rank(comm) > 0)
        return;
    CHECK(is_near(find_row(table, "weft_tensor_scale").megabytes, 80e-6));
    CHECK(is_near(find_row(table, "weft_tensor_copy").megabytes, 120e-6));
    CHECK(is_near(find_row(table, "weft_tensor_combine").megabytes, 160e-6));
    CHECK(is_near(find_row(table, "weft_tensor_dot").megabytes, 160e-6));
    CHECK(is_near(find_row(table, "weft_tensor_dot").gigaflops, 20e-9));
}

static void run_inner_operation(weft_profile *profile)
{
    WEFT_PROFILE_OPERATION(profile, "inner");
    CHECK(!weft_profile_get_name(profile));
    WEFT_PROFILE_REGION(profile, WEFT_PROFILE_REDUCE);
    weft_profile_add_work(profile, 1e9, 0);
    weft_profile_add_algorithm(profile, "bcast", "split binary");
}

PARALLEL_TEST(profile, merges_an_inner_operation_and_its_algorithms_into_the_outer, 1, 2)
{
    weft_world *world = create_checked_world(comm, "profile=on");
    for (int call = 0; call < 2; call++) {
        WEFT_PROFILE_OPERATION(world->profile, "outer");
        run_inner_operation(world->profile);
        weft_profile_add_algorithm(world->profile, "bcast", call == 0 ? "chain" : "split binary");
    }
    const char *table = destroy_and_capture_stderr(world);
    if (get_rank(comm) > 0)
        return;
    const table_row line = find_row(table, "outer { bcast=split-binary  bcast=chain }");
    CHECK(line.calls == 2 && line.gigaflops == 2 && find_row(table, "reduce").calls == 2);
    CHECK(!strstr(table, "inner"));
}

PARALLEL_TEST(profile, survives_a_call_on_which_ranks_disagree, 2, 3)
{
    weft_world *world = create_checked_world(comm, "profile=on");
    weft_tensor *a;
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 1, (int64_t[]){4}, NULL, &a));
    const char *labels = get_rank(comm) == 1 ? "j" : "i";
    CHECK(weft_sum(1, a, labels, 1, a, labels) == WEFT_ERROR_DISAGREEMENT);
    CHECK_OK(weft_sum(1, a, "j", 1, a, "j"));
    const char *table = destroy_and_capture_stderr(world);
    if (get_rank(comm) == 0)
        CHECK(find_row(table, "weft_sum f32 i->i i=4").calls == 1 &&
              find_row(table, "weft_sum f32 j->j j=4").calls == 1);
}

PARALLEL_TEST(profile, merges_names_beyond_the_row_limit_into_one_row, 1)
{
    weft_world *world = create_checked_world(comm, "profile=on");
    for (int call = 0; call < WEFT_MAX_ROWS + 9; call++) {
        WEFT_PROFILE_OPERATION(world->profile, "call");
        weft_string_append(weft_profile_get_name(world->profile), " %d", call);
    }
    CHECK(find_row(destroy_and_capture_stderr(world), "(all further kinds of call)").calls == 10);
}

/* Rank 0 writes the trace, so only its descriptor receives data. */
static weft_world *create_traced_world(MPI_Comm comm, int *descriptor)
{
    char options[128];
    *descriptor = memfd_create("trace", 0);
    CHECK(write(*descriptor, "stale", 5) == 5);
    snprintf(options, sizeof options, "shared_memory=off trace=/proc/self/fd/%d", *descriptor);
    MPI_Bcast(options, sizeof options, MPI_CHAR, 0, comm);
    return create_checked_world(comm, options);
}

static int count_occurrences(const char *text, const char *substring)
{
    int count = 0;
    while ((text = strstr(text, substring)) != NULL)
        count++, text++;
    return count;
}

/* Checks a subset of JSON, in which strings are printable ASCII and the only escape is the backslash. */
static void check_json(const char *trace)
{
#define STRING "\"([] !#-[^-~]|\\\\\\\\)*\""
#define PAIR STRING ":(" STRING "|(0|[1-9][0-9]*)(\\.[0-9]+)?|\\{" STRING ":" STRING "\\})"
    static const char start[] =
        "{\"otherData\":{\"weft_trace_version\":1},\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
    CHECK(strncmp(trace, start, strlen(start)) == 0);
    regex_t event;
    CHECK(regcomp(&event, "^\\{" PAIR "(," PAIR ")*\\}(,\n|\n]\\}\n)$", REG_EXTENDED | REG_NOSUB) == 0);
    for (const char *next = trace + strlen(start); *next;) {
        size_t length = strcspn(next, "\n") + 1;
        if (next[length - 2] != ',' || !next[length])
            length = strlen(next);
        char *line = strndup(next, length);
        CHECK_THAT(regexec(&event, line, 0, NULL, 0) == 0, "bad event %s", line);
        free(line);
        next += length;
    }
    regfree(&event);
    CHECK(count_occurrences(trace, "\n]}\n") == 1);
    CHECK(count_occurrences(trace, "\"ph\":\"B\"") == count_occurrences(trace, "\"ph\":\"E\""));
}

PARALLEL_TEST(trace, is_json_with_a_track_for_each_rank_whatever_the_labels, 1, 3)
{
    int descriptor;
    weft_world *world = create_traced_world(comm, &descriptor);
    square_matrix(world, "\"\\", "\\\xff", "\"\xff", 1);
    square_matrix(world, "\n%", "%j", "\nj", 100);
    CHECK(*destroy_and_capture_stderr(world) == '\0');
    const char *trace = read_and_close(descriptor);
    if (get_rank(comm) > 0)
        return;
    check_json(trace);
    CHECK(count_occurrences(trace, "thread_name") == get_rank_count(comm));
    CHECK(count_occurrences(trace, "f64 \\\\x22\\\\x5c,\\\\x5c\\\\xff->") == get_rank_count(comm));
    CHECK(count_occurrences(trace, "f64 \\\\x0a%,%j->") == 100 * get_rank_count(comm));
    CHECK(count_occurrences(trace, "\"plan\"") == 101 * get_rank_count(comm));
}

PARALLEL_TEST(trace, keeps_complete_calls_and_reports_overflow, 1, 2)
{
    int descriptor;
    weft_world *world = create_traced_world(comm, &descriptor);
    world->profile->trace.capacity = 11;
    for (int call = 0; call < 7; call++) {
        WEFT_PROFILE_OPERATION(world->profile, "four events");
        WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_WAIT);
    }
    destroy_and_capture_stderr(world);
    const char *trace = read_and_close(descriptor);
    if (get_rank(comm) > 0)
        return;
    check_json(trace);
    CHECK(count_occurrences(trace, "four events") == 2 * get_rank_count(comm));
    CHECK(count_occurrences(trace, "5 later calls are left out") == get_rank_count(comm));
}

PARALLEL_TEST(trace, that_cannot_be_written_is_reported, 1, 3)
{
    weft_world *world;
    CHECK(weft_world_create(comm, "trace=\"" BUILD_DIRECTORY "/no directory/a.json\"", &world) == WEFT_ERROR_FILE);
    CHECK(!world && strstr(weft_last_error(), "/no directory/a.json: No such file"));
    const char *error_output = destroy_and_capture_stderr(create_checked_world(comm, "trace=/dev/full"));
    CHECK(get_rank(comm) > 0 || strstr(error_output, "/dev/full is damaged: No space left"));
}

PARALLEL_TEST(trace, needs_a_plain_or_quoted_name, 1)
{
    static const char *const invalid_options[] = {"trace=", "trace= profile=on", "trace=\"a b", "trace=a\"b\""};
    weft_world *world;
    for (int i = 0; i < WEFT_COUNT_OF(invalid_options); i++)
        CHECK(weft_world_create(comm, invalid_options[i], &world) == WEFT_ERROR_ARGUMENT);
    world = create_checked_world(comm, "trace=\"/no such # directory/=\" trace=OFF");
    CHECK(!world->profile);
    weft_world_destroy(world);
}

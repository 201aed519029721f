/* Shared and private memory, and a world's workspace. */
#include "harness/parallel.h"
#include "tensor/storage/dense.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MIB = 1 << 20 };

static weft_world *create_world_and_call(MPI_Comm comm, const char *options, weft_call *call)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, options, &world));
    weft_call_init(call, &world->comm, "test");
    return world;
}

static weft_status create_vector(weft_world *world, int64_t bytes_per_rank, weft_tensor **tensor)
{
    return weft_tensor_create(world, WEFT_F64, 1, (int64_t[]){bytes_per_rank / 8 * world->comm.size}, NULL, tensor);
}

static void check_region(weft_world *world, weft_call *call, weft_pool_request request)
{
    const int rank = world->comm.rank;
    weft_region region;
    CHECK_OK(weft_pool_reserve(&world->pool, call, request, &region));
    CHECK((region.local != NULL) == (rank < request.rank_count) && (region.shared != NULL) == request.shared);
    CHECK(world->pool.budget.used == region.bytes && region.bytes == (region.local ? request.bytes : 0));
    for (int64_t i = 0; i < region.bytes; i++)
        CHECK(region.local[i] == 0);
    if (region.local)
        memset(region.local, rank + 1, (size_t)region.bytes);
    for (int i = 0; region.local && i < WEFT_READABLE_MARGIN; i++)
        (void)((volatile char *)region.local)[region.bytes + i];
    weft_comm_barrier(&world->comm);
    for (int64_t i = 0; region.shared && i < request.rank_count * request.bytes; i += request.bytes / 7 + 1)
        CHECK(region.shared[i] == i / request.bytes + 1);
    weft_pool_release(&world->pool, &region);
}

PARALLEL_TEST(pool, regions_are_zeroed_and_shared_ones_are_contiguous, 1, 2, 3, 7)
{
    static const int64_t sizes[] = {0, 4, 100004, 2 * MIB, 4, MIB + 12};
    weft_call call;
    weft_world *world = create_world_and_call(comm, NULL, &call);
    for (int i = 0; i < WEFT_COUNT_OF(sizes); i++)
        for (int shared = 0; shared < 2; shared++) {
            check_region(world, &call, (weft_pool_request){get_rank_count(comm), sizes[i], .shared = shared});
            check_region(world, &call, (weft_pool_request){(get_rank_count(comm) + 1) / 2, sizes[i], .shared = shared});
        }
    weft_world_destroy(world);
}

PARALLEL_TEST(pool, ranks_that_destroyed_different_tensors_get_an_error_until_they_match, 2, 3)
{
    weft_call call;
    weft_world *world = create_world_and_call(comm, NULL, &call);
    weft_tensor *tensors[2], *new_tensor;
    CHECK_OK(create_vector(world, 80, &tensors[0]));
    CHECK_OK(create_vector(world, 80, &tensors[1]));
    weft_tensor_destroy(tensors[get_rank(comm) == 1]);
    CHECK(create_vector(world, 80, &new_tensor) == WEFT_ERROR_DISAGREEMENT && strstr(weft_last_error(), "destroyed"));
    weft_tensor_destroy(tensors[get_rank(comm) != 1]);
    CHECK(weft_world_get_tensor_bytes(world) == 0);
    CHECK_OK(create_vector(world, 80, &new_tensor));
    weft_world_destroy(world);
}

PARALLEL_TEST(pool, a_tensor_is_private_on_all_ranks_if_one_cannot_map_it, 2, 3)
{
    weft_call call;
    weft_world *world = create_world_and_call(comm, NULL, &call);
    for (int limited_rank = 0; limited_rank < 2; limited_rank++) {
        struct rlimit original_limit;
        weft_tensor *tensor;
        getrlimit(RLIMIT_NOFILE, &original_limit);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){get_rank(comm) == limited_rank ? 0 : original_limit.rlim_cur,
                                                  original_limit.rlim_max});
        CHECK_OK(create_vector(world, MIB, &tensor));
        CHECK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){.shared_bytes = MIB}) == WEFT_ERROR_MEMORY);
        setrlimit(RLIMIT_NOFILE, &original_limit);
        CHECK(tensor->dense->local_array && !tensor->dense->shared_base);

        double value = 2;
        CHECK_OK(weft_tensor_write(tensor, get_rank(comm) == 1, (int64_t[]){5}, &value));
        value = 0;
        CHECK_OK(weft_tensor_read(tensor, 1, (int64_t[]){5}, &value));
        CHECK(value == 2);
    }
    weft_world_destroy(world);
}

static bool is_resident(char *page)
{
    unsigned char state;
    return mincore(page, 1, &state) == 0 && (state & 1);
}

PARALLEL_TEST(pool, idle_memory_is_reused_and_released_before_the_pool_grows, 1, 2)
{
    for (int shared = 0; shared < 2; shared++) {
        weft_call call;
        weft_world *world = create_world_and_call(comm, shared ? "shared_memory=on" : "shared_memory=off", &call);
        weft_tensor *large, *small, *larger;
        CHECK_OK(create_vector(world, 16 * MIB, &large));
        weft_tensor_destroy(large);
        CHECK_OK(create_vector(world, 16 * MIB, &large));
        char *idle = (char *)large->dense->local_array + 12 * MIB;
        weft_tensor_destroy(large);
        CHECK_OK(create_vector(world, MIB, &small));
        CHECK(is_resident(idle) &&
              world->pool.shared_arena.created_slab_count + world->pool.private_arena.created_slab_count == 2);
        memset(small->dense->local_array, 1, MIB);
        CHECK_OK(create_vector(world, 32 * MIB, &larger));
        CHECK(!is_resident(idle) && !memchr(small->dense->local_array, 0, MIB));
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(pool, a_limit_above_the_machine_does_not_let_a_tensor_exhaust_it, 1, 2)
{
    weft_call call;
    weft_world *world = create_world_and_call(comm, "memory_limit=1000T", &call);
    weft_tensor *tensor;
    world->comm.host.memory = 8 * MIB;
    CHECK(create_vector(world, 9 * MIB, &tensor) == WEFT_ERROR_MEMORY && strstr(weft_last_error(), "the machine"));
    CHECK(world->pool.budget.used == 0);
    weft_world_destroy(world);
}

PARALLEL_TEST(workspace, only_grows_unless_memory_is_low, 1, 3)
{
    weft_call call;
    weft_world *world = create_world_and_call(comm, "memory_limit=10000 replicate_below=0", &call);
    const int64_t private_bytes = get_rank(comm) == get_rank_count(comm) - 1 ? 6000 : 0;
    CHECK_OK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){private_bytes, 1000}));
    CHECK(world->workspace.bytes == private_bytes && world->shared_workspace.shared);

    const uint64_t allreduce_count = world->comm.allreduce_count;
    CHECK_OK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){private_bytes / 2, 500}));
    CHECK(world->comm.allreduce_count == allreduce_count + 1 && world->pool.budget.used == private_bytes + 1000);

    CHECK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){private_bytes, 5000}) == WEFT_ERROR_MEMORY);
    CHECK_OK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){private_bytes / 2, 5000}));
    CHECK(world->workspace.bytes == private_bytes / 2 && world->workspace_peak == private_bytes / 2 + 5000);

    weft_tensor *tensor;
    CHECK_OK(create_vector(world, 8000 - WEFT_TENSOR_METADATA_BYTES, &tensor));
    CHECK(world->pool.budget.used == 8000 && weft_world_get_available_bytes(world) == 2000);
    weft_world_destroy(world);
}

typedef struct {
    weft_cleanup_hook hook;
    weft_tensor *tensor;
} tensor_owner;

static void destroy_owner(void *object)
{
    tensor_owner *owner = object;
    CHECK(owner->tensor->serial == 1);
    weft_tensor_destroy(owner->tensor);
    owner->tensor = NULL;
    weft_remove_cleanup_hook(&owner->hook);
}

PARALLEL_TEST(pool, a_world_runs_its_cleanup_hooks_before_destroying_its_tensors, 2)
{
    weft_call call;
    weft_world *world = create_world_and_call(comm, NULL, &call);
    tensor_owner attached;
    weft_add_cleanup_hook(&world->cleanup_hooks, &attached.hook, destroy_owner, &attached);
    CHECK_OK(create_vector(world, 80, &attached.tensor));
    weft_world_destroy(world);
    CHECK(!attached.tensor);
}

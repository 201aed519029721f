/* Calls the user's function on the fibers of each rank's local array. */
#include "contract/evaluate.h"
#include "contract/profiling.h"
#include "mapping/element_iterator.h"
#include "ops/dense/operations.h"
#include "tensor/replicas.h"

/* Locates the fiber in a nonsymmetric input. If it is strided there, calls `function` per element. */
static void call_with_unpacked(weft_fiber fiber, const weft_tensor *input, weft_fiber_function *function, void *context)
{
    const weft_layout *layout = &input->dense->layout;
    const int64_t size = weft_type_get_size(input->type);
    const int64_t run_length = layout->strides[fiber.mode] > 1 ? 1 : fiber.count;
    for (int64_t k = 0; k < fiber.count; k += run_length) {
        int64_t indices[WEFT_MAX_ORDER], address = 0;
        for (int mode = 0; mode < layout->shape.order; mode++) {
            indices[mode] = weft_fiber_index(&fiber, mode, k);
            address += weft_layout_get_address_term(layout, mode, indices[mode]);
        }
        function(&(weft_fiber){run_length, (char *)fiber.values + k * size,
                               (char *)input->dense->local_array + address % layout->local_size * size, indices,
                               fiber.mode, fiber.step},
                 context);
    }
}

typedef struct {
    weft_tensor *tensor;
    const weft_tensor *input; /* NULL, or with the tensor's grid and chains, and its symmetry or none */
    weft_fiber_function *function;
    void *context;
} fiber_loop;

static void visit_fibers(void *argument)
{
    const fiber_loop *loop = argument;
    const weft_tensor *tensor = loop->tensor, *input = loop->input;
    WEFT_PROFILE_REGION(tensor->world->profile, WEFT_PROFILE_COMPUTE);
    weft_profile_elementwise_work(tensor, 0);
    if (input)
        weft_profile_elementwise_work(input, 0);
    const bool is_unpacked = input && !weft_layout_equal(&input->dense->layout, &tensor->dense->layout);
    const int64_t size = weft_type_get_size(tensor->type);
    weft_element_iterator iterator;
    for (weft_iterator_init(&iterator, &tensor->dense->layout, tensor->world->comm.rank);
         weft_iterator_next(&iterator);) {
        void *values = (char *)tensor->dense->local_array + iterator.offset * size;
        weft_fiber fiber = {iterator.count, values, NULL, iterator.indices, iterator.mode, iterator.step};
        if (input && !is_unpacked)
            fiber.inputs = (char *)input->dense->local_array + iterator.offset * size;
        if (is_unpacked)
            call_with_unpacked(fiber, input, loop->function, loop->context);
        else
            loop->function(&fiber, loop->context);
    }
}

weft_status weft_dense_map(weft_call *call, weft_tensor *tensor, weft_access_mode access_mode,
                           weft_fiber_function *function, void *context)
{
    return weft_tensor_update_locally(call, WEFT_OK, tensor, access_mode, visit_fibers,
                                      &(fiber_loop){tensor, NULL, function, context});
}

/* The distribution of B, for A. If the symmetries differ it has none, since B's would project A. */
static weft_status get_aligned_layout(const weft_layout *a, const weft_layout *b, weft_layout *aligned)
{
    *aligned = *b;
    if (weft_shape_equal(&a->shape, &b->shape))
        return WEFT_OK;
    WEFT_TRY(weft_shape_init(&aligned->shape, b->shape.order, b->shape.extents, NULL));
    if (!weft_layout_normalize(aligned))
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "the bytes of the full tensor A overflow its addresses");
    return WEFT_OK;
}

weft_status weft_dense_combine(weft_call *call, const weft_tensor *a, weft_tensor *b, weft_fiber_function *function,
                               void *context)
{
    weft_layout aligned;
    WEFT_TRY(weft_acquire_host_data(call, get_aligned_layout(&a->dense->layout, &b->dense->layout, &aligned), a,
                                    WEFT_READ_ONLY));
    weft_tensor *aligned_copy = NULL;
    if (!weft_layout_equal(&aligned, &a->dense->layout))
        WEFT_TRY(weft_tensor_clone_with_layout(call, a, &aligned, &aligned_copy));
    const weft_status status =
        weft_tensor_update_locally(call, WEFT_OK, b, WEFT_READ_WRITE, visit_fibers,
                                   &(fiber_loop){b, aligned_copy ? aligned_copy : a, function, context});
    weft_tensor_destroy(aligned_copy);
    return status;
}

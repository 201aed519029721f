/* weft contract: numpy.einsum on .npy files. */
#include "commands.h"
#include "subscripts.h"

#include <string.h>
#include <weft/io.h>

/* Finds the narrowest type that represents the elements of every file. */
static bool find_common_type(weft_world *world, char *const *paths, int count, weft_type *common)
{
    bool is_complex = false, is_double = false;
    for (int input = 0; input < count; input++) {
        weft_type type;
        if (!CHECK_STATUS(weft_npy_get_type(world, paths[input], &type)))
            return false;
        is_complex |= type == WEFT_C64 || type == WEFT_C128;
        is_double |= type == WEFT_F64 || type == WEFT_C128;
    }
    *common = is_complex ? (is_double ? WEFT_C128 : WEFT_C64) : (is_double ? WEFT_F64 : WEFT_F32);
    return true;
}

/* A file that is named twice is read once. */
static bool read_input(weft_world *world, char *const *paths, int input, weft_type type, const weft_tensor **tensors,
                       array_shape *shape)
{
    const char *path = paths[input];
    int first = 0;
    while (strcmp(paths[first], path) != 0)
        first++;
    weft_tensor *tensor = NULL;
    if (first == input && !CHECK_STATUS(weft_npy_read_as(world, path, type, &tensor)))
        return false;
    tensors[input] = first == input ? tensor : tensors[first];
    weft_tensor_info info;
    if (!CHECK_STATUS(weft_tensor_get_info(tensors[input], &info)))
        return false;
    *shape = (array_shape){path, .order = info.order};
    memcpy(shape->extents, info.extents, sizeof shape->extents);
    return true;
}

/* weft_world_destroy frees the tensors. */
bool run_contract(const arguments *args, weft_world *world, const weft_world_info *info)
{
    (void)info;
    static const weft_tensor *inputs[WEFT_MAX_INPUTS];
    static array_shape shapes[WEFT_MAX_INPUTS], shape;
    static char expression[EXPRESSION_SIZE];
    const char *subscripts = args->positionals[0];
    char *const *paths = args->positionals + 1;
    const int count = args->positional_count - 1;
    if (count > WEFT_MAX_INPUTS) {
        set_error("contract takes at most %d inputs", WEFT_MAX_INPUTS);
        return mark_usage_error();
    }
    weft_type type;
    if (!find_common_type(world, paths, count, &type))
        return false;
    for (int input = 0; input < count; input++)
        if (!read_input(world, paths, input, type, inputs, &shapes[input]))
            return false;
    if (!translate_subscripts(subscripts, count, shapes, expression, &shape))
        return FAIL("expression \"%.200s\": %s", subscripts, get_error_message());
    weft_tensor *output;
    return CHECK_STATUS(weft_tensor_create(world, type, shape.order, shape.extents, NULL, &output)) &&
           CHECK_STATUS(weft_einsum(expression, 1, count, inputs, 0, output)) &&
           CHECK_STATUS(weft_npy_write(output, args->flags[OUTPUT], WEFT_NPY_C_ORDER));
}

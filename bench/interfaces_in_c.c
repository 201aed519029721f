/* The C side of bench/interfaces.f90. */
#include <weft.h>

typedef struct {
    weft_tensor *a, *b, *c;
    weft_plan *plan;
    int64_t first, last, key_count, leading_dimension;
    const int64_t *keys;
    double *array, *padded;
} fixture;

enum { CONTRACT = 1, SUM, EINSUM, EVALUATE, PLAN, SLICE, READ, WRITE, GET, PUT, GET_SECTION, MAP };

static void negate(const weft_fiber *fiber, void *context)
{
    (void)context;
    double *values = fiber->values;
    for (int64_t k = 0; k < fiber->count; k++)
        values[k] = -values[k];
}

weft_status call_from_c(const fixture *s, int feature);

weft_status call_from_c(const fixture *s, int feature)
{
    const weft_selection columns[] = {weft_all(), weft_between(s->first - 1, s->last)};
    const weft_selection rows[] = {weft_between(1, s->leading_dimension - 2), weft_all()};
    const weft_scalar one = {1, 0}, zero = {0, 0};
    switch (feature) {
    case CONTRACT:
        return weft_contract(1, s->a, "ik", s->b, "kj", 0, s->c, "ij");
    case SUM:
        return weft_sum(1, s->a, "ij", 0, s->c, "ji");
    case EINSUM:
        return weft_einsum("ij,jk,kl->il", 1, 3, (const weft_tensor *[]){s->a, s->b, s->a}, 0, s->c);
    case EVALUATE:
        return weft_evaluate(&(weft_expression){
            one, 2, {{s->a, .labels = "ik"}, {s->b, .labels = "kj"}}, zero, s->c, .output_labels = "ij"});
    case PLAN:
        return weft_plan_execute(s->plan, one, (const weft_tensor *[]){s->a, s->b}, zero, s->c);
    case SLICE:
        return weft_slice(1, s->a, rows, 0, s->c, rows);
    case READ:
        return weft_tensor_read(s->a, s->key_count, s->keys, s->array);
    case WRITE:
        return weft_tensor_write(s->c, s->key_count, s->keys, s->array);
    case GET:
        return weft_tensor_get_box(s->a, columns, s->array, NULL);
    case PUT:
        return weft_tensor_put_box(s->c, columns, s->array, NULL);
    case GET_SECTION:
        return weft_tensor_get_box(s->a, columns, s->padded, (int64_t[]){1, s->leading_dimension});
    default:
        return weft_tensor_map(s->c, negate, NULL);
    }
}

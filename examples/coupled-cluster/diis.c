/* Extrapolates with the coefficients, summing to 1, that minimize the norm of the combined steps. */
#include "diis.h"

#include <math.h>
#include <string.h>

/* Once the history is full, the oldest tensors are used again. */
static void rotate_history(amplitudes *list, int count)
{
    const amplitudes oldest = list[count - 1];
    memmove(list + 1, list, (size_t)(count - 1) * sizeof *list);
    list[0] = oldest;
}

amplitudes diis_begin_step(diis *history, amplitudes t)
{
    if (history->count < DIIS_DEPTH) {
        history->steps[history->count] = create_amplitudes_like(t);
        history->results[history->count++] = create_amplitudes_like(t);
    }
    rotate_history(history->steps, history->count);
    rotate_history(history->results, history->count);
    for (int k = history->count - 1; k > 0; k--)
        memcpy(&history->overlaps[k][1], history->overlaps[k - 1], (DIIS_DEPTH - 1) * sizeof(double));
    return history->steps[0];
}

/* Least squares over the older steps' differences from the newest, by Gauss-Jordan elimination. Column 0 is
 * the right-hand side. A step that adds no direction to the newer ones gets no weight. */
static void find_weights(const diis *history, double weights[DIIS_DEPTH])
{
    const int count = history->count;
    double system[DIIS_DEPTH][DIIS_DEPTH];
    bool is_used[DIIS_DEPTH];
    for (int k = 1; k < count; k++) {
        system[k][0] = history->overlaps[0][0] - history->overlaps[k][0];
        for (int l = 1; l < count; l++)
            system[k][l] = system[k][0] + history->overlaps[k][l] - history->overlaps[0][l];
    }
    for (int k = 1; k < count; k++) {
        is_used[k] = system[k][k] > 1e-12 * history->overlaps[k][k];
        for (int row = 1; row < count && is_used[k]; row++) {
            const double factor = row == k ? 0 : system[row][k] / system[k][k];
            for (int l = 0; l < count; l++)
                system[row][l] -= factor * system[k][l];
        }
    }
    weights[0] = 1;
    for (int k = 1; k < count; k++) {
        weights[k] = is_used[k] ? system[k][0] / system[k][k] : 0;
        weights[0] -= weights[k];
    }
}

double diis_take_step(diis *history, amplitudes t)
{
    add_amplitudes(1, t, 0, history->results[0]);
    add_amplitudes(1, history->steps[0], 1, history->results[0]);
    for (int k = 0; k < history->count; k++)
        history->overlaps[0][k] = history->overlaps[k][0] = dot_amplitudes(history->steps[0], history->steps[k]);
    double weights[DIIS_DEPTH];
    find_weights(history, weights);
    for (int k = 0; k < history->count; k++)
        add_amplitudes(weights[k], history->results[k], k > 0, t);
    return sqrt(history->overlaps[0][0]);
}

void destroy_diis(diis *history)
{
    for (int k = 0; k < history->count; k++) {
        destroy_amplitudes(history->steps[k]);
        destroy_amplitudes(history->results[k]);
    }
}

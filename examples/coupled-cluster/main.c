/* MP2, CCSD and (T) on any number of ranks. doc/ccsd.md is the manual. */
#include "arguments.h"
#include "diis.h"
#include "equations.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/io.h>

static hamiltonian load_hamiltonian(const arguments *args)
{
    if (!args->file)
        return create_synthetic_hamiltonian(args->o, args->v, args->closed_shell);
    molecule m = read_molecule(args->file);
    find_reference(&m, args->occupied);
    const hamiltonian h = create_hamiltonian(&m, args->closed_shell);
    destroy_molecule(&m);
    return h;
}

enum { SINGLES, DOUBLES, ITERATION, SAVED_COUNT };
static const char *const saved_names[SAVED_COUNT] = {"t1", "t2", "iteration"};

static void save_checkpoint(const char *path, amplitudes t, int64_t iteration)
{
    weft_tensor *counter = create_tensor("", NULL);
    require(weft_tensor_write(counter, 1, &(int64_t){0}, &(double){(double)iteration}));
    const weft_tensor *saved[SAVED_COUNT] = {t.singles, t.doubles, counter};
    require(weft_checkpoint_write(get_world(), path, SAVED_COUNT, saved_names, saved));
    weft_tensor_destroy(counter);
}

/* The extents may agree by chance, but the symmetry of the doubles tells the formulations apart. */
static void check_formulation(const arguments *args, const weft_tensor *doubles)
{
    weft_tensor_info info;
    require(weft_tensor_get_info(doubles, &info));
    const bool is_closed_shell = strchr(info.symmetry, '|') != NULL;
    if (is_closed_shell != args->closed_shell)
        exit_with_error("%s holds %s amplitudes: restart from it %s --closed-shell", args->restart,
                        is_closed_shell ? "closed-shell" : "spin-orbital", is_closed_shell ? "with" : "without");
}

/* Sets the amplitudes, and returns the number of iterations that led to them. */
static int64_t restore_checkpoint(const arguments *args, amplitudes t)
{
    const char *path = args->restart;
    weft_tensor *saved[SAVED_COUNT], *targets[SAVED_COUNT] = {t.singles, t.doubles, create_tensor("", NULL)};
    require(weft_checkpoint_read(get_world(), path, SAVED_COUNT, saved_names, saved));
    check_formulation(args, saved[DOUBLES]);
    for (int k = 0; k < SAVED_COUNT; k++) {
        if (weft_tensor_copy(saved[k], targets[k]) != WEFT_OK)
            exit_with_error("%s of %s does not suit this system: %s", saved_names[k], path, weft_last_error());
        weft_tensor_destroy(saved[k]);
    }
    double iteration;
    require(weft_tensor_read_all(targets[ITERATION], &iteration));
    weft_tensor_destroy(targets[ITERATION]);
    if (!(iteration >= 0 && iteration < 1e15))
        exit_with_error("%s counts %g iterations", path, iteration);
    print_on_root("restarting from %s, after iteration %.0f\n", path, iteration);
    return (int64_t)iteration;
}

/* Returns the correlation energy. Reductions give every rank the same bits, so all of them end together. */
static double solve_ccsd(const formulation *equations, const ccsd *c, const arguments *args)
{
    diis history = {0};
    const int64_t first_iteration = args->restart ? restore_checkpoint(args, c->t) : 0;
    if (args->restart)
        equations->compute_energy(c); /* for its tau */
    print_on_root("%9s %20s %10s %10s\n", "iteration", "energy", "step", "seconds");
    for (int64_t iteration = first_iteration + 1;; iteration++) {
        const double start = MPI_Wtime();
        equations->compute_step(c, diis_begin_step(&history, c->t));
        const double length = diis_take_step(&history, c->t), energy = equations->compute_energy(c);
        print_on_root("%9" PRId64 " %20.12f %10.2e %10.6f\n", iteration, energy, length, MPI_Wtime() - start);
        if (!isfinite(length) || !isfinite(energy))
            exit_with_error("CCSD diverged; is an occupied orbital's energy close to a virtual one's, or above it?");
        if (args->checkpoint)
            save_checkpoint(args->checkpoint, c->t, iteration);
        if (length < args->tolerance) {
            destroy_diis(&history);
            return energy;
        }
        if (iteration == first_iteration + args->iterations)
            exit_with_error("CCSD did not converge in %" PRId64
                            " iterations: the last step was %.1e, and the tolerance "
                            "is %.1e (see --iterations and --tolerance)",
                            args->iterations, length, args->tolerance);
    }
}

int main(int argc, char **argv)
{
    start_program(&argc, &argv);
    const arguments args = parse_arguments(argc, argv);
    hamiltonian h = load_hamiltonian(&args);
    print_on_root("%" PRId64 " occupied and %" PRId64 " virtual %s orbitals\n", h.o, h.v,
                  h.is_spatial ? "spatial" : "spin");

    const formulation *equations = args.closed_shell ? &closed_shell : &spin_orbital;
    ccsd c = equations->init(&h);
    const double mp2 = equations->compute_energy(&c), correlation = solve_ccsd(equations, &c, &args);
    const amplitudes t = finalize_ccsd(&c);
    const double triples = args.triples ? equations->compute_triples(&h, t) : 0;
    if (!isfinite(triples))
        exit_with_error("(T) has a denominator of zero; is an occupied orbital's energy above a virtual one's?");

    print_on_root("E(HF) = %.12f\nE(MP2) = %.12f\nE(CCSD) = %.12f\n", h.reference_energy, mp2, correlation);
    if (args.triples)
        print_on_root("E(T) = %.12f\n", triples);
    destroy_amplitudes(t);
    destroy_hamiltonian(&h);
    end_program(EXIT_SUCCESS);
}

/* The heat equation in a periodic cube, by the spectral method, on FFTW's MPI transforms.
 *
 *   heat POINTS STEPS
 *
 * Each step transforms the field, damps its modes and transforms it back, as a pseudo-spectral code
 * does to evaluate its other terms. The field starts as a few waves, so its end is known exactly.
 */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double diffusion = 1e-3; /* in one step */
static const double tolerance = 1e-10;

typedef struct {
    ptrdiff_t points; /* along each edge */
    ptrdiff_t modes;  /* along the last one, of which a real field needs half */
    ptrdiff_t planes, first_plane;
    ptrdiff_t mode_planes, first_mode_plane;
    double *field;
    fftw_complex *spectrum; /* with its first two dimensions swapped, which saves a transpose */
} slab_t;

static double exact(const slab_t *slab, ptrdiff_t i, ptrdiff_t j, ptrdiff_t k, long steps)
{
    const double spacing = 2 * M_PI / (double) slab->points;
    const double x = spacing * (double) (slab->first_plane + i);
    const double y = spacing * (double) j;
    const double z = spacing * (double) k;
    const double time = diffusion * (double) steps;
    return sin(x + 2 * y + z) * exp(-6 * time) + cos(3 * x - y + 2 * z) * exp(-14 * time);
}

static double *point(const slab_t *slab, ptrdiff_t i, ptrdiff_t j, ptrdiff_t k)
{
    return &slab->field[(i * slab->points + j) * 2 * slab->modes + k];
}

/* `decay` has the factor for each wave number along one edge. */
static void damp(const slab_t *slab, const double *decay)
{
    const double scale = pow((double) slab->points, -3);
    fftw_complex *mode = slab->spectrum;
    for (ptrdiff_t j = 0; j < slab->mode_planes; j++) {
        for (ptrdiff_t i = 0; i < slab->points; i++) {
            const double factor = scale * decay[slab->first_mode_plane + j] * decay[i];
            for (ptrdiff_t k = 0; k < slab->modes; k++, mode++) {
                (*mode)[0] *= factor * decay[k];
                (*mode)[1] *= factor * decay[k];
            }
        }
    }
}

static void evolve(const slab_t *slab, long steps)
{
    const ptrdiff_t n = slab->points;
    /* Plans that FFTW had timed would differ from run to run. */
    fftw_plan forward =
        fftw_mpi_plan_dft_r2c_3d(n, n, n, slab->field, slab->spectrum, MPI_COMM_WORLD,
                                 FFTW_ESTIMATE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_OUT);
    fftw_plan backward =
        fftw_mpi_plan_dft_c2r_3d(n, n, n, slab->spectrum, slab->field, MPI_COMM_WORLD,
                                 FFTW_ESTIMATE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_IN);
    double *decay = fftw_alloc_real((size_t) n);
    for (ptrdiff_t i = 0; i < n; i++) {
        const double wave = (double) (i <= n / 2 ? i : n - i);
        decay[i] = exp(-diffusion * wave * wave);
    }
    for (long step = 0; step < steps; step++) {
        fftw_execute(forward);
        damp(slab, decay);
        fftw_execute(backward);
    }
    fftw_free(decay);
    fftw_destroy_plan(forward);
    fftw_destroy_plan(backward);
}

/* Returns how many of this rank's points end up wrong. */
static long solve(const slab_t *slab, long steps)
{
    for (ptrdiff_t i = 0; i < slab->planes; i++) {
        for (ptrdiff_t j = 0; j < slab->points; j++) {
            for (ptrdiff_t k = 0; k < slab->points; k++) {
                *point(slab, i, j, k) = exact(slab, i, j, k, 0);
            }
        }
    }
    evolve(slab, steps);
    long wrong = 0;
    for (ptrdiff_t i = 0; i < slab->planes; i++) {
        for (ptrdiff_t j = 0; j < slab->points; j++) {
            for (ptrdiff_t k = 0; k < slab->points; k++) {
                wrong += !(fabs(*point(slab, i, j, k) - exact(slab, i, j, k, steps)) < tolerance);
            }
        }
    }
    return wrong;
}

int main(int argc, char **argv)
{
    const ptrdiff_t n = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (n < 8) {
        fprintf(stderr, "usage: heat POINTS STEPS, with at least 8 points along an edge\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    slab_t slab = {.points = n, .modes = n / 2 + 1};
    const ptrdiff_t room = fftw_mpi_local_size_3d_transposed(
        n, n, slab.modes, MPI_COMM_WORLD, &slab.planes, &slab.first_plane, &slab.mode_planes,
        &slab.first_mode_plane);
    slab.field = fftw_alloc_real(2 * (size_t) room);
    slab.spectrum = fftw_alloc_complex((size_t) room);
    if (!slab.field || !slab.spectrum) {
        fprintf(stderr, "heat: out of memory\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
        return 1;
    }

    long wrong = solve(&slab, strtol(argv[2], NULL, 10));
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        printf("wrong points: %ld\n", wrong);
    }
    fftw_free(slab.field);
    fftw_free(slab.spectrum);
    MPI_Finalize();
    return wrong != 0;
}

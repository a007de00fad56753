/* Measures what learning costs and finds, in one launch. See docs/learning.md.
 *
 *   evcoll run mpirun ... --mca coll_evcoll_learn 1 learning REPEATS COLLECTIVE:BYTES...
 *
 * COLLECTIVE is bcast, allreduce or alltoall, on ints. A new communicator makes 1,000 calls, in
 * turns with one that has the same table but does not learn. Then the choice that it has ended with
 * takes turns with the best of all candidates, which are timed first. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/timing/statistics.h"
#include "core/decision/names.h"
#include "tuning/model/array.h"
#include "tuning/model/candidates.h"

enum {
    CALLS = 1000,
    TURN = 50,
    SHORT_TURN = 16, /* fewer calls end before the ranks have run as far ahead as they can */
    FINALISTS = 6,
    FINAL_ROUNDS = 5,
    MOST_REPEATS = 64
};

static int rank, ranks, count, *in, *out;
static evcoll_collective_t collective;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "learning: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Seconds for all the calls, on the slowest rank. The root rotates. */
static double loop(MPI_Comm comm, int calls)
{
    static int serial;
    const int last = collective == EVCOLL_ALLTOALL ? (ranks - 1) * count : count - 1;
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    for (int call = 0; call < calls; call++) {
        const int value = ++serial % 251, root = serial % ranks;
        const size_t blocks =
            collective == EVCOLL_BCAST ? rank == root : evcoll_most_blocks(collective, ranks);
        memset(in, value, blocks * (size_t) count * sizeof *in);
        if (collective == EVCOLL_BCAST) {
            MPI_Bcast(rank == root ? in : out, count, MPI_INT, root, comm);
        } else if (collective == EVCOLL_ALLREDUCE) {
            MPI_Allreduce(in, out, count, MPI_INT, MPI_MAX, comm);
        } else {
            MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, comm);
        }
        require((collective == EVCOLL_BCAST && rank == root) || (out[last] & 255) == value,
                "a result is wrong");
    }
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void set_key(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    MPI_Barrier(comm);
}

/* With a choice that is named, it does not learn. */
static MPI_Comm duplicate(const char *choice)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    set_key(comm, evcoll_algorithm_key(collective).text, choice);
    return comm;
}

static evcoll_error_t last_choice(MPI_Comm comm)
{
    evcoll_error_t text;
    int index = 0, length = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    require(MPI_T_pvar_get_index("coll_evcoll_last_choice", MPI_T_PVAR_CLASS_GENERIC, &index) ==
                MPI_SUCCESS,
            "evcoll is not loaded");
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &length);
    MPI_T_pvar_read(session, handle, text.text);
    MPI_T_pvar_handle_free(session, &handle);
    MPI_T_pvar_session_free(&session);
    return text;
}

static double time_choice(MPI_Comm comm, const evcoll_choice_t *choice, int calls)
{
    set_key(comm, evcoll_algorithm_key(collective).text, evcoll_choice_label(choice).text);
    (void) loop(comm, 2);
    return loop(comm, calls) / calls;
}

static size_t fastest(const double *seconds, size_t choices)
{
    size_t best = 0;
    for (size_t i = 1; i < choices; i++) {
        best = seconds[i] < seconds[best] ? i : best;
    }
    return best;
}

static evcoll_label_t find_best(const evcoll_shape_t *shape)
{
    const evcoll_space_t space = {
        evcoll_algorithm_at, 1U << EVCOLL_SEGMENT_SIZE | 1U << EVCOLL_RADIX | 1U << EVCOLL_SENDERS,
        false};
    const evcoll_choices_t all = evcoll_candidates(&space, shape);
    double *seconds = evcoll_array_create(all.count, sizeof *seconds);
    MPI_Comm comm = duplicate("auto");
    for (size_t i = 0; i < all.count; i++) {
        seconds[i] = time_choice(comm, &all.items[i], shape->nodes > 1 ? SHORT_TURN : TURN);
    }
    size_t finalists[FINALISTS];
    double times[FINALISTS][FINAL_ROUNDS], medians[FINALISTS];
    for (size_t i = 0; i < FINALISTS; i++) {
        finalists[i] = fastest(seconds, all.count);
        seconds[finalists[i]] *= 1000;
    }
    for (size_t turn = 0; turn < (size_t) FINALISTS * FINAL_ROUNDS; turn++) {
        times[turn % FINALISTS][turn / FINALISTS] =
            time_choice(comm, &all.items[finalists[turn % FINALISTS]], TURN / 2);
    }
    for (size_t i = 0; i < FINALISTS; i++) {
        medians[i] = evcoll_estimate(times[i], FINAL_ROUNDS).median;
    }
    const evcoll_label_t best =
        evcoll_choice_label(&all.items[finalists[fastest(medians, FINALISTS)]]);
    MPI_Comm_free(&comm);
    free(seconds);
    free(all.items);
    return best;
}

/* The first's time over the second's: in all, and the median of the turns. */
static double take_turns(MPI_Comm one, MPI_Comm other, int calls, double *median)
{
    double totals[2] = {0}, ratios[CALLS / TURN];
    for (int turn = 0; turn < calls / TURN; turn++) {
        double seconds[2];
        for (int i = 0; i < 2; i++) {
            const int side = (turn + i) % 2;
            totals[side] += seconds[side] = loop(side == 0 ? one : other, TURN);
        }
        ratios[turn] = seconds[0] / seconds[1];
    }
    *median = evcoll_estimate(ratios, (size_t) (calls / TURN)).median;
    return totals[0] / totals[1];
}

static void measure(const evcoll_shape_t *shape, int repeats)
{
    const evcoll_label_t best = find_best(shape);
    MPI_Comm champion = duplicate(best.text), learner = duplicate("auto");
    (void) loop(learner, 1);
    const evcoll_error_t first = last_choice(learner);
    MPI_Comm_free(&learner);
    double totals[MOST_REPEATS], ends[MOST_REPEATS], worst = 0, unused = 0;
    for (int i = 0; i < repeats; i++) {
        MPI_Comm fixed = duplicate(first.text);
        learner = duplicate("auto");
        totals[i] = take_turns(learner, fixed, CALLS, &unused);
        (void) take_turns(learner, champion, CALLS / 4, &ends[i]);
        worst = ends[i] > worst ? ends[i] : worst;
        MPI_Comm_free(&learner);
        MPI_Comm_free(&fixed);
    }
    const double each = loop(champion, TURN) / TURN;
    if (rank == 0) {
        printf("%-9s %8zu %10.1f %14.3f %12.3f %7.3f\n    from %s\n    best %s\n",
               evcoll_collective_name(collective), shape->bytes, 1e6 * each,
               evcoll_estimate(totals, (size_t) repeats).median,
               evcoll_estimate(ends, (size_t) repeats).median, worst, first.text, best.text);
        fflush(stdout);
    }
    MPI_Comm_free(&champion);
}

int main(int argc, char **argv)
{
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm node;
    evcoll_shape_t shape = {.ranks = ranks};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &shape.ranks_per_node);
    MPI_Comm_free(&node);
    shape.nodes = ranks / shape.ranks_per_node;
    const long repeats = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    require(repeats > 0 && repeats <= MOST_REPEATS, "give REPEATS COLLECTIVE:BYTES...");
    if (rank == 0) {
        puts("call         bytes   best, us  loop/unlearnt  end/best, median and worst");
    }
    for (int i = 2; i < argc; i++) {
        evcoll_error_t error = {"give COLLECTIVE:BYTES, such as bcast:64K"};
        char *size = argv[i];
        const char *name = strsep(&size, ":");
        require(size != NULL && evcoll_parse_collective(name, &collective, &error) &&
                    evcoll_parse_size(size, &shape.bytes, &error),
                error.text);
        shape.collective = collective;
        count = (int) (shape.bytes / sizeof(int));
        in = evcoll_array_create((size_t) ranks, shape.bytes);
        out = evcoll_array_create((size_t) ranks, shape.bytes);
        measure(&shape, (int) repeats);
        free(in);
        free(out);
    }
    MPI_T_finalize();
    return MPI_Finalize();
}

/* Times single messages between two ranks on each kind of link, and one core's copying and adding.
 * Each figure is the median of a few batches. */
#include "bench/timing/ranks/probe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bench/timing/clock.h"
#include "bench/timing/ranks/variables.h"
#include "bench/timing/statistics.h"
#include "core/engine/kernels.h"

enum {
    BATCHES = 3,
    MOST_IN_BATCH = 32,
    BATCH_BYTES = 1 << 20 /* more than a link's buffers take in one burst */
};

typedef struct {
    MPI_Comm comm;    /* of the two */
    MPI_Comm through; /* evcoll's, if its bcast stands for a message; otherwise MPI_COMM_NULL */
    int rank;
    char *buffer;
} rank_pair_t;

/* Returns the time in the call. */
static double pass(const rank_pair_t *pair, int from, size_t bytes)
{
    const double begin = evcoll_clock_now();
    if (pair->through != MPI_COMM_NULL) {
        MPI_Bcast(pair->buffer, (int) bytes, MPI_BYTE, from, pair->through);
    } else if (pair->rank == from) {
        MPI_Send(pair->buffer, (int) bytes, MPI_BYTE, 1 - from, 0, pair->comm);
    } else {
        MPI_Recv(pair->buffer, (int) bytes, MPI_BYTE, from, 0, pair->comm, MPI_STATUS_IGNORE);
    }
    return evcoll_clock_now() - begin;
}

static double time_latency(const rank_pair_t *pair, size_t bytes, size_t count)
{
    const size_t trips = (count + 1) / 2;
    double sum = 0;
    for (size_t i = 0; i < trips; i++) {
        sum += pass(pair, 0, bytes);
        sum += pass(pair, 1, bytes);
    }
    return sum / (double) (2 * trips);
}

static double time_gap(const rank_pair_t *pair, size_t bytes, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += pass(pair, 0, bytes);
    }
    return (sum + pass(pair, 1, 1)) / (double) count;
}

static json_t *median_of(double batches[BATCHES], double divisor)
{
    return json_real(evcoll_estimate(batches, BATCHES).median / divisor);
}

static void probe_size(const rank_pair_t *pair, size_t bytes, json_t *curves)
{
    const size_t count = MIN(BATCH_BYTES / bytes, MOST_IN_BATCH);
    double latency[BATCHES], gap[BATCHES], send[BATCHES], receive[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        latency[i] = time_latency(pair, bytes, count);
        gap[i] = time_gap(pair, bytes, count);
        /* The overhead of receiving is the time to take a message that has already arrived. */
        send[i] = pass(pair, 0, bytes);
        if (pair->rank == 0) {
            evcoll_clock_wait_until(evcoll_clock_now() + 3 * latency[i], false);
        }
        receive[i] = pass(pair, 1, bytes);
    }
    json_array_append_new(evcoll_array_at(curves, "latency"), median_of(latency, 1));
    json_array_append_new(evcoll_array_at(curves, "gap"), median_of(gap, 1));
    json_array_append_new(evcoll_array_at(curves, "send_overhead"), median_of(send, 1));
    json_array_append_new(evcoll_array_at(curves, "receive_overhead"), median_of(receive, 1));
}

static json_t *probe_link(const evcoll_harness_t *job, evcoll_link_t link, const json_t *sizes)
{
    const bool network = link == EVCOLL_LINK_NETWORK;
    json_t *curves = json_object();
    rank_pair_t pair = {.comm = evcoll_harness_split(job, network ? 2 : 1, network ? 1 : 2, false),
                        .through = MPI_COMM_NULL};
    if (pair.comm != MPI_COMM_NULL) {
        MPI_Comm_rank(pair.comm, &pair.rank);
        pair.buffer = evcoll_job_allocate(BATCH_BYTES, 1);
        if (link == EVCOLL_LINK_SHARED) {
            pair.through = evcoll_steerable_communicator(pair.comm);
        }
        time_latency(&pair, 1, MOST_IN_BATCH);
        for (size_t i = 0; i < json_array_size(sizes); i++) {
            probe_size(&pair, (size_t) json_integer_value(json_array_get(sizes, i)), curves);
            evcoll_harness_answer(job, json_pack("{sb}", "alive", true));
        }
        if (pair.through != MPI_COMM_NULL) {
            MPI_Comm_free(&pair.through);
        }
        MPI_Comm_free(&pair.comm);
        free(pair.buffer);
    }
    evcoll_harness_barrier(job);
    return curves;
}

/* Several ranks of the first node send at once, since one core may not fill its link. */
static json_t *probe_wire(const evcoll_harness_t *job)
{
    const int senders = MIN(job->node_ranks[0], job->node_ranks[1]);
    MPI_Comm both = evcoll_harness_split(job, 2, senders, false);
    double seconds[BATCHES] = {0};
    if (both != MPI_COMM_NULL) {
        rank_pair_t pair = {.through = MPI_COMM_NULL, .rank = job->node};
        MPI_Comm_split(both, job->place, job->node, &pair.comm);
        pair.buffer = evcoll_job_allocate(BATCH_BYTES, 1);
        for (int i = 0; i < BATCHES; i++) {
            MPI_Barrier(both);
            const double begin = evcoll_clock_now();
            time_gap(&pair, BATCH_BYTES, 1);
            MPI_Barrier(both);
            seconds[i] = evcoll_clock_now() - begin;
        }
        free(pair.buffer);
        MPI_Comm_free(&pair.comm);
        MPI_Comm_free(&both);
    }
    evcoll_harness_barrier(job);
    return median_of(seconds, (double) BATCH_BYTES * senders);
}

static void probe_core(json_t *probe)
{
    /* Called through a pointer, or the compiler would drop a copy that nobody reads. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    evcoll_combine_fn *add = evcoll_kernel(EVCOLL_OP_SUM, EVCOLL_FLOAT);
    char *to = evcoll_job_allocate(BATCH_BYTES, 2);
    const char *from = to + BATCH_BYTES;
    double copies[BATCHES], sums[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        const double begin = evcoll_clock_now();
        copy(to, from, BATCH_BYTES);
        const double copied = evcoll_clock_now();
        add(NULL, to, to, from, BATCH_BYTES);
        copies[i] = copied - begin;
        sums[i] = evcoll_clock_now() - copied;
    }
    free(to);
    json_object_set_new(probe, "copy_per_byte", median_of(copies, BATCH_BYTES));
    json_object_set_new(probe, "reduce_per_byte", median_of(sums, BATCH_BYTES));
}

void evcoll_probe_links(const evcoll_harness_t *job, bool plugins, const json_t *sizes)
{
    json_t *probe = json_pack("{sf}", "wire_per_byte", 0.0);
    if (job->node_ranks[0] > 1) {
        json_object_set_new(probe, "local", probe_link(job, EVCOLL_LINK_LOCAL, sizes));
    }
    if (job->node_ranks[0] > 1 && plugins) {
        json_object_set_new(probe, "shared", probe_link(job, EVCOLL_LINK_SHARED, sizes));
    }
    if (job->nodes > 1) {
        json_object_set_new(probe, "network", probe_link(job, EVCOLL_LINK_NETWORK, sizes));
        json_object_set_new(probe, "wire_per_byte", probe_wire(job));
    }
    if (job->rank == 0) {
        probe_core(probe);
    }
    evcoll_harness_answer(job, json_pack("{so}", "probe", probe));
}

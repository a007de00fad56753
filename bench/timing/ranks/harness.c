/* Finds out which ranks share a node, a clock and cores, and keeps them in step. */
#include "bench/timing/ranks/harness.h"

#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "bench/timing/clock.h"

enum {
    NAME_SIZE = 72,
    THREADS_PER_CORE = 2,
    PING_PONGS = 20
};

/* A waiter's naps grow with its wait: prompt after short calls, and rare during long ones. */
static const double SHORTEST_NAP = 200e-6;
static const double LONGEST_NAP = 4e-3;
static const double NAP_SHARE = 0.25;

static const double SHORTEST_NOTICE = 20e-6;
static const double LONGEST_NOTICE = 20e-3;
static const double NOTICE_DECAY = 0.97;

typedef struct {
    char host[NAME_SIZE];
    char kernel[NAME_SIZE];         /* emulated hosts and containers share one, and so its cores */
    char time_namespace[NAME_SIZE]; /* a container may shift its kernel's clock */
    cpu_set_t cores;
} identity_t;

void evcoll_abort_job(const char *reason)
{
    (void) fprintf(stderr, "evcoll: %s\n", reason);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void *evcoll_job_allocate(size_t count, size_t size)
{
    void *memory = NULL;
    if ((size > 0 && count >= SIZE_MAX / size) ||
        posix_memalign(&memory, (size_t) getpagesize(), (count * size) + 1) != 0) {
        evcoll_abort_job("a rank is out of memory; time smaller messages");
    }
    return memset(memory, 0, count * size);
}

MPI_Comm evcoll_stock_communicator(MPI_Comm comm)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", "^evhan,evadapt");
    MPI_Comm stock;
    MPI_Comm_dup_with_info(comm, info, &stock);
    MPI_Info_free(&info);
    return stock;
}

static void identify(identity_t *self)
{
    memset(self, 0, sizeof *self);
    gethostname(self->host, NAME_SIZE - 1);
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "r");
    if (file == NULL || fgets(self->kernel, NAME_SIZE, file) == NULL) {
        memcpy(self->kernel, self->host, NAME_SIZE);
    }
    if (file != NULL) {
        (void) fclose(file);
    }
    if (readlink("/proc/self/ns/time", self->time_namespace, NAME_SIZE - 1) < 0) {
        self->time_namespace[0] = '\0';
    }
    if (sched_getaffinity(0, sizeof self->cores, &self->cores) != 0) {
        memset(&self->cores, UINT8_MAX, sizeof self->cores);
    }
}

/* Ranks that are confined to this rank's cores, per core. */
static double load_around(const identity_t *self, const identity_t *all, int ranks)
{
    int confined = 0;
    for (int rank = 0; rank < ranks; rank++) {
        cpu_set_t both;
        CPU_OR(&both, &self->cores, &all[rank].cores);
        confined += strcmp(self->kernel, all[rank].kernel) == 0 && CPU_EQUAL(&both, &self->cores);
    }
    return (double) confined / CPU_COUNT(&self->cores);
}

static bool is_virtual_machine(void)
{
#ifdef __x86_64__
    const unsigned hypervisor = 1U << 31;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & hypervisor) != 0;
#else
    return false;
#endif
}

/* Binding holds a rank to a virtual core, which the host is free to move. */
static bool may_roam(const identity_t *self, const identity_t *all, int ranks)
{
    int neighbours = 0;
    for (int rank = 0; rank < ranks; rank++) {
        neighbours += strcmp(self->kernel, all[rank].kernel) == 0;
    }
    return neighbours > 1 && (CPU_COUNT(&self->cores) > THREADS_PER_CORE || is_virtual_machine());
}

/* Fills lowest[rank] with the lowest rank that shares that rank's host, or its clock. */
static int *find_lowest(const evcoll_harness_t *harness, const identity_t *all, bool by_host)
{
    const identity_t *self = &all[harness->rank];
    int mine = 0;
    while (by_host ? strcmp(all[mine].host, self->host) != 0
                   : strcmp(all[mine].kernel, self->kernel) != 0 ||
                         strcmp(all[mine].time_namespace, self->time_namespace) != 0) {
        mine++;
    }
    int *lowest = evcoll_job_allocate((size_t) harness->ranks, sizeof *lowest);
    MPI_Allgather(&mine, 1, MPI_INT, lowest, 1, MPI_INT, harness->control);
    return lowest;
}

static void find_nodes(evcoll_harness_t *harness, const identity_t *all)
{
    int *node_of = find_lowest(harness, all, true);
    harness->node_ranks = evcoll_job_allocate((size_t) harness->ranks, sizeof(int));
    for (int rank = 0; rank < harness->ranks; rank++) {
        /* Up to here, leaders have been replaced by their nodes' numbers. */
        const int node = node_of[rank] == rank ? harness->nodes++ : node_of[node_of[rank]];
        node_of[rank] = node;
        if (rank == harness->rank) {
            harness->node = node;
            harness->place = harness->node_ranks[node];
        }
        harness->node_ranks[node]++;
        harness->ranks_per_node = MAX(harness->ranks_per_node, harness->node_ranks[node]);
    }
    free(node_of);
}

void evcoll_harness_init(evcoll_harness_t *harness, MPI_Comm comm, int threads)
{
    *harness = (evcoll_harness_t){
        .control = evcoll_stock_communicator(comm),
        .crowded = true,
        .notice = SHORTEST_NOTICE,
    };
    MPI_Comm_rank(comm, &harness->rank);
    MPI_Comm_size(comm, &harness->ranks);

    identity_t self;
    identify(&self);
    identity_t *all = evcoll_job_allocate((size_t) harness->ranks, sizeof *all);
    MPI_Allgather(&self, sizeof self, MPI_BYTE, all, sizeof self, MPI_BYTE, harness->control);
    const double load = load_around(&self, all, harness->ranks) * threads;
    harness->crowded = evcoll_harness_most(harness, load) > 1;
    harness->roaming = evcoll_harness_most(harness, may_roam(&self, all, harness->ranks)) > 0;
    find_nodes(harness, all);
    harness->clock_of = find_lowest(harness, all, false);
    free(all);
}

MPI_Comm evcoll_harness_split(const evcoll_harness_t *harness, int nodes, int ranks_per_node,
                              bool spread)
{
    const int step = spread ? MAX(harness->node_ranks[harness->node] / ranks_per_node, 1) : 1;
    const bool member = harness->node < nodes && harness->place % step == 0 &&
                        harness->place / step < ranks_per_node;
    MPI_Comm group;
    MPI_Comm_split(harness->control, member ? 0 : MPI_UNDEFINED, harness->rank, &group);
    return group;
}

void evcoll_harness_answer(const evcoll_harness_t *harness, json_t *answer)
{
    if (harness->rank == 0) {
        evcoll_answer(answer);
    } else {
        json_decref(answer);
    }
}

void evcoll_harness_require(const evcoll_harness_t *harness, bool fine, const evcoll_error_t *error)
{
    if (evcoll_harness_most(harness, !fine) > 0) {
        evcoll_harness_answer(harness, json_pack("{so}", "error", evcoll_json_text(error->text)));
        MPI_Finalize();
        _exit(EXIT_SUCCESS);
    }
}

void evcoll_harness_destroy(evcoll_harness_t *harness)
{
    free(harness->clock_of);
    free(harness->node_ranks);
    MPI_Comm_free(&harness->control);
}

void evcoll_harness_wait(const evcoll_harness_t *harness, MPI_Request *request)
{
    const double since = evcoll_clock_now();
    int done = 0;
    while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        if (harness->crowded) {
            const double now = evcoll_clock_now();
            const double nap = fmin(fmax((now - since) * NAP_SHARE, SHORTEST_NAP), LONGEST_NAP);
            evcoll_clock_sleep_until(now + nap);
        }
    }
}

void evcoll_harness_barrier(const evcoll_harness_t *harness)
{
    if (harness->crowded) {
        /* Even the barrier's first message would cost a rank that is about to finish. */
        evcoll_clock_sleep_until(evcoll_clock_now() + SHORTEST_NAP);
    }
    MPI_Request request;
    MPI_Ibarrier(harness->control, &request);
    evcoll_harness_wait(harness, &request);
}

void evcoll_harness_combine(const evcoll_harness_t *harness, double *values, int count, MPI_Op op)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, op, harness->control, &request);
    /* Quick, and still fair to ranks that share the core. */
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        if (harness->crowded) {
            sched_yield();
        }
    }
}

double evcoll_harness_most(const evcoll_harness_t *harness, double value)
{
    evcoll_harness_combine(harness, &value, 1, MPI_MAX);
    return value;
}

double evcoll_harness_start(evcoll_harness_t *harness)
{
    double latest[] = {evcoll_clock_now() + harness->offset, harness->missed};
    evcoll_harness_combine(harness, latest, 2, MPI_MAX);
    const double notice = harness->notice * (latest[1] > 0 ? 2 : NOTICE_DECAY);
    harness->notice = fmin(fmax(notice, SHORTEST_NOTICE), LONGEST_NOTICE);
    const double start = latest[0] + harness->notice - harness->offset;
    harness->missed = evcoll_clock_now() > start;
    return start;
}

/* Rank 0's side of the exchange. The peer read its clock somewhere within the round trip, so the
 * quickest trip gives the best offset. Returns that trip's length, which bounds two ranks' error.
 */
static double measure_offset(MPI_Comm control, int peer, double *offset)
{
    double quickest = INFINITY;
    for (int i = 0; i < PING_PONGS; i++) {
        double theirs = 0;
        const double sent = evcoll_clock_now();
        MPI_Send(NULL, 0, MPI_DOUBLE, peer, 0, control);
        MPI_Recv(&theirs, 1, MPI_DOUBLE, peer, 0, control, MPI_STATUS_IGNORE);
        const double trip = evcoll_clock_now() - sent;
        if (trip < quickest) {
            quickest = trip;
            *offset = sent + (trip / 2) - theirs;
        }
    }
    return quickest;
}

static void tell_time(MPI_Comm control)
{
    for (int i = 0; i < PING_PONGS; i++) {
        MPI_Recv(NULL, 0, MPI_DOUBLE, 0, 0, control, MPI_STATUS_IGNORE);
        const double now = evcoll_clock_now();
        MPI_Send(&now, 1, MPI_DOUBLE, 0, 0, control);
    }
}

void evcoll_harness_synchronise(evcoll_harness_t *harness)
{
    double *offsets = evcoll_job_allocate((size_t) harness->ranks, sizeof *offsets);
    double error = 0;
    bool several = false;
    for (int rank = 1; rank < harness->ranks; rank++) {
        if (harness->clock_of[rank] != rank) {
            continue;
        }
        several = true;
        if (harness->rank == 0) {
            error = fmax(error, measure_offset(harness->control, rank, &offsets[rank]));
        } else if (harness->rank == rank) {
            tell_time(harness->control);
        }
    }
    if (several) {
        evcoll_harness_combine(harness, offsets, harness->ranks, MPI_SUM);
        harness->offset = offsets[harness->clock_of[harness->rank]];
        harness->clock_error = evcoll_harness_most(harness, error);
    }
    free(offsets);
}

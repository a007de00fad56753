/* evcoll-timer, the MPI program behind `evcoll bench` and `evcoll autotune`; bench/timing/measure.h
 * lists its requests. It uses public MPI only, and of evcoll only the sources that bench/peers.py
 * lists, so that it can be built for another library too. */
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/timing/ranks/contest.h"
#include "bench/timing/ranks/probe.h"
#include "bench/timing/ranks/variables.h"

/* Each side must be what it is called. */
static void check_job(const evcoll_harness_t *job, int threads, json_t *setup)
{
    evcoll_error_t error = {"the ranks are not all in the same state; run evcoll doctor with the "
                            "same launcher to see why"};
    evcoll_error_t ignored;
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    bool fine = evcoll_swap_settings(json_object_get(setup, "variables"), &error);
    if (threads > 1 && level < MPI_THREAD_MULTIPLE) {
        fine =
            evcoll_fail(&error, "this MPI library has no MPI_THREAD_MULTIPLE; leave out --threads");
    } else if (job->ranks < 2) {
        fine = evcoll_fail(&error, "the job has one rank, and a collective needs two; launch more");
    } else if (evcoll_flag_at(setup, "plugins") && evcoll_plugins_serve(job->control, &ignored)) {
        fine =
            evcoll_fail(&error, "this Open MPI ignores ompi_comm_coll_preference, so it has no "
                                "stock communicator beside evcoll's; compare with --osu instead");
    } else if (evcoll_flag_at(setup, "plugins")) {
        fine = evcoll_plugins_serve(MPI_COMM_WORLD, &error);
    }
    evcoll_harness_require(job, fine, &error);
}

static void describe_job(const evcoll_harness_t *job, bool yielding)
{
    json_t *node_ranks = json_array();
    for (int node = 0; node < job->nodes; node++) {
        json_array_append_new(node_ranks, json_integer(job->node_ranks[node]));
    }
    evcoll_label_t host = {""};
    gethostname(host.text, sizeof host.text - 1);
    const evcoll_mpi_value_t network = evcoll_read_variable("coll_evcoll_network", MPI_COMM_WORLD);
    evcoll_answer(json_pack(
        "{s{si si si so sb sb sb so so so ss*}}", "job", "ranks", job->ranks, "nodes", job->nodes,
        "ranks_per_node", job->ranks_per_node, "node_ranks", node_ranks, "crowded", job->crowded,
        "roaming", job->roaming, "yielding", yielding, "description",
        evcoll_json_text(evcoll_library_name().text), "host", evcoll_json_text(host.text),
        "processor", evcoll_json_text(evcoll_processor_name().text), "network",
        *network.text ? network.text : NULL));
}

/* Rank 0 reads it and passes it on. The others wait as they do for a rank that is being timed. */
static json_t *next_request(const evcoll_harness_t *job, char ***words)
{
    char *text = job->rank == 0 ? evcoll_next_request(words) : NULL;
    int length = text != NULL ? (int) strlen(text) : 0;
    MPI_Request sharing;
    MPI_Ibcast(&length, 1, MPI_INT, 0, job->control, &sharing);
    evcoll_harness_wait(job, &sharing);
    text = text != NULL ? text : evcoll_job_allocate((size_t) length, 1);
    MPI_Ibcast(text, length, MPI_CHAR, 0, job->control, &sharing);
    evcoll_harness_wait(job, &sharing);
    json_t *request = json_loadb(text, (size_t) length, 0, NULL);
    free(text);
    return request;
}

/* Open MPI allocates its scratch in every call. Whether the C library then faults those pages in
 * anew depends on all that the process has freed before, and can make the call four times slower.
 */
static void keep_freed_memory(void)
{
    const int largest_threshold = 32 << 20;
    mallopt(M_MMAP_THRESHOLD, largest_threshold);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

int main(int argc, char **argv)
{
    json_t *setup = argc > 1 ? json_loads(argv[1], 0, NULL) : NULL;
    const int threads = (int) evcoll_integer_at(setup, "threads");
    if (threads < 1) {
        (void) fputs("evcoll-timer: only evcoll of the same version can start this, through a "
                     "launcher that passes its arguments on as they are\n",
                     stderr);
        return EXIT_FAILURE;
    }
    if (evcoll_flag_at(setup, "keep_memory")) {
        keep_freed_memory();
    }
    if (threads > 1) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    } else {
        MPI_Init(NULL, NULL);
    }
    evcoll_harness_t job;
    evcoll_harness_init(&job, MPI_COMM_WORLD, threads);
    /* srun copies its input to every rank, and would stall on pipes that nobody empties. */
    if (job.rank > 0 && freopen("/dev/null", "r", stdin) == NULL) {
        evcoll_abort_job("a rank cannot open /dev/null");
    }
    check_job(&job, threads, setup);
    const bool yielding =
        job.crowded &&
        evcoll_harness_most(&job, evcoll_read_setting("mpi_yield_when_idle").number == 0) == 0;
    if (job.rank == 0) {
        describe_job(&job, yielding);
    }

    const bool unfair = evcoll_flag_at(setup, "must_yield") && job.crowded && !yielding;
    char **words = argv + 2;
    json_t *request = NULL;
    while (!unfair && json_object_size(request = next_request(&job, &words)) > 0) {
        if (json_object_get(request, "probe") != NULL) {
            evcoll_probe_links(&job, evcoll_flag_at(setup, "plugins"),
                               json_object_get(request, "probe"));
        } else {
            evcoll_run_contest(&job, threads, !evcoll_flag_at(setup, "tuning"), request);
        }
        json_decref(request);
    }
    json_decref(request);
    json_decref(setup);
    evcoll_end_contests();
    evcoll_harness_destroy(&job);
    evcoll_leave_mpi();
    return EXIT_SUCCESS;
}

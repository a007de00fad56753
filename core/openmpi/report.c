/* Brings the ranks' rows together over a binomial tree, on one clock.
 *
 * It uses bare messages rather than collectives, so that it counts nothing of its own and works
 * whatever has become of the communicator's module. */
#include "core/openmpi/report.h"

#include "core/openmpi/module.h"
#include "core/openmpi/notice.h"
#include "core/openmpi/progress.h"
#include "core/openmpi/settings.h"
#include "core/openmpi/summary.h"
#include "core/openmpi/tally.h"

enum {
    PINGS = 8 /* the fastest of these sets a clock */
};

typedef struct {
    const evcoll_job_t *job;
    evcoll_pml_t pml;
    bool failed;
} tree_t;

/* At `own` on this rank's clock, rank 0's showed `own + offset`. */
typedef struct {
    int64_t own;
    int64_t offset;
} reading_t;

static reading_t first_reading;

static void transfer(tree_t *tree, uint32_t peer, void *data, size_t bytes, bool sending)
{
    evcoll_transport_t *transport = &tree->pml.transport;
    const evcoll_message_t message = {
        .address = data, .bytes = bytes, .peer = (int) peer, .tag = EVCOLL_REPORT_TAG};
    evcoll_idle_t idle = {.on_network = true};
    void *handle = NULL;
    int status = (sending ? transport->send : transport->receive)(transport, &message, &handle);
    while (status == EVCOLL_PENDING) {
        transport->idle(transport, &idle);
        status = transport->test(transport, handle);
    }
    tree->failed = tree->failed || status != EVCOLL_OK;
}

static uint32_t parent_of(const tree_t *tree)
{
    return tree->job->rank & (tree->job->rank - 1);
}

/* The child at that distance, a power of two; 0 if there is none, nor any further away. */
static uint32_t child_of(const tree_t *tree, uint32_t distance)
{
    const uint32_t rank = tree->job->rank;
    return (rank & distance) == 0 && distance < tree->job->ranks - rank ? rank + distance : 0;
}

static bool shares_clock(const tree_t *tree, uint32_t peer)
{
    return tree->job->node_of[peer] == tree->job->node_of[tree->job->rank];
}

static int64_t ask_time(tree_t *tree, uint32_t parent)
{
    int64_t offset = 0;
    int64_t fastest = INT64_MAX;
    for (int ping = 0; ping < PINGS; ping++) {
        int64_t time = 0;
        const int64_t asked = (int64_t) evcoll_now();
        transfer(tree, parent, NULL, 0, true);
        transfer(tree, parent, &time, sizeof time, false);
        const int64_t trip = (int64_t) evcoll_now() - asked;
        if (trip < fastest) {
            fastest = trip;
            offset = time - (asked + trip / 2);
        }
    }
    return offset;
}

static reading_t read_clocks(tree_t *tree)
{
    int64_t offset = 0;
    if (tree->job->rank != 0 && shares_clock(tree, parent_of(tree))) {
        transfer(tree, parent_of(tree), &offset, sizeof offset, false);
    } else if (tree->job->rank != 0) {
        offset = ask_time(tree, parent_of(tree));
    }
    uint32_t child = 0;
    for (uint32_t distance = 1; (child = child_of(tree, distance)) != 0; distance *= 2) {
        if (shares_clock(tree, child)) {
            transfer(tree, child, &offset, sizeof offset, true);
            continue;
        }
        for (int ping = 0; ping < PINGS; ping++) {
            transfer(tree, child, NULL, 0, false);
            int64_t time = (int64_t) evcoll_now() + offset;
            transfer(tree, child, &time, sizeof time, true);
        }
    }
    /* A ping is off by up to half its trip, which a rank with rank 0's own clock need not be. */
    return (reading_t){(int64_t) evcoll_now(), shares_clock(tree, 0) ? 0 : offset};
}

/* Takes the drift between the two readings to be steady. */
static void correct_times(evcoll_rows_t *rows, reading_t first, reading_t last)
{
    const double drift = (double) (last.offset - first.offset) / (double) (last.own - first.own);
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t k = 0; k < rows->rows[i]->sample_count; k++) {
            evcoll_sample_t *sample = &rows->rows[i]->samples[k];
            sample->entered +=
                first.offset + (int64_t) (drift * (double) (sample->entered - first.own));
            if (sample->root_entered != INT64_MIN) {
                sample->root_entered = sample->entered;
            }
        }
    }
}

static void send_rows(tree_t *tree, uint32_t peer, const evcoll_rows_t *rows)
{
    uint64_t head[] = {rows->count, rows->incomplete || tree->failed};
    transfer(tree, peer, head, sizeof head, true);
    for (size_t i = 0; i < rows->count; i++) {
        evcoll_row_t *row = rows->rows[i];
        const size_t unused = (EVCOLL_SAMPLES - row->sample_count) * sizeof *row->samples;
        transfer(tree, peer, row, sizeof *row - unused, true);
    }
}

static void receive_rows(tree_t *tree, uint32_t peer, evcoll_rows_t *rows)
{
    static evcoll_row_t row;
    uint64_t head[] = {0, false};
    transfer(tree, peer, head, sizeof head, false);
    rows->incomplete = rows->incomplete || head[1];
    for (uint64_t i = 0; i < head[0]; i++) {
        transfer(tree, peer, &row, sizeof row, false);
        if (!tree->failed) {
            evcoll_rows_merge(rows, &row);
        }
    }
}

/* Leaves the sum at rank 0, and nothing elsewhere. */
static void gather(tree_t *tree, const evcoll_rows_t *own, evcoll_rows_t *sum)
{
    evcoll_rows_clear(sum);
    sum->incomplete = own->incomplete;
    for (size_t i = 0; i < own->count; i++) {
        evcoll_rows_merge(sum, own->rows[i]);
    }
    uint32_t child = 0;
    for (uint32_t distance = 1; (child = child_of(tree, distance)) != 0; distance *= 2) {
        receive_rows(tree, child, sum);
    }
    if (tree->job->rank != 0) {
        send_rows(tree, parent_of(tree), sum);
        evcoll_rows_clear(sum);
    }
}

static void spread(tree_t *tree, evcoll_rows_t *sum)
{
    if (tree->job->rank != 0) {
        receive_rows(tree, parent_of(tree), sum);
    }
    uint32_t child = 0;
    for (uint32_t distance = 1; (child = child_of(tree, distance)) != 0; distance *= 2) {
        send_rows(tree, child, sum);
    }
}

static void write_report(const tree_t *tree, const evcoll_rows_t *rows)
{
    evcoll_summary_t summary = {.rows = rows,
                                .ranks = tree->job->ranks,
                                .nodes = tree->job->nodes,
                                .status = tree->job->status.text};
    const evcoll_module_t *world = evcoll_module_of(MPI_COMM_WORLD);
    if (world != NULL) {
        summary.world = evcoll_module_facts(world);
    }
    if (tree->failed || rows->incomplete) {
        evcoll_notice("the report lacks some calls, as memory ran out or a message failed");
    }
    evcoll_error_t error;
    if (evcoll_settings.report_path == NULL) {
        evcoll_summary_print(&summary, stderr);
    } else if (!evcoll_summary_write(&summary, evcoll_settings.report_path, &error)) {
        evcoll_notice("the report is printed here instead: %s", error.text);
        evcoll_summary_print(&summary, stderr);
    }
}

void evcoll_report_begin(const evcoll_job_t *job)
{
    tree_t tree = {.job = job};
    evcoll_pml_init(&tree.pml, MPI_COMM_WORLD);
    first_reading = read_clocks(&tree);
}

void evcoll_report_end(const evcoll_job_t *job)
{
    tree_t tree = {.job = job};
    evcoll_rows_t own;
    evcoll_rows_t sum = {0};
    evcoll_pml_init(&tree.pml, MPI_COMM_WORLD);
    evcoll_tallies_collect(&own);
    correct_times(&own, first_reading, read_clocks(&tree));

    /* Once to learn when the last rank entered each call, and again with the waiting it caused. */
    gather(&tree, &own, &sum);
    spread(&tree, &sum);
    evcoll_rows_find_lateness(&own, &sum);
    gather(&tree, &own, &sum);
    if (job->rank == 0) {
        write_report(&tree, &sum);
    }
    evcoll_rows_clear(&own);
    evcoll_rows_clear(&sum);
}

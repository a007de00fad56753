/* Opens and closes the components, and starts and ends what is there once per process. */
#include "core/openmpi/plugin.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "core/openmpi/accelerator.h"
#include "core/openmpi/dispatch.h"
#include "core/openmpi/pml.h"
#include "core/openmpi/priority.h"
#include "core/openmpi/progress.h"
#include "core/openmpi/selection.h"
#include "core/openmpi/stack.h"
#include "core/openmpi/variables.h"
#include "core/openmpi/waits.h"
#include "core/openmpi/watcher.h"
#include "core/runtime/learnt.h"
#include "core/runtime/report/gather.h"
#include "core/runtime/report/notice.h"
#include "core/runtime/report/summary.h"
#include "core/runtime/settings.h"
#include "core/runtime/worker.h"
#include "ompi/attribute/attribute.h"

enum {
    BASE_VERBOSITY = 10 /* from which coll_base_verbose tells of selection */
};

static unsigned opened; /* one bit per component */
static bool running;    /* the modex is there, and MPI has not been finalized */
static evcoll_endpoint_t report_endpoint;
static evcoll_gather_t gather;

/* Open MPI queries all components for a communicator and then enables them, on one thread. So the
 * second component finds here the module that the first has offered. */
static _Thread_local evcoll_module_t *on_offer;

/* "active", or "defaults: " or "inactive: " and the reason. */
static const char *status_text(void)
{
    if (opened != 0 && evcoll_settings.components == 0) {
        return "inactive: the priorities are below zero";
    }
    if (!running) {
        return "inactive: MPI is not initialized, or the coll parameter leaves the plugins out";
    }
    const evcoll_job_t *job = evcoll_job();
    return job != NULL ? job->status.text : "inactive: out of memory";
}

static int register_parameters(evcoll_component_t component)
{
    evcoll_variables_register(component, status_text);
    return OMPI_SUCCESS;
}

/* A process that fails here has published nothing about the component, so all ranks step aside. */
static int open_component(evcoll_component_t component)
{
    evcoll_process_t process = evcoll_this_process();
    if (process.ranks == 0) {
        return OMPI_SUCCESS;
    }
    evcoll_find_gpus(&process);
    /* One reader is enough: the files are usually on a file system that all hosts share. */
    if (opened == 0 && process.rank == 0) {
        evcoll_variables_check_files();
    }
    if (!evcoll_settings_load(component) || !evcoll_job_publish(&process)) {
        evcoll_settings.components &= ~(1U << component);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    evcoll_settings.verbose |= ompi_coll_base_framework.framework_verbose >= BASE_VERBOSITY;
    evcoll_selection_await();
    opened |= 1U << component;
    return OMPI_SUCCESS;
}

static int init(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads;
    (void) mpi_threads;
    if (!running && evcoll_settings.components != 0) {
        running = true;
        evcoll_library.threaded = &opal_uses_threads;
        evcoll_pml_provide(&evcoll_library);
        evcoll_library.component_below = evcoll_component_below;
        if (evcoll_settings.report) {
            evcoll_watcher_enter();
        }
        evcoll_waits_open(evcoll_settings.report); /* first: the next stands in front of it */
        evcoll_progress_open(&evcoll_library, evcoll_settings.wait);
    }
    return OMPI_SUCCESS;
}

static void begin_report(const evcoll_job_t *job)
{
    if (job->rank == 0) {
        evcoll_summary_check_path(&evcoll_settings.report_path);
    }
    if (job->neighbour_count > 0 && job->neighbours[0].rank == job->rank) {
        evcoll_consumption_open_meter("/sys");
    }
    evcoll_endpoint_init(&report_endpoint, MPI_COMM_WORLD);
    gather = (evcoll_gather_t){.transport = &report_endpoint.transport,
                               .tag = EVCOLL_REPORT_TAG,
                               .rank = job->rank,
                               .ranks = job->ranks,
                               .node_of = job->node_of};
    evcoll_gather_clocks(&gather);
}

static void end_report(const evcoll_communicator_t *world, const evcoll_job_t *job,
                       const evcoll_lessons_t *lessons)
{
    evcoll_rows_t rows;
    evcoll_tallies_collect(&rows);
    rows.consumption = evcoll_consumption_collect();
    evcoll_gather_rows(&gather, &rows);
    struct utsname system = {0};
    (void) uname(&system);
    evcoll_latecomers_t late = evcoll_find_latecomers(&rows, job->ranks, job->node_of);
    evcoll_gather_hosts(&gather, &late, system.nodename);
    if (job->rank == 0) {
        const evcoll_hierarchy_facts_t facts = evcoll_communicator_facts(world);
        const evcoll_error_t outranked = evcoll_outranked(MPI_COMM_WORLD);
        const bool in_part = outranked.text[0] != '\0' && strcmp(job->status.text, "active") == 0;
        const evcoll_summary_t summary = {.rows = &rows,
                                          .late = late,
                                          .ranks = job->ranks,
                                          .nodes = job->nodes,
                                          .status = in_part ? "outranked" : job->status.text,
                                          .outranked = outranked,
                                          .all_rows = evcoll_settings.verbose,
                                          .shared_bytes = facts.shared_bytes,
                                          .levels = facts.levels,
                                          .single_copy = facts.single_copy,
                                          .survey = job->survey,
                                          .lessons = lessons};
        evcoll_summary_deliver(&summary, evcoll_settings.report_path);
    }
    evcoll_rows_clear(&rows);
}

/* MPI_Finalize first deletes MPI_COMM_SELF's attributes, the earliest last, while all of MPI still
 * works. So this comes after whatever the program does there. */
static int end_job(MPI_Comm comm, int key, void *world, void *unused)
{
    (void) comm;
    (void) key;
    (void) unused;
    evcoll_worker_stop();
    const evcoll_job_t *job = evcoll_job();
    evcoll_lessons_t lessons = {0};
    if (job->learns) {
        evcoll_learners_finish(&lessons);
        evcoll_learnt_end(job, MPI_COMM_WORLD, &lessons);
    }
    if (job->report) {
        end_report(world, job, job->learns ? &lessons : NULL);
    }
    free(lessons.records);
    return MPI_SUCCESS;
}

static bool call_at_finalize(evcoll_communicator_t *world)
{
    const ompi_attribute_fn_ptr_union_t copy = {.attr_communicator_copy_fn =
                                                    (void *) MPI_COMM_NULL_COPY_FN};
    const ompi_attribute_fn_ptr_union_t delete = {.attr_communicator_delete_fn = end_job};
    ompi_communicator_t *self = MPI_COMM_SELF;
    int key = MPI_KEYVAL_INVALID;
    if (ompi_attr_create_keyval(COMM_ATTR, copy, delete, &key, NULL, 0, NULL) != OMPI_SUCCESS) {
        return false;
    }
    const int error = ompi_attr_set_c(COMM_ATTR, self, &self->c_keyhash, key, world, false);
    ompi_attr_free_keyval(COMM_ATTR, &key, false);
    return error == OMPI_SUCCESS;
}

static void start_progress_thread(void)
{
    const bool speaker = OMPI_PROC_MY_NAME->vpid == 0;
    if (!opal_using_threads() && speaker) {
        evcoll_notice("there is no progress thread, as MPI was not initialized for threads; ask "
                      "MPI_Init_thread for MPI_THREAD_MULTIPLE, or, if the program calls MPI_Init, "
                      "give mpirun -x OMPI_MPI_THREAD_LEVEL=3");
    } else if (opal_using_threads() && !evcoll_worker_start(evcoll_this_process().topology()) &&
               speaker) {
        evcoll_notice("the progress thread could not be started; check the limit on threads");
    }
}

/* Once MPI_COMM_WORLD can carry messages, still inside MPI_Init. */
static void begin_job(evcoll_communicator_t *world)
{
    const evcoll_job_t *job = evcoll_job();
    if (job != NULL && job->disabled_reason == NULL) {
        evcoll_agreement_begin(MPI_COMM_WORLD);
    }
    if (job == NULL || !(job->report || job->learns || evcoll_settings.progress_thread)) {
        return;
    }
    const bool will_end = call_at_finalize(world);
    if (job->learns) {
        evcoll_learnt_begin(job, MPI_COMM_WORLD, will_end);
    }
    if (!will_end) {
        return;
    }
    if (evcoll_settings.progress_thread) {
        start_progress_thread();
    }
    if (job->report) {
        begin_report(job);
    }
}

/* Called once per component, in ascending priority. Only the last call takes the slots. */
static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    evcoll_module_t *module = (evcoll_module_t *) base;
    on_offer = NULL;
    if (comm == MPI_COMM_WORLD) { /* even without a module, as the other ranks wait */
        evcoll_job_meet(comm);
    }
    if (module->comm == NULL || --module->offers == 0) {
        evcoll_take_slots(module, comm->c_coll);
        evcoll_pass_over_old_han(module);
    }
    if (module->comm == MPI_COMM_WORLD && module->offers == 0) {
        begin_job(&module->state);
    }
    return OMPI_SUCCESS;
}

/* Open MPI's han builds its levels from communicators of its own. A call that has been left to it
 * should not come back here in pieces. */
static bool belongs_to_han(const ompi_communicator_t *comm)
{
    /* It marks them with a key of its own, or with a preference such as "tuned,^han". */
    static const char *const preferences[] = {"tuned,^han", "sm,^han", "libnbc,^han", "adapt,^han"};
    char room[MPI_MAX_INFO_VAL + 1];
    if (!evcoll_info_mentions(comm, "han")) {
        return false;
    }
    if (evcoll_info_mentions(comm, "_coll_han_topo_level")) {
        return true;
    }
    const char *value = evcoll_info_get(comm, "ompi_comm_coll_preference", room, sizeof room);
    for (size_t i = 0; value != NULL && i < sizeof preferences / sizeof *preferences; i++) {
        if (strcmp(value, preferences[i]) == 0) {
            return true;
        }
    }
    return false;
}

static mca_coll_base_module_t *query(evcoll_component_t component, ompi_communicator_t *comm,
                                     int *priority)
{
    if ((evcoll_settings.components & (1U << component)) == 0) {
        return NULL;
    }
    if (on_offer != NULL) {
        OBJ_RETAIN(on_offer);
    } else if (OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) < 2 || belongs_to_han(comm)) {
        return NULL;
    } else {
        on_offer = evcoll_module_create(comm);
    }
    if (on_offer->comm != NULL) {
        on_offer->state.components |= 1U << component;
        on_offer->offers++;
    }
    on_offer->super.coll_module_enable = enable;
    *priority = evcoll_priority(component);
    return &on_offer->super;
}

static int close_component(evcoll_component_t component)
{
    opened &= ~(1U << component);
    if (opened != 0) {
        return OMPI_SUCCESS;
    }
    if (running) {
        running = false;
        evcoll_progress_close();
        evcoll_waits_close();
    }
    evcoll_selection_abandon();
    evcoll_communicators_forget();
    evcoll_learnt_forget();
    evcoll_job_forget();
    evcoll_settings_unload();
    evcoll_notices_forget();
    return OMPI_SUCCESS;
}

const evcoll_plugin_t evcoll_plugin = {register_parameters, open_component, init, query,
                                       close_component};

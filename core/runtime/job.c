/* Publishes this process's record, and draws the job's conclusions from everybody's. */
#include "core/runtime/job.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "config.h"
#include "core/decision/hash.h"
#include "core/engine/numbers.h"
#include "core/engine/quota.h"
#include "core/runtime/library.h"
#include "core/runtime/report/notice.h"
#include "core/runtime/settings.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool known; /* publishes `job` */
static evcoll_job_t job;
static evcoll_process_t process;
static evcoll_rank_record_t own;
static uint64_t builtin_fingerprint;
static evcoll_label_t network_basis;
static evcoll_census_t *awaited; /* that other ranks count on, once the record is out */
static evcoll_findings_t findings;

/* Equal for processes with one host name under one running kernel. */
static uint64_t host_identity(const char *name)
{
    /* Containers on different machines may well have the same name. */
    char boot[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file != NULL) {
        if (fgets(boot, sizeof boot, file) == NULL) {
            boot[0] = '\0';
        }
        fclose(file);
    }
    /* Open MPI 5.0 gives the launcher's name for the host, which need not be this process's. */
    struct utsname system = {0};
    (void) uname(&system);
    const uint64_t names =
        evcoll_hash_text(evcoll_hash_text(EVCOLL_HASH_START, name), system.nodename);
    return evcoll_hash_text(names, boot);
}

/* hwloc's topology costs 3 MB and 20 ms to load, so it is asked only if it has been told to
 * describe a machine other than the kernel's. */
static evcoll_place_t locate(void)
{
    if (process.ranks_on_node <= 2) { /* which make only one tree */
        return evcoll_locate(NULL, NULL);
    }
    if (getenv("HWLOC_SYNTHETIC") != NULL || getenv("HWLOC_XMLFILE") != NULL) {
        return evcoll_locate(process.topology(), NULL);
    }
    return evcoll_locate_in_sysfs("/sys", NULL);
}

/* Nothing of it is touched, and so committed, but its first page. */
static void make_region(size_t node_bytes)
{
    const size_t ranks = process.ranks_on_node;
    const size_t bytes = node_bytes == SIZE_MAX
                             ? EVCOLL_USUAL_REGION_BYTES
                             : evcoll_min(node_bytes / ranks, EVCOLL_MOST_REGION_BYTES);
    if (ranks > 1 && evcoll_geometry_within(bytes).queues > 0) {
        own.region_error = evcoll_region_create(bytes, &own.region);
    }
}

bool evcoll_job_publish(const evcoll_process_t *self)
{
    process = *self;
    const evcoll_settings_t *settings = &evcoll_settings;
    if (own.host == 0) {
        own.host = host_identity(process.host_name);
        own.place = locate();
        builtin_fingerprint = evcoll_table_fingerprint(settings->builtin);
    }
    if ((settings->components & 1U << EVCOLL_HAN) != 0 && own.region.address == NULL) {
        make_region(settings->shared_memory);
    }
    const evcoll_rank_record_t published = own;
    own.rank = process.rank;
    own.build = evcoll_hash_text(EVCOLL_HASH_START, PACKAGE_VERSION);
    own.build = evcoll_hash_number(own.build, process.architecture);
    own.build = evcoll_hash_number(own.build, builtin_fingerprint);
    own.build = evcoll_hash_number(own.build, settings->components);
    for (size_t i = 0; i < EVCOLL_COMPONENTS; i++) {
        own.build = evcoll_hash_number(own.build, (uint64_t) settings->priority[i]);
    }
    own.choices = evcoll_hash_number(EVCOLL_HASH_START, settings->reproducible);
    own.choices = evcoll_hash_number(own.choices, settings->learn);
    own.choices = evcoll_hash_number(own.choices, evcoll_table_fingerprint(settings->forced));
    own.choices = evcoll_hash_number(own.choices, evcoll_table_fingerprint(settings->table));
    own.traits = process.gpus.hidden << EVCOLL_HAS_HIDDEN_GPU |
                 process.gpus.served_below << EVCOLL_HAS_GPU_COLLECTIVES |
                 process.gpus.reachable << EVCOLL_HAS_REACHABLE_GPU |
                 process.has_unknown_gpu << EVCOLL_HAS_UNKNOWN_GPU |
                 process.tolerates_faults << EVCOLL_TOLERATES_FAULTS |
                 (settings->error.text[0] != '\0') << EVCOLL_HAS_ERROR |
                 1 << (settings->report ? EVCOLL_WANTS_REPORT : EVCOLL_WANTS_NO_REPORT) |
                 (settings->shared_memory == 0) << EVCOLL_WANTS_NO_SHARED_MEMORY;
    awaited = awaited != NULL ? awaited : evcoll_census_create(&process, &own);
    if (awaited == NULL || !process.put(&own, sizeof own)) {
        own = published; /* which is what the others will see */
        return false;
    }
    return true;
}

void evcoll_job_publish_network(const evcoll_selection_t *selection)
{
    const evcoll_survey_t survey =
        evcoll_settings.network_given
            ? (evcoll_survey_t){evcoll_settings.network, {"set by coll_evcoll_network"}}
            : evcoll_survey_network(selection, "/sys");
    const evcoll_network_t published = own.network;
    own.network = survey.network;
    if (process.put(&own, sizeof own)) {
        network_basis = survey.basis;
    } else {
        own.network = published; /* which is what the others will see */
    }
}

static bool found(evcoll_trait_t trait)
{
    return evcoll_found(&findings, trait);
}

/* The report's reason if evcoll cannot serve this job at all, with the user's in `why`; or NULL. */
static const char *obstacle(evcoll_error_t *why)
{
    if (found(EVCOLL_MISSING)) {
        evcoll_fail(why,
                    "rank %u has not loaded the plugins; install evcoll at the same path on every "
                    "host, and check with evcoll doctor",
                    findings.lowest[EVCOLL_MISSING]);
        return "a rank has not loaded the plugins";
    }
    if (found(EVCOLL_OTHER_BUILD)) {
        evcoll_fail(why,
                    "ranks %u and %u differ in their evcoll version, components or priorities; "
                    "give all ranks the same",
                    findings.first, findings.lowest[EVCOLL_OTHER_BUILD]);
        return "the ranks' plugins differ";
    }
    if (found(EVCOLL_HAS_UNKNOWN_GPU)) {
        evcoll_fail(
            why,
            "rank %u uses HIP or SYCL, and evcoll cannot tell device memory from the host's; "
            "use Open MPI 5.0 or later, built for that GPU",
            findings.lowest[EVCOLL_HAS_UNKNOWN_GPU]);
        return "a GPU that Open MPI does not know";
    }
    if (found(EVCOLL_TOLERATES_FAULTS)) {
        evcoll_fail(why, "fault tolerance is on, and evcoll would wait for ever for a failed rank");
        return "fault tolerance is on";
    }
    evcoll_fail(why, "the job has more than %d nodes", EVCOLL_MOST_NODES);
    return job.nodes > EVCOLL_MOST_NODES ? "too many nodes" : NULL;
}

/* Only the job's first rank speaks, so that the job gets one notice however many fail. */
static void map_regions(void)
{
    for (evcoll_neighbour_t *each = job.neighbours; each < job.neighbours + job.neighbour_count;
         each++) {
        if (each->rank == job.rank) {
            each->mapping.region = own.region.address;
        } else if (each->key.address != NULL) {
            evcoll_findings_add(
                &findings, each->rank, 0,
                evcoll_region_map(&each->key, evcoll_settings.single_copy, &each->mapping));
        }
    }
    const size_t cap = evcoll_settings.shared_memory;
    const size_t part = cap == SIZE_MAX ? cap : cap / job.neighbour_count;
    evcoll_quota_set(part);
    if (own.region.address != NULL) {
        const evcoll_geometry_t geometry =
            evcoll_geometry_within(evcoll_min(own.region.bytes, part));
        job.pool = evcoll_pool_create(own.region.address, &geometry, (int) job.neighbour_count,
                                      evcoll_library.threaded);
    }
    if (found(EVCOLL_HAS_NO_REGION) && job.rank == 0) {
        evcoll_notice(
            "rank %u cannot share memory (%s), so evhan sends messages on its node, which "
            "is slower; give a node's ranks one IPC namespace, and check the limits that "
            "ipcs -l shows",
            findings.lowest[EVCOLL_HAS_NO_REGION], strerror(findings.region_error));
    }
}

static void adopt_settings(void)
{
    const evcoll_settings_t *settings = &evcoll_settings;
    const bool agreed = !found(EVCOLL_OTHER_CHOICES);
    job.policy.tables[EVCOLL_FROM_FORCED] = agreed ? settings->forced : NULL;
    job.policy.tables[EVCOLL_FROM_TABLE] = agreed ? settings->table : NULL;
    job.policy.tables[EVCOLL_FROM_BUILTIN] = settings->builtin;
    job.policy.network = job.survey.network.kind;
    job.reproducible = !agreed || settings->reproducible;
    job.learns = agreed && settings->learn;
    job.shares_memory = !found(EVCOLL_WANTS_NO_SHARED_MEMORY);
    if (job.shares_memory) {
        map_regions();
    }
}

/* The job gets at most one notice about its settings: the gravest. */
static void conclude(bool speaker)
{
    const char *error = evcoll_settings.error.text;
    evcoll_error_t why;
    job.report =
        !found(EVCOLL_MISSING) && !found(EVCOLL_OTHER_BUILD) && !found(EVCOLL_WANTS_NO_REPORT);
    job.disabled_reason = obstacle(&why);
    if (job.disabled_reason != NULL) {
        evcoll_fail(&job.status, "inactive: %s", why.text);
        if (speaker) {
            evcoll_notice("%s. Open MPI's own collectives are used.", why.text);
        }
        return;
    }
    adopt_settings();
    job.policy.gpus = (evcoll_gpus_t){.hidden = found(EVCOLL_HAS_HIDDEN_GPU),
                                      .reachable = found(EVCOLL_HAS_REACHABLE_GPU),
                                      .served_below = found(EVCOLL_HAS_GPU_COLLECTIVES)};
    evcoll_fail(&job.status, "active");
    if (found(EVCOLL_HAS_ERROR)) {
        evcoll_fail(&why, "rank %u has a bad setting", findings.lowest[EVCOLL_HAS_ERROR]);
        evcoll_fail(&job.status, "defaults: %s", error[0] != '\0' ? error : why.text);
        if (job.rank == findings.lowest[EVCOLL_HAS_ERROR] && !found(EVCOLL_OTHER_CHOICES)) {
            evcoll_notice("%s", error);
        } else if (job.rank == findings.lowest[EVCOLL_HAS_ERROR]) {
            evcoll_notice("on rank %u (%s), %s. All ranks use the defaults.", job.rank,
                          process.host_name, error);
        }
    } else if (found(EVCOLL_OTHER_CHOICES)) {
        evcoll_fail(&why,
                    "ranks 0 and %u differ in their table, forced algorithms, coll_evcoll_learn or "
                    "coll_evcoll_reproducible; give all ranks the same",
                    findings.lowest[EVCOLL_OTHER_CHOICES]);
        evcoll_fail(&job.status, "defaults: %s", why.text);
        if (speaker) {
            evcoll_notice("%s. All ranks use the defaults.", why.text);
        }
    } else if (speaker && !job.report && found(EVCOLL_WANTS_REPORT)) {
        evcoll_notice("there will be no report, as rank %u has coll_evcoll_report and rank %u has "
                      "not; give it to all ranks",
                      findings.lowest[EVCOLL_WANTS_REPORT],
                      findings.lowest[EVCOLL_WANTS_NO_REPORT]);
    }
}

/* With the lock held. False without memory. */
static bool adopt(evcoll_census_t *census)
{
    evcoll_neighbour_t *neighbours = calloc(census->neighbours + 1, sizeof *neighbours);
    if (neighbours == NULL) {
        return false;
    }
    for (uint32_t i = 0; i < census->neighbours; i++) {
        const evcoll_rank_record_t *record = &census->records[i];
        neighbours[i] = (evcoll_neighbour_t){
            .rank = record->rank, .place = record->place, .key = record->region};
    }
    findings = census->findings;
    job = (evcoll_job_t){.survey = {findings.network, network_basis},
                         .ranks = process.ranks,
                         .rank = process.rank,
                         .nodes = findings.nodes,
                         .node_of = census->node_of,
                         .neighbours = neighbours,
                         .neighbour_count = census->neighbours};
    census->node_of = NULL;
    conclude(census->speaks);
    atomic_store_explicit(&known, true, memory_order_release);
    return true;
}

/* A session may have needed the job earlier, or need it meanwhile, on this or another thread. So
 * this takes part whatever is known, and waits without the lock. */
void evcoll_job_meet(void *world)
{
    if (awaited == NULL) {
        return;
    }
    evcoll_endpoint_t endpoint;
    evcoll_endpoint_init(&endpoint, world);
    if (evcoll_census_take(awaited, &endpoint.transport, EVCOLL_CENSUS_TAG)) {
        pthread_mutex_lock(&lock);
        if (!atomic_load_explicit(&known, memory_order_relaxed)) {
            adopt(awaited);
        }
        pthread_mutex_unlock(&lock);
    }
    evcoll_census_free(awaited);
    awaited = NULL;
}

const evcoll_job_t *evcoll_job(void)
{
    if (atomic_load_explicit(&known, memory_order_acquire)) {
        return &job;
    }
    pthread_mutex_lock(&lock);
    bool read = atomic_load_explicit(&known, memory_order_relaxed);
    evcoll_census_t *census = read ? NULL : evcoll_census_create(&process, &own);
    if (census != NULL) {
        evcoll_census_take_alone(census);
        read = adopt(census);
        evcoll_census_free(census);
    }
    pthread_mutex_unlock(&lock);
    return read ? &job : NULL;
}

void evcoll_job_forget(void)
{
    atomic_store_explicit(&known, false, memory_order_relaxed);
    evcoll_pool_destroy(job.pool);
    for (size_t i = 0; i < job.neighbour_count; i++) {
        if (job.neighbours[i].rank != job.rank) {
            evcoll_region_unmap(job.neighbours[i].mapping.region);
        }
    }
    free(job.node_of);
    free(job.neighbours);
    job = (evcoll_job_t){0};
    evcoll_census_free(awaited);
    awaited = NULL;
    evcoll_region_unmap(own.region.address);
    own = (evcoll_rank_record_t){0};
}

static int compare_rank(const void *rank, const void *neighbour)
{
    const uint32_t left = *(const uint32_t *) rank;
    const uint32_t right = ((const evcoll_neighbour_t *) neighbour)->rank;
    return (left > right) - (left < right);
}

const evcoll_neighbour_t *evcoll_job_neighbour(const evcoll_job_t *self, uint32_t rank)
{
    return bsearch(&rank, self->neighbours, self->neighbour_count, sizeof *self->neighbours,
                   compare_rank);
}

/* evcoll-simulator, which answers the timing program's requests (bench/timing/measure.h) for a
 * simulated machine, and chooses algorithms as the plugins would.
 *
 * SimGrid can run only once in a process, and reports faults by aborting it. So every simulation
 * has a child process of its own. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/simulator/simgrid/contenders.h"
#include "bench/simulator/simgrid/platform.h"
#include "bench/simulator/simgrid/shared_result.h"
#include "bench/simulator/simgrid/world.h"
#include "bench/timing/trial.h"
#include "core/decision/select.h"

static evcoll_simulated_t *const machine = &evcoll_world.machine;
static evcoll_simulated_case_t *const simulated = &evcoll_world.simulated;
static evcoll_policy_t policy = {.components = (1U << EVCOLL_COMPONENTS) - 1};
static evcoll_simulated_result_t routes;

static void require(bool fine, const evcoll_error_t *error)
{
    if (!fine) {
        evcoll_answer_error(error->text);
        _exit(EXIT_SUCCESS);
    }
}

/* SimGrid's first line names the cause, and a backtrace follows. */
static void explain(int status, int complaints, evcoll_error_t *error)
{
    char text[sizeof error->text] = "";
    if (pread(complaints, text, sizeof text - 1, 0) > 0) {
        const char *cause = text + strspn(text, "\n");
        evcoll_fail(error, "SimGrid stopped: %.*s", (int) strcspn(cause, "\n"), cause);
    } else {
        evcoll_fail(error, "the simulation stopped (%s); it may need more memory than there is",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer");
    }
}

static evcoll_simulated_result_t simulate(void (*deploy)(void))
{
    evcoll_simulated_result_t *result = memset(evcoll_world.result, 0, sizeof *result);
    const int complaints = memfd_create("stderr", 0);
    const pid_t child = complaints >= 0 ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(complaints, STDERR_FILENO);
        deploy();
        evcoll_world_run();
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        evcoll_fail(&result->failure, "cannot start a simulation: %s", strerror(errno));
    } else if (status != 0 && result->failure.text[0] == '\0') {
        explain(status, complaints, &result->failure);
    }
    close(complaints);
    /* SMPI's pairwise alltoall needs a power of two. Its ring is what Open MPI calls pairwise. */
    if (!evcoll_world.ring_alltoall && strstr(result->failure.text, "alltoall pair") != NULL) {
        evcoll_world.ring_alltoall = true;
        simulate(deploy);
        evcoll_world.ring_alltoall = false;
    }
    require(result->failure.text[0] == '\0', &result->failure);
    return *result;
}

/* As the plugins would find it. No TCP is as quick as 5 microseconds. */
static evcoll_network_class_t network_class(const char *setting)
{
    const double bypass_latency = 5e-6;
    evcoll_network_t network = {.kind = EVCOLL_FAST_NETWORK};
    evcoll_error_t error;
    if (*setting != '\0' && !evcoll_same_word(setting, "auto")) {
        require(evcoll_parse_network(setting, &network, &error) ||
                    evcoll_fail_before(&error, "coll_evcoll_network: "),
                &error);
    } else if (machine->nodes > 1) {
        network = evcoll_rated_network(8 * routes.rate[EVCOLL_LINK_NETWORK]);
        if (network.kind != EVCOLL_SLOW_NETWORK) {
            const bool quick = routes.latency[EVCOLL_LINK_NETWORK] < bypass_latency;
            network.kind = quick ? EVCOLL_FAST_NETWORK : EVCOLL_MEDIUM_NETWORK;
        }
    }
    return network.kind;
}

static void set_up(const json_t *request)
{
    static char platform[PATH_MAX];
    static char table[PATH_MAX];
    evcoll_error_t error = {"the simulator is from another version of evcoll; install both again"};
    require(evcoll_bytes_at(request, "machine", machine, sizeof *machine) == sizeof *machine,
            &error);
    machine->platform = evcoll_bytes_at(request, "platform", platform, PATH_MAX) ? platform : NULL;
    if (evcoll_bytes_at(request, "table", table, PATH_MAX) > 0) {
        policy.tables[EVCOLL_FROM_TABLE] = evcoll_table_read(table, &error);
        require(policy.tables[EVCOLL_FROM_TABLE] != NULL, &error);
    }
    policy.tables[EVCOLL_FROM_BUILTIN] = evcoll_table_builtin(&error);
    require(policy.tables[EVCOLL_FROM_BUILTIN] != NULL, &error);

    const int ranks = machine->nodes * machine->ranks_per_node;
    simulated->delays = calloc((size_t) ranks, sizeof(double));
    evcoll_world.result =
        mmap(NULL, sizeof routes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(simulated->delays != NULL && evcoll_world.result != MAP_FAILED,
            &(evcoll_error_t){"out of memory"});
    simulated->shape.nodes = machine->nodes;
    routes = simulate(evcoll_platform_survey);
    policy.network = network_class(evcoll_text_at(request, "network"));

    json_t *node_ranks = json_array();
    for (int node = 0; node < machine->nodes; node++) {
        json_array_append_new(node_ranks, json_integer(machine->ranks_per_node));
    }
    evcoll_answer(json_pack("{s{si si si so so sf ss}}", "job", "ranks", ranks, "nodes",
                            machine->nodes, "ranks_per_node", machine->ranks_per_node, "node_ranks",
                            node_ranks, "description",
                            evcoll_json_text(evcoll_simulated_label(machine).text), "rate",
                            machine->platform == NULL ? machine->rate : 0, "network",
                            evcoll_network_names[policy.network]));
}

/* Two ranks alone meet no contention, so what they would measure follows from the route. */
static json_t *probe_link(evcoll_link_t link, const json_t *sizes)
{
    json_t *curves = json_object();
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const double bytes = json_number_value(json_array_get(sizes, i));
        /* Each end of a slot copies, and publishes that it has. */
        double overhead = 2 * EVCOLL_SIMULATED_STEP + bytes / machine->copy_rate;
        double wire = 0;
        const bool one_cache = machine->ranks_per_node <= EVCOLL_SIMULATED_PER_CACHE;
        double flight = machine->line_latency[one_cache ? EVCOLL_IN_CACHE : EVCOLL_IN_PACKAGE];
        if (link != EVCOLL_LINK_SHARED) {
            overhead = machine->overhead;
            wire = (bytes + EVCOLL_SIMULATED_ENVELOPE) / routes.rate[link];
            flight = link == EVCOLL_LINK_LOCAL && machine->platform == NULL ? flight
                                                                            : routes.latency[link];
        }
        json_array_append_new(evcoll_array_at(curves, "latency"),
                              json_real(2 * overhead + wire + flight));
        json_array_append_new(evcoll_array_at(curves, "gap"), json_real(fmax(overhead, wire)));
        json_array_append_new(evcoll_array_at(curves, "send_overhead"), json_real(overhead));
        json_array_append_new(evcoll_array_at(curves, "receive_overhead"), json_real(overhead));
    }
    return curves;
}

static json_t *probe(const json_t *sizes)
{
    const double rate = routes.rate[EVCOLL_LINK_NETWORK];
    return json_pack("{s{sf sf sf so so so*}}", "probe", "wire_per_byte", rate > 0 ? 1 / rate : 0,
                     "copy_per_byte", 1 / machine->copy_rate, "reduce_per_byte",
                     1 / machine->reduce_rate, "shared", probe_link(EVCOLL_LINK_SHARED, sizes),
                     "local", probe_link(EVCOLL_LINK_LOCAL, sizes), "network",
                     rate > 0 ? probe_link(EVCOLL_LINK_NETWORK, sizes) : NULL);
}

static evcoll_choice_t choose(const char *asked, const evcoll_shape_t *shape)
{
    evcoll_policy_t steered = policy;
    evcoll_rule_t rule = evcoll_open_rule(shape->collective);
    const evcoll_table_t table = {.rules = &rule, .count = 1};
    evcoll_error_t ignored;
    if (evcoll_parse_choice(asked, shape->collective, &rule.choice, &ignored)) {
        steered.tables[EVCOLL_FROM_INFO] = &table;
    }
    evcoll_shape_t known = *shape;
    known.bytes = evcoll_lengths(shape->collective) == EVCOLL_PRIVATE_LENGTHS ? 0 : shape->bytes;
    return evcoll_decide(&steered, &known, EVCOLL_BLOCKING).choice;
}

static json_t *timing_of(const char *algorithm, evcoll_simulated_result_t result)
{
    json_t *timing = json_pack("{ss}", "algorithm", algorithm);
    evcoll_timing_put(timing, EVCOLL_SPAN, evcoll_estimate(&result.span, 1));
    evcoll_timing_put(timing, EVCOLL_IN_CALL, evcoll_estimate(&result.in_call, 1));
    evcoll_timing_put(timing, EVCOLL_AFTER_LAST, evcoll_estimate(&result.after_last, 1));
    return timing;
}

/* Makes stock's timing that of the best rival by each metric. It is named after the best by the
 * trial's own metric, and lists them all. */
static json_t *add_rivals(json_t *best)
{
    static const struct {
        const char *name;
        void (*deploy)(void);
        int least_nodes;
    } rivals[] = {{"two-level", evcoll_deploy_two_level, 2},
                  {"shared-tree", evcoll_deploy_shared_tree, 1}};
    const evcoll_shape_t *shape = &simulated->shape;
    const evcoll_metric_t own = simulated->trial.metric;
    json_t *all = json_object();
    if (evcoll_timing_get(best, own).samples > 0) {
        json_object_set_new(all, "stock", json_real(evcoll_timing_get(best, own).median * 1e6));
    }
    const bool served = evcoll_rivals_serve(shape) && evcoll_rivals_fit(shape);
    for (size_t i = 0; served && i < sizeof rivals / sizeof *rivals; i++) {
        if (shape->nodes < rivals[i].least_nodes) {
            continue;
        }
        json_t *timing = timing_of(rivals[i].name, simulate(rivals[i].deploy));
        json_object_set_new(all, rivals[i].name,
                            json_real(evcoll_timing_get(timing, own).median * 1e6));
        for (evcoll_metric_t metric = EVCOLL_SPAN; metric <= EVCOLL_AFTER_LAST; metric++) {
            const evcoll_estimate_t time = evcoll_timing_get(timing, metric);
            const evcoll_estimate_t record = evcoll_timing_get(best, metric);
            if (record.samples > 0 && record.median <= time.median) {
                continue;
            }
            evcoll_timing_put(best, metric, time);
            if (metric == own) {
                json_object_set(best, "algorithm", json_object_get(timing, "algorithm"));
            }
        }
        json_decref(timing);
    }
    json_object_set_new(best, "rivals_us", all);
    return best;
}

static json_t *time_shared_result(void)
{
    const evcoll_shape_t *shape = &simulated->shape;
    const evcoll_shape_t agreement = evcoll_agreement_shape();
    simulated->choice = choose("auto", &agreement);
    if (shape->nodes > 1 || simulated->choice.algorithm == NULL ||
        (shape->collective != EVCOLL_BCAST && shape->collective != EVCOLL_ALLGATHER)) {
        return json_pack("{ss ss}", "algorithm", EVCOLL_SHARED_CHOICE, "note",
                         "shared results are simulated only for bcast and allgather on one node, "
                         "with evcoll's own allreduce");
    }
    return timing_of(EVCOLL_SHARED_CHOICE, simulate(evcoll_deploy_engine));
}

static json_t *time_entrant(const json_t *entrant)
{
    const char *asked = json_string_value(json_object_get(entrant, "choice"));
    simulated->shared_result = evcoll_means_shared(asked);
    if (simulated->shared_result) {
        return time_shared_result();
    }
    simulated->choice = asked != NULL ? choose(asked, &simulated->shape) : (evcoll_choice_t){0};
    const evcoll_label_t name = evcoll_choice_label(&simulated->choice);
    const bool stock = simulated->choice.algorithm == NULL;
    evcoll_error_t refusal;
    json_t *timing =
        evcoll_simulation_fits(&simulated->choice, &simulated->shape, &refusal)
            ? timing_of(name.text, simulate(stock ? evcoll_deploy_stock : evcoll_deploy_engine))
            : json_pack("{ss ss}", "algorithm", name.text, "note", refusal.text);
    return asked == NULL && machine->rivals ? add_rivals(timing) : timing;
}

static json_t *run_contest(json_t *request)
{
    int nodes = machine->nodes;
    int per_node = machine->ranks_per_node;
    json_unpack(request, "{s?i s?i}", "nodes", &nodes, "ranks_per_node", &per_node);
    const int ranks = nodes * per_node;
    evcoll_trial_t trial = {0};
    evcoll_error_t error;
    evcoll_bytes_at(request, "trial", &trial, sizeof trial);
    require(evcoll_check_trial(&trial, ranks, nodes, &error), &error);
    simulated->trial = trial;
    simulated->shape = evcoll_trial_shape(&trial, ranks, nodes, per_node);
    /* A case is simulated once, so a random pattern always has the same draw. */
    for (int rank = 0; rank < ranks; rank++) {
        const evcoll_position_t position = {rank, ranks, rank / per_node, nodes, 0};
        simulated->delays[rank] = evcoll_skew_delay(&trial.skew, &position, 0);
    }
    evcoll_world.floor = evcoll_simulated_floor(
        machine, &simulated->shape, nodes > 1 ? routes.rate[EVCOLL_LINK_NETWORK] : machine->rate);

    json_t *timings = json_array();
    const json_t *entrants = json_object_get(request, "entrants");
    for (size_t i = 0; i < json_array_size(entrants); i++) {
        json_array_append_new(timings, time_entrant(json_array_get(entrants, i)));
    }
    return json_pack("{so sf sO*}", "timings", timings, "floor",
                     evcoll_trial_is_uneven(&trial) ? 0 : evcoll_world.floor, "index",
                     json_object_get(request, "index"));
}

int main(int argc, char **argv)
{
    char **words = argv + (argc > 0);
    for (bool more = true; more;) {
        char *text = evcoll_next_request(&words);
        json_t *request = json_loads(text, 0, NULL);
        more = json_object_size(request) > 0;
        if (more && machine->nodes == 0) {
            set_up(request);
        } else if (more) {
            const json_t *sizes = json_object_get(request, "probe");
            evcoll_answer(sizes != NULL ? probe(sizes) : run_contest(request));
        }
        json_decref(request);
        free(text);
    }
    return EXIT_SUCCESS;
}

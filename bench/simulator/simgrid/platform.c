/* Sets SimGrid up with the user's platform, or with one switch. */
#include "bench/simulator/simgrid/platform.h"

#include <malloc.h>
#include <math.h>
#include <simgrid/engine.h>
#include <simgrid/link.h>
#include <smpi/smpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xbt/dynar.h>

#include "bench/simulator/simgrid/world.h"

enum {
    CORE_TIER,
    CACHE_TIER,
    NUMA_TIER,
    PACKAGE_TIER,
    NODE_TIER,
    TIERS
};

static const double NO_LIMIT = 1e15;

static const evcoll_simulated_t *const machine = &evcoll_world.machine;
static const evcoll_shape_t *const shape = &evcoll_world.simulated.shape;

static void start_simgrid(bool smpi, bool tree)
{
    evcoll_label_t overhead = evcoll_label("--cfg=smpi/os:0:%g:0 smpi/ois:0:%g:0 smpi/or:0:%g:0",
                                           machine->overhead, machine->overhead, machine->overhead);
    evcoll_label_t eager =
        evcoll_label("--cfg=smpi/async-small-thresh:%d smpi/send-is-detached-thresh:%d",
                     EVCOLL_SIMULATED_EAGER_LIMIT, EVCOLL_SIMULATED_EAGER_LIMIT);
    /* SMPI's usual gather sends 32 KiB of a block first, and deadlocks if the rest is not eager. */
    const bool long_blocks = shape->bytes > EVCOLL_SIMULATED_EAGER_LIMIT + (32 << 10);
    char *words[] = {
        "evcoll-simulator",
        "--log=root.threshold:error",
        "--log=root.fmt:%m%n",
        /* A guard page per stack would use up the kernel's 65,530 mappings. */
        "--cfg=contexts/stack-size:256 contexts/guard-size:0 surf/precision:1e-10",
        /* Links are shared fairly, and nothing is corrected for TCP. */
        "--cfg=network/model:CM02 network/crosstraffic:no network/TCP-gamma:1e12",
        /* A flow's weight is otherwise its latency. With thousands of unequal ones so close to
         * zero, rounding errors crash SimGrid's solver. */
        tree ? "--cfg=network/weight-S:1e10" : "--cfg=network/weight-S:0",
        /* evcoll's messages pay their latency after the link instead: see messages.c. */
        smpi ? "--cfg=network/latency-factor:1" : "--cfg=network/latency-factor:0",
        "--cfg=smpi/coll-selector:ompi smpi/simulate-computation:no smpi/host-speed:1Gf",
        long_blocks ? "--cfg=smpi/gather:ompi_basic_linear" : "--cfg=smpi/gather:ompi",
        evcoll_world.ring_alltoall ? "--cfg=smpi/alltoall:ring" : "--cfg=smpi/alltoall:ompi",
        overhead.text,
        eager.text,
        NULL,
    };
    int count = sizeof words / sizeof *words - 1;
    /* SimGrid clears each stack. Fresh mappings need no clearing, so only their used pages count.
     */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    smpi_init_options();
    simgrid_init(&count, words);
}

static void load_switch(void)
{
    FILE *xml = evcoll_world_begin_xml();
    /* A route has two links, each with half of the latency. */
    fprintf(xml,
            "<cluster id=\"switch\" prefix=\"node\" suffix=\"\" radical=\"0-%d\" speed=\"1Gf\" "
            "bw=\"%.9gBps\" lat=\"%.9gs\" sharing_policy=\"SPLITDUPLEX\" "
            "loopback_bw=\"%.9gBps\" loopback_lat=\"%.9gs\"/>\n",
            shape->nodes - 1, machine->rate, machine->latency / 2, machine->copy_rate,
            machine->line_latency[EVCOLL_IN_CACHE]);
    evcoll_world_load_xml(xml, simgrid_load_platform);
}

/* SimGrid lists node10 before node2, which would scatter neighbours over a tree's switches. */
static int compare_hosts(const void *left, const void *right)
{
    return strverscmp(sg_host_get_name(*(const sg_host_t *) left),
                      sg_host_get_name(*(const sg_host_t *) right));
}

/* Whether a message between two ranks of `host` would use its link to `other`. */
static bool loops_through_network(sg_host_t host, sg_host_t other)
{
    xbt_dynar_t inward = xbt_dynar_new(sizeof(sg_link_t), NULL);
    xbt_dynar_t outward = xbt_dynar_new(sizeof(sg_link_t), NULL);
    sg_host_get_route(host, host, inward);
    sg_host_get_route(host, other, outward);
    const bool shared =
        !xbt_dynar_is_empty(inward) && xbt_dynar_member(outward, xbt_dynar_get_ptr(inward, 0));
    xbt_dynar_free(&inward);
    xbt_dynar_free(&outward);
    return shared;
}

/* In their natural order. */
static sg_host_t *list_hosts(void)
{
    /* Routes can be asked for only once the simulation has begun. */
    simgrid_run_until(0);
    sg_host_t *hosts = sg_host_list();
    if (hosts == NULL) {
        evcoll_world_fail("the platform has no hosts");
    }
    qsort(hosts, sg_host_count(), sizeof(sg_host_t), compare_hosts);
    return hosts;
}

static sg_host_t *load_nodes(void)
{
    if (machine->platform != NULL) {
        simgrid_load_platform(machine->platform);
    } else {
        load_switch();
    }
    return list_hosts();
}

static sg_link_t link_at(xbt_dynar_t route, unsigned long index)
{
    return *(sg_link_t *) xbt_dynar_get_ptr(route, index);
}

/* A route climbs tier by tier and comes down again, and each link has a limiter beside it. That of
 * a cache, which messages into, out of and inside it cross, stands for its share of the memory. */
static void set_route(sg_host_t from, sg_host_t to, double memory_rate)
{
    const double *line = machine->line_latency;
    const double reach[TIERS] = {line[EVCOLL_IN_CACHE], line[EVCOLL_IN_PACKAGE],
                                 line[EVCOLL_IN_PACKAGE], line[EVCOLL_ACROSS_PACKAGES], INFINITY};
    const double rates[TIERS] = {machine->copy_rate, machine->numa_rate, machine->numa_rate,
                                 machine->package_rate, machine->rate};
    xbt_dynar_t route = xbt_dynar_new(sizeof(sg_link_t), NULL);
    sg_host_get_route(from, to, route);
    const unsigned long length = xbt_dynar_length(route);
    double below = 0;
    for (unsigned long tier = 0; tier < length / 4; tier++) {
        sg_link_t up = link_at(route, 2 * tier + 1);
        sg_link_t down = link_at(route, length - 3 - 2 * tier);
        /* Messages between nodes take the network's latency and rate, whatever is on their way. */
        const double latency = fmin(reach[tier], machine->latency);
        const double rate = fmax(rates[tier], shape->nodes > 1 ? machine->rate : 0);
        sg_link_set_latency(up, (latency - below) / 2);
        sg_link_set_latency(down, (latency - below) / 2);
        sg_link_set_bandwidth(up, rate);
        sg_link_set_bandwidth(down, tier == CORE_TIER || tier == NODE_TIER ? rate : NO_LIMIT);
        below = latency;
    }
    if (from != to) {
        sg_link_set_bandwidth(link_at(route, length - 2), memory_rate);
    }
    xbt_dynar_free(&route);
}

/* A tree with a host for each core, so that SMPI's messages inside a node meet its limits too. */
static void load_cores(void)
{
    const int per_numa = evcoll_simulated_per_numa(machine);
    const int per_package = per_numa * EVCOLL_SIMULATED_NUMA_NODES;
    const int used = shape->ranks_per_node;
    /* SimGrid gives two limiters one name unless there are as many hosts as switches. */
    const int fan[TIERS] = {MIN(MAX(used, TIERS), EVCOLL_SIMULATED_PER_CACHE),
                            (MIN(used, per_numa) - 1) / EVCOLL_SIMULATED_PER_CACHE + 1,
                            (MIN(used, per_package) - 1) / per_numa + 1,
                            (used - 1) / per_package + 1, shape->nodes};
    const int per_node = fan[0] * fan[1] * fan[2] * fan[3];
    FILE *xml = evcoll_world_begin_xml();
    fprintf(xml,
            "<cluster id=\"tree\" prefix=\"core\" suffix=\"\" radical=\"0-%d\" speed=\"1Gf\" "
            "topology=\"FAT_TREE\" topo_parameters=\"5;%d,%d,%d,%d,%d;1,1,1,1,1;1,1,1,1,1\" "
            "bw=\"%gBps\" lat=\"0s\" sharing_policy=\"SPLITDUPLEX\" limiter_link=\"%gBps\" "
            "loopback_bw=\"%.9gBps\" loopback_lat=\"0s\"/>\n",
            per_node * shape->nodes - 1, fan[0], fan[1], fan[2], fan[3], fan[4], NO_LIMIT, NO_LIMIT,
            machine->copy_rate);
    evcoll_world_load_xml(xml, simgrid_load_platform);
    sg_host_t *hosts = list_hosts();
    for (int rank = 0; rank < shape->ranks; rank++) {
        evcoll_world.hosts[rank] = hosts[rank / used * per_node + rank % used];
    }
    free(hosts);
    /* The last rank has a buffer as long as most. */
    const double bytes = (double) evcoll_world_bytes(EVCOLL_INPUT_SIDE, shape->ranks - 1) +
                         (double) evcoll_world_bytes(EVCOLL_OUTPUT_SIDE, shape->ranks - 1);
    const double cold = evcoll_simulated_cold_share(machine, bytes * MIN(used, fan[CORE_TIER]));
    const double memory_rate = cold > 0 ? machine->numa_rate / fan[CACHE_TIER] / cold : NO_LIMIT;
    for (int rank = 0; rank < shape->ranks; rank++) {
        /* Every link in use is on the way to the first rank, or to the last. */
        for (int far = 0; far < shape->ranks; far += shape->ranks - 1) {
            set_route(evcoll_world.hosts[rank], evcoll_world.hosts[far], memory_rate);
            set_route(evcoll_world.hosts[far], evcoll_world.hosts[rank], memory_rate);
        }
    }
}

void evcoll_platform_open(bool smpi)
{
    const bool tree = smpi && machine->platform == NULL && evcoll_stock_meets_node(shape);
    start_simgrid(smpi, tree);
    evcoll_world.hosts = evcoll_world_allocate((size_t) shape->ranks, sizeof(sg_host_t));
    if (tree) {
        load_cores();
        return;
    }
    sg_host_t *hosts = load_nodes();
    for (int rank = 0; rank < shape->ranks; rank++) {
        evcoll_world.hosts[rank] = hosts[rank / shape->ranks_per_node];
    }
    free(hosts);
}

void evcoll_platform_survey(void)
{
    start_simgrid(false, false);
    sg_host_t *hosts = load_nodes();
    const size_t count = sg_host_count();
    if (count < (size_t) machine->nodes) {
        evcoll_world_fail("%s has %zu hosts, and %d are needed", machine->platform, count,
                          machine->nodes);
    }
    if (machine->ranks_per_node > 1 && count > 1 && loops_through_network(hosts[0], hosts[1])) {
        evcoll_world_fail("%s sends messages inside a node over the network; give its <cluster> "
                          "loopback_bw=\"%gGBps\" loopback_lat=\"%gns\"",
                          machine->platform, machine->copy_rate * 1e-9,
                          machine->line_latency[EVCOLL_IN_CACHE] * 1e9);
    }
    for (size_t other = 0; other < 2 && other < count; other++) {
        const evcoll_link_t link = other == 0 ? EVCOLL_LINK_LOCAL : EVCOLL_LINK_NETWORK;
        evcoll_world.result->latency[link] = sg_host_get_route_latency(hosts[0], hosts[other]);
        evcoll_world.result->rate[link] = sg_host_get_route_bandwidth(hosts[0], hosts[other]);
    }
    _exit(EXIT_SUCCESS);
}

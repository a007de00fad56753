/* Ranks that run on the simulated transport: evcoll's own engine and algorithms, or a probe. */
#include "bench/simulator/simgrid/contenders.h"

#include <simgrid/actor.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "bench/simulator/simgrid/messages.h"
#include "core/engine/hierarchy.h"

enum {
    NODE_BUDGET = 48 << 20, /* the plugins' default, of which MPI_COMM_WORLD gets half */
    REGION_ALIGNMENT = 128
};

static const evcoll_simulated_case_t *const simulated = &evcoll_world.simulation.simulated;
static evcoll_context_t **contexts;
/* Touching either is a fault of the engine's, so neither may be read or written. */
static char *input;
static char *output;

static evcoll_call_t call_of(evcoll_core_t *core)
{
    const evcoll_shape_t *shape = &simulated->shape;
    evcoll_call_t call = {.collective = shape->collective,
                          .order = shape->order,
                          .bytes = shape->bytes,
                          .element = 1};
    if (shape->collective != EVCOLL_BARRIER) {
        call.input = shape->collective == EVCOLL_BCAST ? output : input;
        call.output = shape->collective == EVCOLL_REDUCE && core->rank != 0 ? NULL : output;
    }
    if (evcoll_reduces(shape->collective)) {
        call.element = shape->bytes % sizeof(float) == 0 ? sizeof(float) : 1;
        call.combine = evcoll_core_combine;
        call.operand = core;
    }
    return call;
}

static void run_call(int count, char **words)
{
    (void) count, (void) words;
    evcoll_core_t *core = sg_actor_self_get_data();
    const evcoll_call_t call = call_of(core);
    sg_actor_sleep_for(simulated->delays[core->rank]);
    const int status = evcoll_run(contexts[core->rank], &call, &simulated->choice);
    if (status != EVCOLL_OK) {
        evcoll_world_fail(status == EVCOLL_NO_MEMORY ? "rank %d ran out of memory"
                                                     : "rank %d failed",
                          core->rank);
    }
    evcoll_world_leave(core->rank, evcoll_core_now(core));
}

static void *make_region(size_t bytes)
{
    char *memory = evcoll_world_allocate(1, bytes + REGION_ALIGNMENT);
    evcoll_doorbell_t *bell =
        (evcoll_doorbell_t *) (memory + REGION_ALIGNMENT - (uintptr_t) memory % REGION_ALIGNMENT);
    /* Simulated ranks never poll, so every change must ring. */
    atomic_init(&bell->sleepers, UINT32_MAX);
    return bell;
}

/* All zero if no memory is shared. */
static evcoll_geometry_t choose_geometry(void)
{
    const size_t per_node = (size_t) simulated->shape.ranks_per_node;
    evcoll_geometry_t geometry;
    if (simulated->choice.algorithm->component != EVCOLL_HAN || per_node == 1 ||
        !evcoll_hierarchy_geometry(NODE_BUDGET / 2 / per_node, 0, &geometry)) {
        return (evcoll_geometry_t){0};
    }
    geometry.hollow = true;
    geometry.single_copy = true;
    return geometry;
}

/* In rank order. */
static bool join(const evcoll_core_t *core, const evcoll_geometry_t *geometry)
{
    static void *region;
    evcoll_context_t *context = contexts[core->rank];
    if (!evcoll_hierarchy_join(context, &(evcoll_hierarchy_options_t){0})) {
        return false;
    }
    const int first = core->node * simulated->shape.ranks_per_node;
    const bool alone = first + 1 == simulated->shape.ranks;
    if (geometry->slots == 0 || alone) {
        return true;
    }
    if (core->rank == first) {
        region = make_region(evcoll_hierarchy_region_bytes(context, geometry));
    }
    return evcoll_hierarchy_attach(context, region, geometry);
}

static const evcoll_layout_t *make_layout(const evcoll_core_t *cores, int ranks)
{
    static evcoll_layout_t layout;
    uint32_t *hosts = evcoll_world_allocate((size_t) ranks, sizeof *hosts);
    for (int rank = 0; rank < ranks; rank++) {
        hosts[rank] = (uint32_t) cores[rank].node;
    }
    if (!evcoll_layout_init(&layout, hosts, ranks)) {
        evcoll_world_fail("out of memory");
    }
    free(hosts);
    return &layout;
}

void evcoll_deploy_engine(void)
{
    const evcoll_shape_t *shape = &simulated->shape;
    const char *objection = evcoll_algorithm_objection(simulated->choice.algorithm, shape);
    if (objection != NULL) {
        evcoll_world_fail("%s: %s", evcoll_choice_label(&simulated->choice).text, objection);
    }
    const evcoll_geometry_t geometry = choose_geometry();
    evcoll_core_t *cores = evcoll_cores_create(geometry.slots * geometry.slot_bytes);
    evcoll_messages_connect(cores);
    input = evcoll_world_buffer(PROT_NONE);
    output = evcoll_world_buffer(PROT_NONE);

    const evcoll_layout_t *layout = make_layout(cores, shape->ranks);
    contexts = evcoll_world_allocate((size_t) shape->ranks, sizeof *contexts);
    for (int rank = 0; rank < shape->ranks; rank++) {
        const evcoll_context_options_t options = {
            .transport = &cores[rank].transport, .layout = layout, .rank = rank};
        contexts[rank] = evcoll_context_create(&options);
        if (contexts[rank] == NULL || !join(&cores[rank], &geometry)) {
            evcoll_world_fail("out of memory");
        }
        evcoll_world_spawn(run_call, &cores[rank]);
    }
}

static void run_probe(int count, char **words)
{
    (void) count, (void) words;
    evcoll_core_t *core = sg_actor_self_get_data();
    evcoll_transport_t *transport = &core->transport;
    const int messages = evcoll_world.simulation.messages;
    const evcoll_message_t message = {.bytes = simulated->shape.bytes, .peer = 1 - core->rank};
    void **handles = evcoll_world_allocate((size_t) messages, sizeof *handles);
    int pending = 0;
    for (int i = 0; i < messages; i++) {
        const int status = (core->rank == 0 ? transport->send : transport->receive)(
            transport, &message, &handles[pending]);
        pending += status == EVCOLL_PENDING;
    }
    evcoll_idle_t idle = {0};
    for (int i = 0; i < pending; i++) {
        while (transport->test(transport, handles[i]) == EVCOLL_PENDING) {
            transport->idle(transport, &idle);
        }
    }
    free(handles);
    evcoll_world_leave(core->rank, evcoll_core_now(core));
}

void evcoll_deploy_probe(void)
{
    evcoll_core_t *cores = evcoll_cores_create(0);
    evcoll_messages_connect(cores);
    evcoll_world_spawn(run_probe, &cores[0]);
    evcoll_world_spawn(run_probe, &cores[1]);
}

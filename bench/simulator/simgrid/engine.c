/* Ranks that run evcoll's own engine and algorithms on the simulated transport. */
#include "bench/simulator/simgrid/contenders.h"

#include <simgrid/actor.h>
#include <stdlib.h>

#include "bench/simulator/simgrid/memory.h"
#include "bench/simulator/simgrid/messages.h"
#include "bench/simulator/simgrid/platform.h"
#include "bench/simulator/simgrid/shared_result.h"
#include "core/runtime/hierarchy.h"

static const evcoll_simulated_case_t *const simulated = &evcoll_world.simulated;
static evcoll_context_t **contexts;

static evcoll_call_t call_of(evcoll_core_t *core)
{
    const evcoll_shape_t *shape = &simulated->shape;
    evcoll_call_t call = {.collective = shape->collective,
                          .order = shape->order,
                          .bytes = shape->bytes,
                          .element = 1};
    call.input = evcoll_memory_buffer(core->rank, EVCOLL_INPUT_SIDE);
    call.output = evcoll_memory_buffer(core->rank, EVCOLL_OUTPUT_SIDE);
    if (evcoll_lengths(shape->collective) != EVCOLL_EQUAL_LENGTHS) {
        call.input_blocks =
            call.input != NULL ? evcoll_world_blocks(EVCOLL_INPUT_SIDE, core->rank).at : NULL;
        call.output_blocks =
            call.output != NULL ? evcoll_world_blocks(EVCOLL_OUTPUT_SIDE, core->rank).at : NULL;
    }
    if (evcoll_reduces(shape->collective)) {
        call.element = evcoll_trial_element(&simulated->trial);
        call.combine = evcoll_memory_combine;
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
    const int status = simulated->shared_result
                           ? evcoll_run_shared_result(core, contexts[core->rank])
                           : evcoll_run(contexts[core->rank], &call, &simulated->choice);
    if (status != EVCOLL_OK) {
        evcoll_world_fail(status == EVCOLL_NO_MEMORY ? "rank %d ran out of memory"
                                                     : "rank %d failed",
                          core->rank);
    }
    evcoll_core_spend(core, 0);
    evcoll_world_leave(core->rank, core->clock);
}

static bool join(int rank, const evcoll_geometry_t *geometry, const evcoll_mapping_t *mappings,
                 const evcoll_place_t *places)
{
    const int per_node = simulated->shape.ranks_per_node;
    if (simulated->choice.algorithm->component != EVCOLL_HAN || per_node == 1) {
        return evcoll_hierarchy_join(contexts[rank], &(evcoll_hierarchy_options_t){0});
    }
    const evcoll_hierarchy_options_t options = {
        .places = places,
        .mappings = mappings + rank - rank % per_node,
        .pool = evcoll_pool_create(mappings[rank].region, geometry, per_node, NULL)};
    return options.pool != NULL && evcoll_hierarchy_join(contexts[rank], &options) &&
           evcoll_hierarchy_attach(contexts[rank]);
}

static const evcoll_layout_t *make_layout(int ranks)
{
    static evcoll_layout_t layout;
    uint32_t *hosts = evcoll_world_allocate((size_t) ranks, sizeof *hosts);
    for (int rank = 0; rank < ranks; rank++) {
        hosts[rank] = (uint32_t) (rank / simulated->shape.ranks_per_node);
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
    evcoll_geometry_t geometry = evcoll_geometry_within(EVCOLL_USUAL_REGION_BYTES);
    geometry.queues = 1;
    evcoll_platform_open(false);
    evcoll_core_t *cores = evcoll_cores_create();
    evcoll_messages_connect(cores);
    evcoll_memory_connect(cores, evcoll_region_bytes(&geometry));

    evcoll_mapping_t *mappings = evcoll_world_allocate((size_t) shape->ranks, sizeof *mappings);
    static evcoll_place_t places[EVCOLL_SIMULATED_MOST_PER_NODE];
    for (int rank = 0; rank < shape->ranks; rank++) {
        const int local = rank % shape->ranks_per_node;
        mappings[rank] = (evcoll_mapping_t){evcoll_memory_region(rank), rank};
        places[local] = evcoll_simulated_place(&evcoll_world.machine, local);
    }
    const evcoll_layout_t *layout = make_layout(shape->ranks);
    contexts = evcoll_world_allocate((size_t) shape->ranks, sizeof *contexts);
    for (int rank = 0; rank < shape->ranks; rank++) {
        const evcoll_context_options_t options = {
            .transport = &cores[rank].transport, .layout = layout, .rank = rank};
        contexts[rank] = evcoll_context_create(&options);
        if (contexts[rank] == NULL || !join(rank, &geometry, mappings, places)) {
            evcoll_world_fail("out of memory");
        }
        evcoll_world_spawn(run_call, &cores[rank]);
    }
}

/* Places from synthetic topologies, located once per object since hwloc is slow. */
#include "tests/model/places.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_GROUPS = 128
};

typedef struct {
    int cores;
    int groups;
    evcoll_place_t core[MODEL_MOST_RANKS];
    evcoll_place_t group[MOST_GROUPS]; /* every object above the cores, the machine first */
} machine_t;

static const char *const topologies[] = {
    "pack:1 core:8 pu:1",
    "pack:2 numa:1 core:4 pu:2",
    "pack:2 numa:2 l3:2 core:2 pu:1",
    "pack:3 l3:1 numa:2 core:3 pu:1",
    "pack:4 numa:1 l3:1 core:24 pu:1",
    "pack:2 numa:4 l3:3 core:16 pu:1",
};
static machine_t machines[sizeof topologies / sizeof *topologies];

const char *model_topology_at(int index)
{
    return (size_t) index < sizeof topologies / sizeof *topologies ? topologies[index] : NULL;
}

static void survey(machine_t *machine, const char *description)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) || hwloc_topology_set_synthetic(topology, description) ||
        hwloc_topology_load(topology)) {
        fprintf(stderr, "hwloc refuses the topology \"%s\"\n", description);
        abort();
    }
    const int core_depth = hwloc_get_type_depth(topology, HWLOC_OBJ_CORE);
    for (int depth = 0; depth <= core_depth; depth++) {
        hwloc_obj_t object = NULL;
        while ((object = hwloc_get_next_obj_by_depth(topology, depth, object)) != NULL) {
            const evcoll_place_t place = evcoll_locate(topology, object->cpuset);
            if (depth == core_depth) {
                machine->core[machine->cores++] = place;
            } else {
                machine->group[machine->groups++] = place;
            }
        }
    }
    hwloc_topology_destroy(topology);
}

static const machine_t *find_machine(const char *description)
{
    size_t index = 0;
    while (strcmp(topologies[index], description) != 0) {
        index++;
    }
    if (machines[index].cores == 0) {
        survey(&machines[index], description);
    }
    return &machines[index];
}

static evcoll_place_t bind_rank(const machine_t *machine, model_binding_t binding, int index,
                                int size, model_random_t *random)
{
    switch (binding) {
    case MODEL_PACKED:
        return machine->core[index % machine->cores];
    case MODEL_SPREAD:
        return machine->core[index * machine->cores / size];
    case MODEL_UNBOUND:
        return machine->group[0];
    default:
        if (binding == MODEL_UNEVEN && model_one_in(random, 2)) {
            return machine->group[model_below(random, machine->groups)];
        }
        return machine->core[model_below(random, machine->cores)];
    }
}

void model_bind(model_job_t *job, const char *topology, model_binding_t binding,
                model_random_t *random)
{
    const machine_t *machine = find_machine(topology);
    job->topology = topology;
    for (int rank = 0; rank < job->ranks; rank++) {
        int index = 0;
        int size = 1;
        for (int other = 0; other < job->ranks; other++) {
            const bool mate = other != rank && job->hosts[other] == job->hosts[rank];
            index += mate && other < rank;
            size += mate;
        }
        job->places[rank] = bind_rank(machine, binding, index, size, random);
    }
}

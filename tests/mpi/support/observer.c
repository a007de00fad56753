/* Reads evcoll's performance variables, and holds each call to what should have served it. */
#include <stdio.h>
#include <string.h>

#include "bench/timing/ranks/variables.h"
#include "core/decision/select.h"
#include "tests/mpi/gpu/gpu.h"
#include "tests/mpi/support/portions.h"
#include "tests/mpi/support/shim.h"
#include "tests/mpi/support/steering.h"

static MPI_T_pvar_session session;

static void observe(const char *name, MPI_Comm comm, void *value)
{
    char variable[64];
    snprintf(variable, sizeof variable, "coll_evcoll_%s", name);
    int index = 0;
    int count = 0;
    MPI_T_pvar_handle handle;
    EXPECT(MPI_T_pvar_get_index(variable, MPI_T_PVAR_CLASS_GENERIC, &index) == MPI_SUCCESS,
           "there is no %s: are the plugins loaded?", variable);
    EXPECT(MPI_T_pvar_handle_alloc(session, index, EVCOLL_BOUND_TO(comm), &handle, &count) ==
                   MPI_SUCCESS &&
               MPI_T_pvar_read(session, handle, value) == MPI_SUCCESS,
           "cannot read %s", variable);
    MPI_T_pvar_handle_free(session, &handle);
}

evcoll_observation_t evcoll_observe_text(const char *name, MPI_Comm comm)
{
    evcoll_observation_t observation = {""};
    observe(name, comm, observation.text);
    return observation;
}

size_t evcoll_observe_number(const char *name, MPI_Comm comm)
{
    unsigned long long number = 0;
    observe(name, comm, &number);
    return (size_t) number;
}

void evcoll_observer_open(void)
{
    if (evcoll_test.shares_calls) {
        evcoll_test.components = (1U << EVCOLL_COMPONENTS) - 1;
        return;
    }
    int level = 0;
    MPI_Query_thread(&level);
    MPI_T_init_thread(level, &level);
    MPI_T_pvar_session_create(&session);
    const evcoll_observation_t loaded = evcoll_observe_text("components", MPI_COMM_WORLD);
    for (int component = 0; component < EVCOLL_COMPONENTS; component++) {
        if (strstr(loaded.text, evcoll_component_names[(evcoll_component_t) component])) {
            evcoll_test.components |= 1U << component;
        }
    }
    EXPECT(evcoll_test.components != 0, "evcoll does not serve MPI_COMM_WORLD: %s",
           evcoll_observe_text("status", MPI_COMM_WORLD).text);
}

void evcoll_observer_close(void)
{
    if (!evcoll_test.shares_calls) {
        MPI_T_pvar_session_free(&session);
        MPI_T_finalize();
    }
}

int evcoll_host_in(MPI_Comm comm, int rank)
{
    MPI_Group group;
    MPI_Group world;
    int world_rank = MPI_UNDEFINED;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return world_rank == MPI_UNDEFINED ? -1 : evcoll_test.host_of[world_rank];
}

bool evcoll_left_to_stock(MPI_Comm comm)
{
    const int size = evcoll_size_of(comm);
    return size == 1 || evcoll_host_in(comm, 0) < 0 || evcoll_host_in(comm, size - 1) < 0;
}

evcoll_shape_t evcoll_recipe_shape(const evcoll_recipe_t *recipe)
{
    const evcoll_atom_t *atom = recipe->atom ? recipe->atom : evcoll_atom_of(MPI_UINT32_T);
    const evcoll_portions_t portions = evcoll_portions_of(recipe);
    evcoll_shape_t shape = {.collective = recipe->collective,
                            .bytes = evcoll_deciding_bytes(&portions),
                            .ranks = evcoll_size_of(recipe->comm)};
    if (evcoll_reduces(recipe->collective)) {
        shape.order = recipe->op == EVCOLL_OP_COMPOSE        ? EVCOLL_RANK_ORDER
                      : evcoll_op_is_exact(recipe->op, atom) ? EVCOLL_ANY_ORDER
                                                             : EVCOLL_FIXED_ORDER;
    }
    int population[EVCOLL_MOST_TEST_RANKS] = {0};
    for (int rank = 0; rank < shape.ranks; rank++) {
        const int count = ++population[evcoll_host_in(recipe->comm, rank)];
        shape.nodes += count == 1;
        shape.ranks_per_node = count > shape.ranks_per_node ? count : shape.ranks_per_node;
    }
    return shape;
}

/* The list in docs/guarantees.md. */
static bool may_fall_back(const evcoll_recipe_t *recipe, const evcoll_shape_t *shape)
{
    const bool empty = shape->bytes == 0 && evcoll_has_data(recipe->collective) &&
                       evcoll_lengths(recipe->collective) != EVCOLL_PRIVATE_LENGTHS;
    const bool bounds = recipe->op == EVCOLL_OP_MIN || recipe->op == EVCOLL_OP_MAX;
    const bool as_open_mpi_calls =
        recipe->mode == EVCOLL_NONBLOCKING && shape->bytes == sizeof(int) &&
        (evcoll_descriptors[recipe->collective]->one_buffer ||
         ((recipe->collective == EVCOLL_REDUCE || recipe->collective == EVCOLL_ALLREDUCE) &&
          bounds));
    return empty || as_open_mpi_calls;
}

/* The case device-hand-over says when exactly. */
static bool may_be_left_for_gpus(const evcoll_shape_t *shape)
{
    return evcoll_gpu_is_reachable() && evcoll_has_data(shape->collective) &&
           !evcoll_reduces(shape->collective) &&
           (!evcoll_has_size(shape->collective) || shape->bytes >= EVCOLL_LONG_DEVICE_BLOCK);
}

void evcoll_expect_server(const evcoll_recipe_t *recipe)
{
    if (evcoll_test.shares_calls || recipe->any_server || evcoll_left_to_stock(recipe->comm)) {
        return;
    }
    const evcoll_shape_t shape = evcoll_recipe_shape(recipe);
    if (may_fall_back(recipe, &shape)) {
        return;
    }
    const evcoll_observation_t server = evcoll_observe_text("last_choice", recipe->comm);
    const bool is_stock = strcmp(server.text, "stock") == 0;
    EXPECT(server.text[0] != '\0' &&
               (is_stock == recipe->stock || (is_stock && may_be_left_for_gpus(&shape))),
           "the call was served by \"%s\"", server.text);
    const evcoll_algorithm_t *forced = recipe->forced.algorithm;
    /* Keys that a rank had no memory to read are ignored, like any that are bad. */
    if (forced == NULL || evcoll_shim_allocation_failed()) {
        return;
    }
    /* New keys take a nonblocking call from Open MPI only after a call that could wait. */
    if (is_stock && recipe->mode == EVCOLL_NONBLOCKING && may_be_left_for_gpus(&shape)) {
        return;
    }
    const bool obeyed = strcmp(server.text, evcoll_choice_label(&recipe->forced).text) == 0;
    if (evcoll_algorithm_objection(forced, &shape) == NULL) {
        EXPECT(obeyed, "%s ran, although the forced choice is legal", server.text);
    } else if (shape.order == EVCOLL_RANK_ORDER) {
        EXPECT(!obeyed, "an illegal choice ran");
    }
}

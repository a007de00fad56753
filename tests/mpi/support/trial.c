/* Makes one collective call from a recipe, and checks all that it wrote and all that it did not. */
#include "tests/mpi/support/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/mpi/support/buffer.h"
#include "tests/mpi/support/persistent.h"
#include "tests/mpi/support/portions.h"
#include "tests/mpi/support/steering.h"

struct evcoll_trial {
    evcoll_recipe_t recipe;
    int rank;
    int ranks;
    const evcoll_descriptor_t *descriptor;
    evcoll_portions_t portions;
    evcoll_buffer_t send;
    evcoll_buffer_t receive;
    const evcoll_buffer_t *source; /* which of them has this rank's contribution, if any */
    evcoll_arrays_t *arrays;       /* a v or w call's, for both; as long as MPI may read them */
    bool has_result;
    bool may_be_stock;
    MPI_Op op;
    bool owns_op;
    MPI_Request request;
    int initialised; /* what a persistent call returned */
    uint64_t round;
    char description[768];
};

static bool reduces(const evcoll_recipe_t *recipe)
{
    return evcoll_reduces(recipe->collective);
}

static size_t blocks_of(const evcoll_trial_t *trial, evcoll_side_t side)
{
    return side.block_per_rank ? (size_t) trial->ranks : 1;
}

static bool has_side(const evcoll_trial_t *trial, evcoll_side_t side)
{
    return evcoll_side_blocks(side, trial->rank, trial->recipe.root, trial->ranks) > 0;
}

static size_t input_bytes(const evcoll_trial_t *trial, int rank, int block)
{
    return evcoll_input_grains(&trial->portions, rank, block) * trial->portions.grain_bytes;
}

static size_t output_bytes(const evcoll_trial_t *trial, int block)
{
    return evcoll_output_grains(&trial->portions, trial->rank, block) * trial->portions.grain_bytes;
}

/* What an output block has room for beyond its data. Open MPI refuses that in the block that
 * an all-to-all keeps. */
static size_t spare_grains(const evcoll_trial_t *trial, int block)
{
    const bool kept = block == trial->rank && trial->descriptor->input.block_per_rank &&
                      trial->descriptor->output.block_per_rank;
    if (!trial->recipe.spare_room || kept || output_bytes(trial, block) == 0) {
        return 0;
    }
    evcoll_dice_t dice = evcoll_dice(trial->recipe.seed, (uint64_t) (trial->rank << 8 | block));
    return evcoll_roll_scale(&dice, 1, 4 * trial->portions.most_grains);
}

/* With the blocks of the input, or those of the output. */
static void create_buffer(evcoll_trial_t *trial, evcoll_buffer_t *buffer, bool as_input)
{
    const evcoll_recipe_t *recipe = &trial->recipe;
    const evcoll_side_t side = as_input ? trial->descriptor->input : trial->descriptor->output;
    const bool sends = buffer == &trial->send;
    const uint64_t identity = 2 * (uint64_t) trial->rank + sends;
    evcoll_dice_t own = evcoll_dice(recipe->seed, ~identity);
    evcoll_buffer_plan_t plan = {
        .atom = recipe->atom,
        .form = sends && !reduces(recipe) ? recipe->send_form : recipe->form,
        .layout = recipe->layout,
        .blocks = blocks_of(trial, side),
        .grain_atoms = trial->portions.grain_atoms,
        .least_room = 1,
        .type_dice = evcoll_dice(reduces(recipe) ? recipe->seed : evcoll_roll(&own), 0),
        .place_dice = own,
        .poison = (char) (0x81 + identity),
        .on_device = sends ? recipe->sends_from_device : recipe->receives_on_device,
    };
    if (side.block_per_rank && !reduces(recipe) &&
        trial->descriptor->lengths != EVCOLL_EQUAL_LENGTHS) {
        plan.addressing = evcoll_is_typed(recipe->collective) ? EVCOLL_TYPED : EVCOLL_DISPLACED;
    }
    for (size_t block = 0; block < plan.blocks; block++) {
        plan.grains[block] =
            as_input ? evcoll_input_grains(&trial->portions, trial->rank, (int) block)
                     : evcoll_output_grains(&trial->portions, trial->rank, (int) block) +
                           spare_grains(trial, (int) block);
    }
    if (reduces(recipe)) { /* one datatype serves both buffers, on all ranks */
        plan.least_room = blocks_of(trial, trial->descriptor->input) * trial->portions.most_grains;
    }
    *buffer = evcoll_buffer_create(&plan);
}

/* In place, a scatter's root has only its send buffer, and all others only their receive buffer. */
static void create_buffers(evcoll_trial_t *trial)
{
    const evcoll_side_t input = trial->descriptor->input;
    const evcoll_side_t output = trial->descriptor->output;
    const bool contributes = has_side(trial, input);
    const bool in_place = trial->recipe.in_place && contributes &&
                          (has_side(trial, output) || output.where != EVCOLL_ON_THE_ROOT);
    const bool only_sends =
        in_place && input.where == EVCOLL_ON_THE_ROOT && !trial->descriptor->one_buffer;
    const bool only_receives = trial->descriptor->one_buffer || (in_place && !only_sends);
    trial->has_result = has_side(trial, output) && !only_sends;
    if (contributes) {
        trial->source = only_receives ? &trial->receive : &trial->send;
    }
    if (trial->source == &trial->send) {
        create_buffer(trial, &trial->send, true);
    }
    if (!only_sends) {
        create_buffer(trial, &trial->receive, only_receives && reduces(&trial->recipe));
    }
}

static void describe_arrays(const evcoll_trial_t *trial, evcoll_arrays_t *arrays)
{
    evcoll_buffer_describe(&trial->send, &arrays[0]);
    evcoll_buffer_describe(reduces(&trial->recipe) ? trial->source : &trial->receive, &arrays[1]);
}

/* What MPI ignores gets values that would crash a library that looked at them. */
static int call(evcoll_trial_t *trial)
{
    const evcoll_recipe_t *recipe = &trial->recipe;
    const evcoll_buffer_t *send = &trial->send;
    const evcoll_buffer_t *receive = &trial->receive;
    void *const garbage[] = {NULL, (void *) 8, send->argument, receive->argument};
    void *ignored = garbage[recipe->seed % LENGTH(garbage)];
    const void *no_array = garbage[recipe->seed % 2];
    const int no_count = recipe->seed / LENGTH(garbage) % 2 ? 0 : 1 << 30;
    /* Open MPI's own algorithms do look at some. */
    MPI_Datatype no_types[] = {MPI_DATATYPE_NULL, NULL, (MPI_Datatype) 8};
    MPI_Datatype no_type = no_types[trial->may_be_stock ? 0 : recipe->seed % LENGTH(no_types)];
    const bool receives = trial->has_result || trial->source == receive;
    evcoll_arguments_t arguments = {
        .send = trial->source == receive ? MPI_IN_PLACE : ignored,
        .send_count = no_count,
        .send_type = no_type,
        .receive = receives          ? receive->argument
                   : receive->memory ? ignored
                                     : MPI_IN_PLACE,
        .receive_count = no_count,
        .receive_type = no_type,
        .op = trial->op,
        .root = recipe->root,
        .send_counts = no_array,
        .send_displacements = no_array,
        .send_types = no_array,
        .receive_counts = no_array,
        .receive_displacements = no_array,
    };
    if (send->memory != NULL) {
        arguments.send = send->argument;
        arguments.send_count = (int) send->blocks->elements;
        arguments.send_type = send->maps->type;
    }
    if (receives || reduces(recipe)) {
        arguments.receive_count = (int) receive->blocks->elements;
        arguments.receive_type = receive->maps->type;
    }
    if (trial->may_be_stock && trial->source == NULL) { /* han's scatter reads them on all ranks */
        arguments.send_count = arguments.receive_count;
        arguments.send_type = arguments.receive_type;
    }
    if (trial->descriptor->lengths != EVCOLL_EQUAL_LENGTHS) {
        evcoll_arrays_t *arrays = trial->arrays = evcoll_test_allocate(2, sizeof *arrays);
        describe_arrays(trial, arrays);
        if (send->memory != NULL) {
            arguments.send_counts = arrays[0].counts;
            arguments.send_displacements = arrays[0].displacements;
            arguments.send_types = arrays[0].types;
        }
        if (receives) {
            arguments.receive_counts = arrays[1].counts;
            arguments.receive_displacements = arrays[1].displacements;
            arguments.receive_types = arrays[1].types;
        }
    }
    return evcoll_call_mpi(recipe->collective, recipe->mode, &arguments, recipe->comm,
                           &trial->request);
}

/* Open MPI itself clears the entries of datatypes that it is the last to hold. */
static void release_arrays(evcoll_trial_t *trial)
{
    if (trial->arrays == NULL) {
        return;
    }
    evcoll_arrays_t given[2];
    describe_arrays(trial, given);
    for (size_t i = 0; i < LENGTH(given); i++) {
        EXPECT(memcmp(&given[i], &trial->arrays[i], offsetof(evcoll_arrays_t, types)) == 0,
               "the call changed its counts or displacements");
    }
    explicit_bzero(trial->arrays, sizeof given);
    free(trial->arrays);
    trial->arrays = NULL;
}

static void release_handles(evcoll_trial_t *trial)
{
    evcoll_buffer_release_types(&trial->send);
    evcoll_buffer_release_types(&trial->receive);
    if (trial->owns_op) {
        MPI_Op_free(&trial->op);
        trial->owns_op = false;
    }
}

static int call_and_release(evcoll_trial_t *trial)
{
    const int status = call(trial);
    if (status == MPI_SUCCESS) {
        evcoll_expect_server(&trial->recipe);
    }
    if (trial->recipe.frees_handles_early) {
        release_handles(trial);
    }
    return status;
}

static void describe(evcoll_trial_t *trial)
{
    static const char *const spreads[] = {"ragged", "even", "sparse", "skewed", "hollow"};
    static const char *const layouts[] = {"scattered", "in order", "far"};
    const evcoll_recipe_t *recipe = &trial->recipe;
    const evcoll_portions_t *portions = &trial->portions;
    snprintf(
        trial->description, sizeof trial->description,
        "%s %s by %.200s as rank %d of %d, root %d, %zu bytes%s%s, %s, into %s, from %s%s",
        evcoll_mode_names[recipe->mode], evcoll_collective_name(recipe->collective),
        recipe->forced.algorithm ? evcoll_choice_label(&recipe->forced).text : "any choice",
        trial->rank, trial->ranks, recipe->root, portions->most_grains * portions->grain_bytes,
        recipe->in_place ? " in place" : "",
        trial->descriptor->lengths == EVCOLL_EQUAL_LENGTHS
            ? ""
            : evcoll_label(", %s and %s", spreads[recipe->spread], layouts[recipe->layout]).text,
        reduces(recipe) ? evcoll_op_name(recipe->op) : "no operation",
        trial->receive.memory ? trial->receive.maps->recipe : "nothing",
        trial->send.memory ? trial->send.maps->recipe : "nothing else",
        recipe->frees_handles_early ? ", handles freed early" : "");
}

evcoll_trial_t *evcoll_trial_create(const evcoll_recipe_t *recipe)
{
    evcoll_trial_t *trial = evcoll_test_allocate(1, sizeof *trial);
    trial->recipe = *recipe;
    trial->recipe.atom = recipe->atom ? recipe->atom : evcoll_atom_of(MPI_UINT32_T);
    trial->recipe.atoms = evcoll_has_data(recipe->collective) ? recipe->atoms : 0;
    recipe = &trial->recipe;
    trial->rank = evcoll_rank_in(recipe->comm);
    trial->ranks = evcoll_size_of(recipe->comm);
    trial->descriptor = evcoll_descriptors[recipe->collective];
    trial->portions = evcoll_portions_of(recipe);
    trial->may_be_stock = recipe->stock || recipe->any_server || evcoll_test.shares_calls ||
                          evcoll_left_to_stock(recipe->comm);
    trial->request = MPI_REQUEST_NULL;

    create_buffers(trial);
    if (reduces(recipe)) {
        trial->op = evcoll_op_handle(recipe->op);
        trial->owns_op = evcoll_op_is_user(recipe->op);
        evcoll_op_enrol(trial->receive.maps);
    }
    describe(trial);
    if (recipe->mode == EVCOLL_PERSISTENT) {
        evcoll_doing("initialising %s", trial->description);
        trial->initialised = call_and_release(trial);
    }
    return trial;
}

/* That input block of that rank in this round. Returns its end. */
static char *make_block(const evcoll_trial_t *trial, int rank, int block, char *packed)
{
    const uint64_t salt = trial->round << 32 | (uint64_t) rank << 16 | (uint64_t) block;
    const size_t bytes = input_bytes(trial, rank, block);
    evcoll_atoms_fill(trial->recipe.atom, trial->recipe.op, evcoll_dice(trial->recipe.seed, salt),
                      packed, bytes);
    return packed + bytes;
}

static void make_contribution(const evcoll_trial_t *trial, char *packed)
{
    for (size_t block = 0; block < blocks_of(trial, trial->descriptor->input); block++) {
        packed = make_block(trial, trial->rank, (int) block, packed);
    }
}

/* Returns its length. */
static size_t make_result(const evcoll_trial_t *trial, char *packed)
{
    const evcoll_recipe_t *recipe = &trial->recipe;
    char *end = packed;
    for (size_t block = 0; block < blocks_of(trial, trial->descriptor->output); block++) {
        const evcoll_origin_t origin = trial->descriptor->origin(
            (evcoll_result_block_t){trial->rank, (int) block, recipe->root, trial->ranks});
        char *start = end;
        end = make_block(trial, origin.first, origin.block, start);
        char *next = evcoll_test_allocate(reduces(recipe) ? (size_t) (end - start) : 0, 1);
        for (int from = origin.first + 1; from < origin.end; from++) {
            make_block(trial, from, origin.block, next);
            evcoll_atoms_fold(recipe->atom, recipe->op, start, next, (size_t) (end - start));
        }
        free(next);
        end += spare_grains(trial, (int) block) * trial->portions.grain_bytes;
    }
    return (size_t) (end - packed);
}

void evcoll_trial_load(evcoll_trial_t *trial)
{
    trial->round++;
    const evcoll_buffer_t *buffer = trial->source;
    if (buffer == NULL) {
        return;
    }
    char *packed = evcoll_test_allocate(buffer->bytes, 1);
    memset(packed, buffer->poison, buffer->bytes);
    /* In place, a single block lies where the result will have it. */
    const bool among_others = buffer->block_count > blocks_of(trial, trial->descriptor->input);
    size_t start = 0;
    for (int block = 0; among_others && block < trial->rank; block++) {
        start += output_bytes(trial, block);
    }
    make_contribution(trial, packed + start);
    evcoll_buffer_write(buffer, packed);
    free(packed);
}

int evcoll_trial_start(evcoll_trial_t *trial)
{
    evcoll_trial_load(trial);
    evcoll_doing("%s", trial->description);
    if (trial->recipe.mode == EVCOLL_PERSISTENT) {
        return trial->initialised == MPI_SUCCESS ? MPI_Start(&trial->request) : trial->initialised;
    }
    return call_and_release(trial);
}

MPI_Request *evcoll_trial_request(evcoll_trial_t *trial)
{
    return &trial->request;
}

static size_t first_difference(const char *left, const char *right)
{
    size_t at = 0;
    while (left[at] == right[at]) {
        at++;
    }
    return at;
}

/* Leaves the buffer all poison. The result replaces the contribution as far as it reaches. Open
 * MPI's own may use what is left of that as scratch. */
static void check_buffer(const evcoll_trial_t *trial, const evcoll_buffer_t *buffer,
                         const char *name)
{
    size_t bytes = buffer->bytes;
    char *found = evcoll_test_allocate(bytes, 2);
    char *expected = found + bytes;
    evcoll_buffer_read(buffer, found);
    memset(expected, buffer->poison, bytes);
    evcoll_buffer_write(buffer, expected);

    const bool has_result = buffer == &trial->receive && trial->has_result;
    if (!has_result || buffer->block_count > blocks_of(trial, trial->descriptor->output)) {
        make_contribution(trial, expected);
    }
    if (has_result) {
        const size_t result = make_result(trial, expected);
        bytes = trial->may_be_stock ? result : bytes;
    }
    evcoll_atoms_normalise(trial->recipe.atom, found, bytes);
    if (memcmp(found, expected, bytes) != 0) {
        const size_t at = first_difference(found, expected);
        EXPECT(false, "byte %zu of the %s buffer's %zu is %#x, not %#x (its poison is %#x)", at,
               name, bytes, (uint8_t) found[at], (uint8_t) expected[at], (uint8_t) buffer->poison);
    }
    evcoll_buffer_expect_poison(buffer, name);
    free(found);
}

void evcoll_trial_check(evcoll_trial_t *trial)
{
    evcoll_doing("after %s", trial->description);
    if (trial->recipe.mode != EVCOLL_PERSISTENT) {
        release_arrays(trial);
    }
    if (trial->source == &trial->send) {
        check_buffer(trial, &trial->send, "send");
    }
    if (trial->has_result || trial->source == &trial->receive) {
        check_buffer(trial, &trial->receive, "receive");
    } else if (trial->receive.memory != NULL) {
        evcoll_buffer_expect_poison(&trial->receive, "unused receive");
    }
    EXPECT((trial->request != MPI_REQUEST_NULL) == (trial->recipe.mode == EVCOLL_PERSISTENT),
           "completion must free a request unless it is persistent");
}

void evcoll_trial_finish(evcoll_trial_t *trial)
{
    evcoll_doing("waiting for %s", trial->description);
    EXPECT(MPI_Wait(&trial->request, MPI_STATUS_IGNORE) == MPI_SUCCESS, "the wait failed");
    evcoll_trial_check(trial);
}

void evcoll_trial_destroy(evcoll_trial_t *trial)
{
    if (trial->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&trial->request);
        EXPECT(trial->request == MPI_REQUEST_NULL, "a freed request is not null");
    }
    if (reduces(&trial->recipe)) {
        evcoll_op_withdraw(trial->receive.maps);
    }
    release_arrays(trial);
    release_handles(trial);
    evcoll_buffer_destroy(&trial->send);
    evcoll_buffer_destroy(&trial->receive);
    free(trial);
}

void evcoll_try(const evcoll_recipe_t *recipe)
{
    evcoll_trial_t *trial = evcoll_trial_create(recipe);
    for (int round = recipe->mode == EVCOLL_PERSISTENT ? 2 : 1; round > 0; round--) {
        EXPECT(evcoll_trial_start(trial) == MPI_SUCCESS, "the call failed");
        evcoll_trial_finish(trial);
    }
    evcoll_trial_destroy(trial);
}

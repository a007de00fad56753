/* Buffers that evcoll moves piece by piece: those with holes, in place, or on a device. */
#include "core/openmpi/pack.h"

/* These calls are MPI's public ones, whose counts are ints whatever Open MPI's own are. */
#undef EVCOLL_COUNT
#undef EVCOLL_COUNTS
#undef EVCOLL_DISPLACEMENTS

#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "core/engine/numbers.h"
#include "tests/mpi/cases/cases.h"
#include "tests/mpi/gpu/gpu.h"
#include "tests/mpi/support/buffer.h"

/* Any range of any datatype, against the tests' own account of it. */
static void try_ranges(const evcoll_buffer_t *buffer, evcoll_dice_t *dice)
{
    const size_t bytes = buffer->bytes;
    const evcoll_typed_t typed = {buffer->argument, buffer->blocks->elements, buffer->maps->type};
    char *expected = evcoll_test_allocate(bytes + 1, 2);
    char *found = expected + bytes + 1;
    evcoll_signposts_t signposts;
    EXPECT(evcoll_signposts_init(&signposts, typed.type), "no memory");
    memset(expected, buffer->poison, bytes);
    for (int round = 0; round < 12; round++) {
        const size_t offset = evcoll_roll_below(dice, bytes);
        const size_t length = evcoll_roll_scale(dice, 1, bytes - offset);
        evcoll_doing("%zu bytes from %zu of %s", length, offset, buffer->maps->recipe);
        found[length] = '!';
        evcoll_convert(&typed, &signposts, offset, found, length,
                       &(evcoll_packing_t){.packs = true});
        EXPECT(memcmp(found, expected + offset, length) == 0 && found[length] == '!',
               "bad packing");
        for (size_t i = offset; i < offset + length; i++) {
            expected[i] = (char) evcoll_roll(dice);
        }
        evcoll_convert(
            &typed, &signposts, offset, expected + offset, length,
            &(evcoll_packing_t){.reader = round % 2 ? EVCOLL_READ_MUCH_LATER : EVCOLL_READ_HERE});
        evcoll_buffer_read(buffer, found);
        EXPECT(memcmp(found, expected, bytes) == 0, "bad unpacking");
    }
    memset(expected, buffer->poison, bytes);
    evcoll_buffer_write(buffer, expected);
    evcoll_buffer_expect_poison(buffer, "unpacked");
    free(signposts.at);
    free(expected);
}

static void ranges(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, (uint64_t) evcoll_test.rank);
    size_t atoms = 0;
    while (evcoll_atom_at(atoms) != NULL) {
        atoms++;
    }
    for (size_t turn = 0; turn < evcoll_amount(600, 30000); turn++) {
        const size_t form = evcoll_roll_below(&dice, 2 * (size_t) EVCOLL_FORMS);
        evcoll_buffer_plan_t plan = {
            .atom = turn % 3 == 0 ? evcoll_atom_record()
                                  : evcoll_atom_at(evcoll_roll_below(&dice, atoms)),
            .form = form < EVCOLL_FORMS ? (evcoll_form_t) form : EVCOLL_FORM_NESTED,
            .blocks = 1,
            .grain_atoms = 12 * evcoll_roll_scale(&dice, 1, 300),
            .grains = {1 + evcoll_roll_below(&dice, 3)},
            .type_dice = evcoll_dice(evcoll_roll(&dice), 0),
            .place_dice = evcoll_dice(evcoll_roll(&dice), 0),
            .poison = '?'};
        evcoll_buffer_t buffer = evcoll_buffer_create(&plan);
        try_ranges(&buffer, &dice);
        evcoll_buffer_destroy(&buffer);
    }
}

/* Blocks of several messages, and in place beside blocks that are set aside. */
static void visit_long_blocks(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    evcoll_recipe_vary(&recipe, dice);
    recipe.in_place =
        evcoll_roll_below(dice, 2) && !evcoll_descriptors[recipe.collective]->one_buffer;
    recipe.atom = evcoll_op_is_user(recipe.op) ? evcoll_atom_of(MPI_UINT32_T) : recipe.atom;
    recipe.atoms = evcoll_roll_scale(dice, 64 * KIB, evcoll_amount(1200, 5000) * KIB) /
                   evcoll_atom_size(recipe.atom);
    evcoll_try(&recipe);
}

static void long_blocks(void)
{
    evcoll_tour(MPI_COMM_WORLD, WITH_BLOCKS, EVCOLL_TOUR_USUAL | EVCOLL_TOUR_WHOLE, 0,
                visit_long_blocks);
}

/* In bytes. With `anew`, the peak starts again from what is in use. */
static size_t peak_memory(bool anew)
{
    if (anew) {
        malloc_trim(0);
        FILE *reset = fopen("/proc/self/clear_refs", "w");
        EXPECT(reset != NULL && fputs("5", reset) >= 0 && fclose(reset) == 0,
               "cannot reset the peak");
    }
    char line[256];
    size_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status != NULL && fgets(line, sizeof line, status) != NULL) {
        kibibytes = strncmp(line, "VmHWM:", 6) == 0 ? strtoul(line + 6, NULL, 10) : kibibytes;
    }
    EXPECT(kibibytes != 0 && fclose(status) == 0, "cannot read the peak");
    return kibibytes * KIB;
}

enum {
    RUN_BYTES = 1024 /* of data, which a hole of half as many follows */
};

static void add_runs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (size_t run = 0; run < (size_t) *count; run++) {
        ((char *) inout)[run * RUN_BYTES * 3 / 2] += ((char *) in)[run * RUN_BYTES * 3 / 2];
    }
}

/* Returns what the call adds to the peak. `bytes` are those of its longest buffer. */
static size_t added_memory(evcoll_collective_t collective, evcoll_arguments_t arguments,
                           size_t bytes)
{
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[collective];
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    int size = 0;
    MPI_Type_size(arguments.receive_type, &size);
    MPI_Type_get_extent(arguments.receive_type, &lower, &extent);
    arguments.send_type = arguments.receive_type;
    arguments.send_count = arguments.receive_count =
        (int) (bytes / evcoll_most_blocks(collective, evcoll_test.ranks) / (size_t) size);
    evcoll_arrays_t arrays;
    const int count = arguments.receive_count;
    arguments.receive_count = 0; /* or the displacements of ranks that do not exist overflow */
    evcoll_even_arrays(collective, &arguments, &arrays);
    arguments.receive_count = count;
    for (int rank = 0; rank < evcoll_test.ranks; rank++) {
        arrays.counts[rank] = count;
        arrays.displacements[rank] =
            rank * count * (evcoll_is_typed(collective) ? (int) extent : 1);
    }
    evcoll_doing("%s of %zu bytes%s, in elements of %d", descriptor->name, bytes,
                 arguments.send == MPI_IN_PLACE ? " in place" : "", size);
    const size_t before = peak_memory(true);
    MPI_Request none = MPI_REQUEST_NULL;
    EXPECT(evcoll_call_mpi(collective, EVCOLL_BLOCKING, &arguments, MPI_COMM_WORLD, &none) ==
               MPI_SUCCESS,
           "the call failed");
    const size_t after = peak_memory(false);
    evcoll_expect_server(
        &(evcoll_recipe_t){.comm = MPI_COMM_WORLD, .collective = collective, .atoms = 1});
    return after - evcoll_min(before, after);
}

/* A first, shorter call has the shared memory touched, which belongs to the job. */
static void bound_memory(evcoll_arguments_t arguments, size_t bytes)
{
    size_t most = 0;
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        if (!evcoll_has_data(collective) ||
            (arguments.send == MPI_IN_PLACE && evcoll_has_root(collective))) {
            continue;
        }
        (void) added_memory(collective, arguments, 8 * MIB);
        const size_t added = added_memory(collective, arguments, bytes);
        EXPECT(added <= 8 * MIB, "the call added %zu KiB", added / KIB);
        most = evcoll_max(most, added);
    }
    if (evcoll_test.rank == 0) {
        printf("at %zu MiB, a call added %zu KiB at most\n", bytes / MIB, most / KIB);
    }
}

static void bound_all(char *send, char *receive, size_t bytes)
{
    evcoll_arguments_t plain = {
        .send = send, .receive = receive, .receive_type = MPI_INT, .op = MPI_SUM};
    evcoll_arguments_t holes = plain;
    MPI_Datatype run;
    MPI_Type_contiguous(RUN_BYTES, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, RUN_BYTES * 3 / 2, &holes.receive_type);
    MPI_Type_commit(&holes.receive_type);
    MPI_Op_create(add_runs, true, &holes.op);
    bound_memory(holes, bytes);
    plain.send = MPI_IN_PLACE;
    bound_memory(plain, bytes);
    if (evcoll_test.thorough) {
        plain.send = send;
        bound_memory(plain, bytes);
        holes.send = MPI_IN_PLACE;
        bound_memory(holes, bytes);
    }
    MPI_Op_free(&holes.op);
    MPI_Type_free(&holes.receive_type);
    MPI_Type_free(&run);
}

static void bound_on(bool device, size_t bytes)
{
    const size_t room = bytes * 3 / 2;
    char *ones = memset(evcoll_test_allocate(MIB, 1), 1, MIB);
    char *buffers[2];
    for (size_t i = 0; i < LENGTH(buffers); i++) {
        buffers[i] = device ? evcoll_gpu_allocate(room) : malloc(room);
        EXPECT(buffers[i] != NULL, "no memory");
        for (char *at = buffers[i]; at < buffers[i] + room; at += MIB) {
            evcoll_doing("filling the buffers");
            device ? evcoll_gpu_upload(at, ones, MIB) : (void) memcpy(at, ones, MIB);
        }
    }
    free(ones);
    bound_all(buffers[0], buffers[1], bytes);
    for (size_t i = 0; i < LENGTH(buffers); i++) {
        device ? evcoll_gpu_free(buffers[i]) : free(buffers[i]);
    }
}

static void bounded(void)
{
    bound_on(false, 64 * MIB);
}

static void bounded_on_device(void)
{
    bound_on(true, 64 * MIB);
}

static void bounded_when_huge(void)
{
    bound_on(false, GIB);
    bound_on(true, GIB);
}

const evcoll_case_t evcoll_streaming_cases[] = {
    {"ranges", ranges},
    {"long-blocks", long_blocks},
    {"bounded", bounded},
    {"bounded-on-device", bounded_on_device},
    {"bounded-when-huge", bounded_when_huge},
    {NULL, NULL},
};

/* Times calls in a process that uses an NVIDIA GPU, beside stock, alternating in one launch.
 *
 *   evcoll run mpirun -np 2 build/bench/buffers/device MEMORY CALL,... SIZE,...
 *
 * MEMORY is "device", "pinned", "mapped" or "heap". A call is a collective, or with "i" before it
 * its nonblocking form. A size is that of a block. A time is the median over rounds of the slowest
 * rank's time per call, with the root rotating. Where Open MPI does not use CUDA, stock's time
 * includes copying the buffers through pinned memory, as a program would have to. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "bench/timing/arguments.h"
#include "bench/timing/ranks/variables.h"
#include "core/engine/numbers.h"

enum {
    STOCK,
    EVCOLL,
    CONTENDERS,
    LEAST_ROUNDS = 7,
    MOST_ROUNDS = 101,
    MOST_RANKS = 64
};

static const double seconds_per_cell = 0.15;

/* Device addresses are passed as pointers, which have their size. */
#define EACH_FUNCTION(X)                                                                           \
    X(cuInit, (unsigned) )                                                                         \
    X(cuDeviceGetCount, (int *) )                                                                  \
    X(cuDevicePrimaryCtxRetain, (void **, int) )                                                   \
    X(cuCtxSetCurrent, (void *) )                                                                  \
    X(cuMemAlloc_v2, (void **, size_t))                                                            \
    X(cuMemAllocHost_v2, (void **, size_t))                                                        \
    X(cuMemcpyHtoD_v2, (void *, const void *, size_t))                                             \
    X(cuMemcpyDtoH_v2, (void *, const void *, size_t))

static struct {
#define DECLARE(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    EACH_FUNCTION(DECLARE)
} cuda;

static struct {
    int rank;
    int ranks;
    MPI_Comm comms[CONTENDERS];
    bool on_device;
    bool stock_copies;
    float *buffers[EVCOLL_SIDES];
    float *pinned[EVCOLL_SIDES];
} job;

typedef struct {
    evcoll_trial_t trial;
    evcoll_arguments_t arguments;
    size_t bytes[EVCOLL_SIDES];
} cell_t;

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "%s\n", otherwise);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        abort();
    }
}

static void open_gpu(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    require(library != NULL, "libcuda.so.1 cannot be loaded");
#define FIND(name, parameters) *(void **) &cuda.name = dlsym(library, #name);
    EACH_FUNCTION(FIND)
    int devices = 0;
    void *context = NULL;
    require(cuda.cuInit(0) == 0 && cuda.cuDeviceGetCount(&devices) == 0 && devices > 0 &&
                cuda.cuDevicePrimaryCtxRetain(&context, job.rank % devices) == 0 &&
                cuda.cuCtxSetCurrent(context) == 0,
            "there is no GPU");
}

static float *allocate(const char *memory, size_t bytes)
{
    void *address = NULL;
    if (strcmp(memory, "device") == 0) {
        (void) cuda.cuMemAlloc_v2(&address, bytes);
    } else if (strcmp(memory, "pinned") == 0) {
        (void) cuda.cuMemAllocHost_v2(&address, bytes);
    } else if (strcmp(memory, "mapped") == 0) {
        address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    } else {
        require(strcmp(memory, "heap") == 0, "the memory must be device, pinned, mapped or heap");
        address = malloc(bytes);
    }
    require(address != NULL && address != MAP_FAILED, "out of memory");
    return address;
}

/* Between a buffer and its pinned twin. */
static void copy(evcoll_side_name_t side, size_t bytes, bool to_buffer)
{
    void *to = (to_buffer ? job.buffers : job.pinned)[side];
    const void *from = (to_buffer ? job.pinned : job.buffers)[side];
    if (!job.on_device) {
        memcpy(to, from, bytes);
    } else if (bytes != 0) {
        require((to_buffer ? cuda.cuMemcpyHtoD_v2 : cuda.cuMemcpyDtoH_v2)(to, from, bytes) == 0,
                "a copy has failed");
    }
}

/* This rank's bytes on that side. */
static size_t bytes_on(const cell_t *cell, evcoll_side_name_t side)
{
    const evcoll_side_t kind = evcoll_trial_side(&cell->trial, side);
    return evcoll_side_blocks(kind, job.rank, cell->arguments.root, job.ranks) * cell->trial.bytes;
}

static void call(cell_t *cell, int contender)
{
    const bool one_buffer = evcoll_descriptors[cell->trial.collective]->one_buffer;
    const bool is_root = job.rank == cell->arguments.root;
    const bool copies = contender == STOCK && job.stock_copies;
    float *const *buffers = copies ? job.pinned : job.buffers;
    cell->arguments.send = buffers[EVCOLL_INPUT_SIDE];
    cell->arguments.receive =
        buffers[one_buffer && is_root ? EVCOLL_INPUT_SIDE : EVCOLL_OUTPUT_SIDE];
    if (copies) {
        copy(EVCOLL_INPUT_SIDE, bytes_on(cell, EVCOLL_INPUT_SIDE), false);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm comm = job.comms[contender];
#define CASE(constant, name, Blocking, Nonblocking, SIGNATURE)                                     \
    case constant:                                                                                 \
        cell->trial.mode == EVCOLL_BLOCKING                                                        \
            ? MPI_##Blocking(EVCOLL_ARGUMENTS_##SIGNATURE(&cell->arguments, comm))                 \
            : MPI_##Nonblocking(EVCOLL_ARGUMENTS_##SIGNATURE(&cell->arguments, comm), &request);   \
        break;
    switch (cell->trial.collective) {
        EVCOLL_EACH_COLLECTIVE(CASE)
    default:
        break;
    }
    if (request != MPI_REQUEST_NULL) {
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    }
    if (copies && !(one_buffer && is_root)) {
        copy(EVCOLL_OUTPUT_SIDE, bytes_on(cell, EVCOLL_OUTPUT_SIDE), true);
    }
}

/* Sums of these are exact. */
static float value(int seed, int rank, size_t index)
{
    return (float) ((index + (size_t) (seed + 31 * rank)) % 65521);
}

static void check(cell_t *cell, int contender, int seed)
{
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[cell->trial.collective];
    const size_t count = cell->trial.bytes / sizeof(float);
    cell->arguments.root = seed % job.ranks;
    for (size_t i = 0; i < cell->bytes[EVCOLL_INPUT_SIDE] / sizeof(float); i++) {
        job.pinned[EVCOLL_INPUT_SIDE][i] = value(seed, job.rank, i);
    }
    memset(job.pinned[EVCOLL_OUTPUT_SIDE], 0xff, cell->bytes[EVCOLL_OUTPUT_SIDE]);
    for (evcoll_side_name_t side = 0; side < EVCOLL_SIDES; side++) {
        copy(side, cell->bytes[side], true);
    }
    call(cell, contender);
    const bool has_result = !descriptor->one_buffer || job.rank != cell->arguments.root;
    const size_t bytes = has_result ? bytes_on(cell, EVCOLL_OUTPUT_SIDE) : 0;
    copy(EVCOLL_OUTPUT_SIDE, bytes, false);
    for (size_t block = 0; block * cell->trial.bytes < bytes; block++) {
        const evcoll_origin_t origin = descriptor->origin(
            (evcoll_result_block_t){job.rank, (int) block, cell->arguments.root, job.ranks});
        for (size_t i = 0; i < count; i++) {
            float expected = 0;
            for (int rank = origin.first; rank < origin.end; rank++) {
                expected += value(seed, rank, (size_t) origin.block * count + i);
            }
            require(job.pinned[EVCOLL_OUTPUT_SIDE][block * count + i] == expected,
                    contender == STOCK ? "stock's result is wrong" : "evcoll's result is wrong");
        }
    }
}

static double time_calls(cell_t *cell, int contender, int calls)
{
    MPI_Barrier(job.comms[STOCK]);
    double seconds = -MPI_Wtime();
    for (int i = 0; i < calls; i++) {
        cell->arguments.root = i % job.ranks;
        call(cell, contender);
    }
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, job.comms[STOCK]);
    return seconds / calls;
}

static void contest(cell_t *cell, const char *name)
{
    double slowest = 0;
    for (int contender = 0; contender < CONTENDERS; contender++) {
        check(cell, contender, 1 + contender);
        (void) time_calls(cell, contender, job.ranks);
        const double warm = time_calls(cell, contender, job.ranks);
        slowest = warm > slowest ? warm : slowest;
    }
    const double turns = seconds_per_cell / CONTENDERS / slowest / job.ranks;
    const size_t rounds = evcoll_min(evcoll_max((size_t) turns, LEAST_ROUNDS), MOST_ROUNDS);
    const int calls = job.ranks * (int) evcoll_max((size_t) turns / rounds, 1);
    double seconds[CONTENDERS][MOST_ROUNDS];
    for (size_t i = 0; i < rounds * CONTENDERS; i++) {
        seconds[i % CONTENDERS][i / CONTENDERS] = time_calls(cell, (int) (i % CONTENDERS), calls);
    }
    check(cell, EVCOLL, 3);
    const evcoll_mpi_value_t choice =
        evcoll_read_variable("coll_evcoll_last_choice", job.comms[EVCOLL]);
    const double stock = evcoll_estimate(seconds[STOCK], rounds).median;
    const evcoll_estimate_t own = evcoll_estimate(seconds[EVCOLL], rounds);
    if (job.rank == 0) {
        printf("%-15s %5s %10.2f %10.2f %4.0f%% %6.2f  %.30s\n", name,
               evcoll_size_label(cell->trial.bytes).text, stock * 1e6, own.median * 1e6,
               (own.high - own.low) / own.median * 50, stock / own.median, choice.text);
        fflush(stdout);
    }
}

static void run_cell(const char *name, size_t bytes)
{
    evcoll_error_t error;
    cell_t cell = {
        .trial = {.bytes = bytes, .mode = name[0] == 'i' ? EVCOLL_NONBLOCKING : EVCOLL_BLOCKING}};
    require(evcoll_parse_collective(name + (name[0] == 'i'), &cell.trial.collective, &error),
            error.text);
    require(evcoll_has_data(cell.trial.collective), "that collective has no buffers");
    evcoll_blocks_t blocks[EVCOLL_SIDES];
    evcoll_block_lists_t lists[EVCOLL_SIDES];
    for (evcoll_side_name_t side = 0; side < EVCOLL_SIDES; side++) {
        blocks[side] = evcoll_trial_blocks(&cell.trial, side, job.rank, job.ranks);
        cell.bytes[side] = blocks[side].bytes;
    }
    require(evcoll_trial_arguments(&cell.trial, MPI_FLOAT, blocks, lists, &cell.arguments),
            "the size is too large");
    cell.arguments.op = MPI_SUM;
    contest(&cell, name);
    for (evcoll_side_name_t side = 0; side < EVCOLL_SIDES; side++) {
        free(blocks[side].at);
        free(lists[side].types);
    }
}

/* Returns how many there are. */
static size_t read_sizes(char *list, size_t *sizes, size_t room)
{
    size_t count = 0;
    for (const char *word = NULL; (word = strsep(&list, ",")) != NULL; count++) {
        evcoll_error_t error;
        require(count < room, "there are too many sizes");
        require(evcoll_parse_size(word, &sizes[count], &error), error.text);
        require(sizes[count] != 0 && sizes[count] % sizeof(float) == 0,
                "a size must be a multiple of 4");
    }
    return count;
}

int main(int argc, char **argv)
{
    evcoll_error_t error;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    require(argc == 4 && job.ranks <= MOST_RANKS,
            "usage: evcoll run mpirun -np 2..64 device MEMORY CALL,... SIZE,...");
    require(evcoll_plugins_serve(MPI_COMM_WORLD, &error), error.text);
    open_gpu();

    size_t sizes[32];
    const size_t size_count = read_sizes(argv[3], sizes, sizeof sizes / sizeof *sizes);
    size_t room = sizeof(float);
    for (size_t i = 0; i < size_count; i++) {
        room = evcoll_max(room, sizes[i] * (size_t) job.ranks);
    }
    for (evcoll_side_name_t side = 0; side < EVCOLL_SIDES; side++) {
        job.buffers[side] = allocate(argv[1], room);
        job.pinned[side] = allocate("pinned", room);
    }
    job.on_device = strcmp(argv[1], "device") == 0;
    job.stock_copies = job.on_device && evcoll_read_setting("opal_cuda_support").number == 0;

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", "^evhan,evadapt");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &job.comms[STOCK]);
    MPI_Info_free(&info);
    job.comms[EVCOLL] = MPI_COMM_WORLD;
    if (job.rank == 0) {
        printf("%-21s %10s %10s %5s %6s  %s\n", "microseconds",
               job.stock_copies ? "by hand" : "stock", "evcoll", "+-", "gain", "served by");
    }
    for (const char *name = NULL; (name = strsep(&argv[2], ",")) != NULL;) {
        for (size_t i = 0; i < size_count; i++) {
            run_cell(name, sizes[i]);
        }
    }
    MPI_Comm_free(&job.comms[STOCK]);
    evcoll_leave_mpi();
    return EXIT_SUCCESS;
}

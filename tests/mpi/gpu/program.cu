/* What programs do with CUDA's runtime, round collectives on a real GPU.
 *
 *   program early|late CASE...
 *
 * The first word says whether CUDA starts before MPI_Init or after it. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Alltoall_init MPIX_Alltoall_init
#endif

#define REQUIRE(condition) ((condition) ? (void) 0 : give_up(#condition, __LINE__))
#define CUDA(call) REQUIRE((call) == 0)

enum {
    LONG = 700001, /* ints in a block */
    MOST_RANKS = 8
};

static const size_t room = (size_t) 24 << 20;
static int rank, ranks;
static const char *running = "";

static void give_up(const char *condition, int line)
{
    fprintf(stderr, "FAIL: rank %d, %s, program.cu:%d: %s\n", rank, running, line, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

__host__ __device__ static int value(int seed, int sender, int index)
{
    return seed * 7919 + sender * 1009 + index % 100003;
}

/* It first lets some cycles pass. */
__global__ static void fill(int *data, int count, int seed, int sender, long long delay)
{
    for (const long long start = clock64(); clock64() - start < delay;) {
    }
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        data[i] = value(seed, sender, i);
    }
}

__global__ static void spin(volatile int *until)
{
    while (*until == 0) {
    }
}

typedef struct {
    int *in;
    int *out;
    int count;
    int seed;
} pair_t;

/* On a stream that waits for no other, so that a copy which evcoll has not waited for shows. */
static int *fetch(const int *data, int count)
{
    cudaStream_t stream;
    int *copy = (int *) malloc(count * sizeof *copy);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA(cudaMemcpyAsync(copy, data, count * sizeof *copy, cudaMemcpyDefault, stream));
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaStreamDestroy(stream));
    return copy;
}

static void load(pair_t *pair)
{
    pair->seed++;
    fill<<<64, 256>>>(pair->in, pair->count * ranks, pair->seed, rank, 0);
    fill<<<64, 256>>>(pair->out, pair->count * ranks, -1, rank, 0);
    CUDA(cudaStreamSynchronize(0));
}

static void expect_sums(const pair_t *pair)
{
    int *found = fetch(pair->out, pair->count);
    for (int i = 0; i < pair->count; i++) {
        REQUIRE(found[i] == ranks * value(pair->seed, 0, i) + 1009 * ranks * (ranks - 1) / 2);
    }
    free(found);
}

/* Each rank's block number `block`. */
static void expect_blocks(const pair_t *pair, int block)
{
    int *found = fetch(pair->out, pair->count * ranks);
    for (int i = 0; i < pair->count * ranks; i++) {
        REQUIRE(found[i] ==
                value(pair->seed, i / pair->count, block * pair->count + i % pair->count));
    }
    free(found);
}

static void try_count(int *in, int *out, int count)
{
    pair_t pair = {in, out, count, count % 100};
    load(&pair);
    MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_sums(&pair);
    load(&pair);
    MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, MPI_COMM_WORLD);
    expect_blocks(&pair, rank);
    load(&pair);
    MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, MPI_COMM_WORLD);
    expect_blocks(&pair, 0);
    load(&pair);
    for (int root = 0; root < ranks; root++) {
        MPI_Bcast(root == rank ? in : out + root * count, count, MPI_INT, root, MPI_COMM_WORLD);
    }
    CUDA(cudaMemcpy(out + rank * count, in, count * sizeof *in, cudaMemcpyDefault));
    CUDA(cudaStreamSynchronize(0));
    expect_blocks(&pair, 0);
}

/* `memory` has twice `room`. */
static void try_memory(void *memory)
{
    int *in = (int *) memory;
    try_count(in + 1, in + room / sizeof *in, 3);
    try_count(in, in + room / sizeof *in + 1, LONG);
}

static int *allocate(void)
{
    void *memory = NULL;
    CUDA(cudaMalloc(&memory, 2 * room));
    return (int *) memory;
}

static void plain(void)
{
    int *memory = allocate();
    try_memory(memory);
    CUDA(cudaFree(memory));
}

static void managed(void)
{
    void *memory = NULL;
    CUDA(cudaMallocManaged(&memory, 2 * room));
    try_memory(memory);
    CUDA(cudaFree(memory));
}

static void pinned(void)
{
    void *memory = NULL;
    CUDA(cudaMallocHost(&memory, 2 * room));
    try_memory(memory);
    CUDA(cudaFreeHost(memory));
}

static void pool(void)
{
    void *memory = NULL;
    CUDA(cudaMallocAsync(&memory, 2 * room, 0));
    try_memory(memory);
    CUDA(cudaFreeAsync(memory, 0));
}

/* Each buffer spans several mappings, as in PyTorch's expandable segments. */
static void try_mapped(CUmemLocationType where)
{
    const size_t piece = (size_t) 2 << 20;
    CUmemAllocationProp properties = {};
    CUmemAccessDesc access = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = where;
    access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    CUdeviceptr memory = 0;
    CUDA(cudaFree(0));
    CUDA(cuMemAddressReserve(&memory, 2 * room, 0, 0, 0));
    for (size_t at = 0; at < 2 * room; at += piece) {
        CUmemGenericAllocationHandle handle;
        CUDA(cuMemCreate(&handle, piece, &properties, 0));
        CUDA(cuMemMap(memory + at, piece, 0, handle, 0));
        CUDA(cuMemRelease(handle));
    }
    CUDA(cuMemSetAccess(memory, 2 * room, &access, 1));
    try_memory((void *) memory);
    CUDA(cuMemUnmap(memory, 2 * room));
    CUDA(cuMemAddressFree(memory, 2 * room));
}

static void mapped(void)
{
    try_mapped(CU_MEM_LOCATION_TYPE_DEVICE);
}

/* The host's memory, which only the device may touch. */
static void mapped_host(void)
{
    try_mapped(CU_MEM_LOCATION_TYPE_HOST_NUMA);
}

/* The program goes on after it. */
static void reset(void)
{
    plain();
    CUDA(cudaDeviceReset());
    plain();
}

/* As the last thing before MPI_Finalize. */
static void final_reset(void)
{
    plain();
    CUDA(cudaDeviceReset());
}

static void own_context(void)
{
    for (int round = 0; round < 2; round++) {
        CUcontext context, current;
        CUDA(cuInit(0));
#if CUDA_VERSION >= 13000
        CUDA(cuCtxCreate(&context, NULL, 0, 0));
#else
        CUDA(cuCtxCreate(&context, 0, 0));
#endif
        plain();
        CUDA(cuCtxGetCurrent(&current));
        REQUIRE(current == context);
        CUDA(cuCtxDestroy(context));
    }
    plain();
}

static void *reduce_without_context(void *argument)
{
    const pair_t *pair = (const pair_t *) argument;
    MPI_Allreduce(pair->in, pair->out, pair->count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CUcontext current;
    CUDA(cuCtxGetCurrent(&current));
    REQUIRE(current == NULL);
    return NULL;
}

static void *wait_without_context(void *request)
{
    MPI_Wait((MPI_Request *) request, MPI_STATUS_IGNORE);
    return NULL;
}

static void in_a_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, argument) == 0 && pthread_join(thread, NULL) == 0);
}

static void threads(void)
{
    for (int from_pool = 1; from_pool >= 0; from_pool--) {
        int *memory = NULL;
        CUDA(from_pool ? cudaMallocAsync(&memory, 2 * room, 0) : cudaMalloc(&memory, 2 * room));
        pair_t pair = {memory, memory + room / sizeof *memory, LONG, 0};
        load(&pair);
        in_a_thread(reduce_without_context, &pair);
        expect_sums(&pair);
        load(&pair);
        MPI_Request request;
        MPI_Iallreduce(pair.in, pair.out, LONG, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        in_a_thread(wait_without_context, &request);
        expect_sums(&pair);
        CUDA(cudaFree(memory));
    }
}

static void requests(void)
{
    for (int count = 3; count <= LONG; count += LONG - 3) {
        int *memory[2] = {allocate(), allocate()};
        pair_t sums = {memory[0], memory[0] + room / sizeof(int), count, 0};
        pair_t blocks = {memory[1], memory[1] + room / sizeof(int), count, 50};
        MPI_Request kept[2], started[2];
        MPI_Allreduce_init(sums.in, sums.out, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                           MPI_INFO_NULL, &kept[0]);
        MPI_Alltoall_init(blocks.in, count, MPI_INT, blocks.out, count, MPI_INT, MPI_COMM_WORLD,
                          MPI_INFO_NULL, &kept[1]);
        for (int round = 0; round < 4; round++) {
            load(&sums);
            load(&blocks);
            if (round % 2 == 0) {
                MPI_Startall(2, kept);
            } else {
                MPI_Iallreduce(sums.in, sums.out, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                               &started[0]);
                MPI_Ialltoall(blocks.in, count, MPI_INT, blocks.out, count, MPI_INT, MPI_COMM_WORLD,
                              &started[1]);
            }
            MPI_Waitall(2, round % 2 == 0 ? kept : started, MPI_STATUSES_IGNORE);
            expect_sums(&sums);
            expect_blocks(&blocks, rank);
        }
        for (int i = 0; i < 2; i++) {
            MPI_Request_free(&kept[i]);
            CUDA(cudaFree(memory[i]));
        }
    }
}

/* A kernel on another stream runs until the calls have ended, so they must not wait for it. */
static void beside_kernel(void)
{
    int *memory = allocate();
    int *done = NULL;
    cudaStream_t stream;
    pair_t pair = {memory, memory + room / sizeof *memory, LONG, 0};
    load(&pair);
    CUDA(cudaMallocHost(&done, sizeof *done));
    CUDA(cudaStreamCreate(&stream));
    *done = 0;
    spin<<<1, 1, 0, stream>>>(done);
    MPI_Allreduce(pair.in, pair.out, LONG, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    *(volatile int *) done = 1;
    expect_sums(&pair);
    CUDA(cudaStreamDestroy(stream));
    CUDA(cudaFreeHost(done));
    CUDA(cudaFree(memory));
}

/* Open MPI's copies wait for the default stream, and programs have come to count on that. */
static void after_kernel(void)
{
    int *memory = allocate();
    pair_t pair = {memory, memory + room / sizeof *memory, LONG, 0};
    load(&pair);
    fill<<<64, 256>>>(pair.in, LONG, ++pair.seed, rank, 50000000);
    MPI_Allreduce(pair.in, pair.out, LONG, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_sums(&pair);
    CUDA(cudaFree(memory));
}

/* While a child lives, pages that are shared with it would be copied from under the device. */
static void forked(void)
{
    int ends[2];
    int status = -1;
    plain();
    REQUIRE(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        free(memset(malloc(room), 1, room));
        _exit((int) read(ends[0], &status, 1));
    }
    plain();
    close(ends[0]);
    close(ends[1]);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"plain", plain},
                 {"managed", managed},
                 {"pinned", pinned},
                 {"pool", pool},
                 {"mapped", mapped},
                 {"mapped-host", mapped_host},
                 {"reset", reset},
                 {"final-reset", final_reset},
                 {"own-context", own_context},
                 {"threads", threads},
                 {"requests", requests},
                 {"beside-kernel", beside_kernel},
                 {"after-kernel", after_kernel},
                 {"forked", forked}};
    const bool started = argc < 2 || strcmp(argv[1], "early") != 0 || cudaFree(0) == 0;
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(started && argc > 2 && ranks <= MOST_RANKS);
    for (int word = 2; word < argc; word++) {
        size_t i = 0;
        running = argv[word];
        while (i < sizeof cases / sizeof *cases && strcmp(cases[i].name, running) != 0) {
            i++;
        }
        REQUIRE(i < sizeof cases / sizeof *cases);
        cases[i].run();
        if (rank == 0) {
            printf("ok %s\n", running);
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}

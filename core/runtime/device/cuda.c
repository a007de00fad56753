/* NVIDIA's driver. The few names that this needs of cuda.h have been stable since CUDA 10, and are
 * repeated here so that any build can serve any node. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/runtime/device/device.h"

typedef unsigned long long device_pointer_t;

enum {
    SUCCESS = 0,
    ATTRIBUTE_CONTEXT = 1,
    ATTRIBUTE_MEMORY_TYPE = 2,
    ATTRIBUTE_DEVICE_ORDINAL = 9,
    MEMORY_TYPE_HOST = 1,
    REGISTER_PORTABLE = 1,
    EVENT_DISABLE_TIMING = 2,
    /* As Open MPI's own copies are. Programs count on that, and do not wait for their kernels. */
    ORDERED_WITH_DEFAULT_STREAM = 0
};

#define EACH_FUNCTION(X)                                                                           \
    X(cuPointerGetAttributes, (unsigned, const int *, void **, device_pointer_t))                  \
    X(cuDevicePrimaryCtxRetain, (void **, int) )                                                   \
    X(cuCtxPushCurrent_v2, (void *) )                                                              \
    X(cuCtxPopCurrent_v2, (void **) )                                                              \
    X(cuMemHostRegister_v2, (void *, size_t, unsigned) )                                           \
    X(cuStreamCreate, (void **, unsigned) )                                                        \
    X(cuMemcpyAsync, (device_pointer_t, device_pointer_t, size_t, void *) )                        \
    X(cuEventCreate, (void **, unsigned) )                                                         \
    X(cuEventRecord, (void *, void *) )                                                            \
    X(cuEventSynchronize, (void *) )

static struct {
#define DECLARE(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    EACH_FUNCTION(DECLARE)
} driver;

/* That of the first buffer. With unified addresses, its stream can reach the other devices too. */
static void *context;
static void *stream;
static void *events[EVCOLL_DEVICE_MARKS];

/* Fails at once while the program has not initialised CUDA. */
static bool ask(int attribute, void *answer, const void *address)
{
    return driver.cuPointerGetAttributes(1, &attribute, &answer, (uintptr_t) address) == SUCCESS;
}

/* 0 for memory that CUDA does not know. */
static unsigned memory_type(const void *address)
{
    unsigned type = 0;
    return ask(ATTRIBUTE_MEMORY_TYPE, &type, address) ? type : 0;
}

/* Memory from a pool or from cuMemCreate belongs to none. */
static void *context_of(const void *address)
{
    void *found = NULL;
    return ask(ATTRIBUTE_CONTEXT, &found, address) ? found : NULL;
}

/* The kernel reads the set of signals before it refuses what is to be done with them. */
static bool is_readable(const void *address)
{
    const int saved_errno = errno;
    const uintptr_t word = (uintptr_t) address & ~(sizeof(uint64_t) - 1);
    const bool readable =
        syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) == 0 || errno != EFAULT;
    errno = saved_errno;
    return readable;
}

/* A pool or cuMemCreate can also give the host's memory to a device alone. */
static bool holds(const void *address)
{
    const unsigned type = memory_type(address);
    return type > MEMORY_TYPE_HOST ||
           (type == MEMORY_TYPE_HOST && context_of(address) == NULL && !is_readable(address));
}

/* cudaDeviceReset and cuCtxDestroy unpin the memory, and leave the handles dangling. */
static bool was_reset(const void *memory)
{
    context = memory_type(memory) == MEMORY_TYPE_HOST ? context : NULL;
    return context == NULL;
}

static bool enter(const void *address)
{
    int device = 0;
    if (context == NULL && (context = context_of(address)) == NULL &&
        ask(ATTRIBUTE_DEVICE_ORDINAL, &device, address)) {
        (void) driver.cuDevicePrimaryCtxRetain(&context, device);
    }
    return context != NULL && driver.cuCtxPushCurrent_v2(context) == SUCCESS;
}

static void leave(void)
{
    void *left = NULL;
    (void) driver.cuCtxPopCurrent_v2(&left);
}

static bool open_stream(void *memory, size_t bytes)
{
    bool good = driver.cuMemHostRegister_v2(memory, bytes, REGISTER_PORTABLE) == SUCCESS &&
                driver.cuStreamCreate(&stream, ORDERED_WITH_DEFAULT_STREAM) == SUCCESS;
    for (int i = 0; good && i < EVCOLL_DEVICE_MARKS; i++) {
        good = driver.cuEventCreate(&events[i], EVENT_DISABLE_TIMING) == SUCCESS;
    }
    return good;
}

static bool copy(void *to, const void *from, size_t bytes, bool to_device)
{
    (void) to_device;
    return driver.cuMemcpyAsync((uintptr_t) to, (uintptr_t) from, bytes, stream) == SUCCESS;
}

static bool mark(int number)
{
    return driver.cuEventRecord(events[number], stream) == SUCCESS;
}

static bool await(int number)
{
    return driver.cuEventSynchronize(events[number]) == SUCCESS;
}

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* CUDA's runtime loads the driver only in its first call, which may come after MPI_Init. */
const evcoll_gpu_t *evcoll_cuda_driver(void)
{
    static const evcoll_gpu_t gpu = {holds,       was_reset, enter, leave,
                                     open_stream, copy,      mark,  await};
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    bool found = library != NULL;
#define FIND(name, parameters) found = found && find(library, #name, &driver.name);
    EACH_FUNCTION(FIND)
    (void) dlerror();
    return found ? &gpu : NULL;
}

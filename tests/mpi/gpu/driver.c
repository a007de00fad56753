/* A stand-in for libcuda.so.1. Its memory faults when the host touches it. A queued copy happens
 * only when somebody waits for it, and must have pinned memory at one end and lie within one
 * allocation at the other. Any misuse ends the process. */
#include "tests/mpi/gpu/driver.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)
#define DECLARE(name, parameters) int name parameters;
EVCOLL_EACH_DRIVER_FUNCTION(DECLARE)
evcoll_standin_t standin;
#pragma GCC visibility pop

enum {
    NOT_INITIALIZED = 3,
    FAILED = 999,
    MOST_ALLOCATIONS = 256,
    QUEUE_LENGTH = 1024 /* a real queue is finite too */
};

typedef struct {
    uintptr_t address; /* which nobody can touch */
    size_t bytes;
    char *contents;
    size_t last_copy; /* how many had been queued with the last one that uses it */
} allocation_t;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} copy_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialized;
static bool active; /* the context */
static size_t resets;
static _Thread_local int contexts; /* that this thread has pushed */
static allocation_t allocations[MOST_ALLOCATIONS];
static size_t allocation_count;
static uintptr_t pinned;
static size_t pinned_bytes;
static copy_t queue[QUEUE_LENGTH];
static size_t done;

static void insist(bool condition, const char *fault)
{
    if (!condition) {
        fprintf(stderr, "the stand-in GPU: %s\n", fault);
        abort();
    }
}

static void enter(void)
{
    insist(initialized && active && contexts > 0, "the thread has no context");
    pthread_mutex_lock(&lock);
}

static int leave(int status)
{
    pthread_mutex_unlock(&lock);
    return status;
}

static allocation_t *find(uintptr_t address)
{
    for (size_t i = 0; i < allocation_count; i++) {
        if (address - allocations[i].address < allocations[i].bytes) {
            return &allocations[i];
        }
    }
    return NULL;
}

static char *contents_at(uintptr_t address, size_t bytes)
{
    const allocation_t *allocation = find(address);
    insist(allocation != NULL && address + bytes <= allocation->address + allocation->bytes,
           "a copy leaves its allocation");
    return allocation->contents + (address - allocation->address);
}

/* For the program's own accesses. */
static char *settled_contents_at(uintptr_t address, size_t bytes)
{
    char *contents = contents_at(address, bytes);
    insist(find(address)->last_copy <= done, "the program has a buffer that is still being copied");
    return contents;
}

static void work_until(size_t copies)
{
    for (; done < copies; done++) {
        const copy_t *copy = &queue[done % QUEUE_LENGTH];
        memcpy(copy->to, copy->from, copy->bytes);
    }
}

int cuInit(unsigned flags)
{
    initialized = flags == 0;
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

/* The context keeps its handle, but all that was made in it is gone. */
int cuDevicePrimaryCtxReset_v2(int device)
{
    insist(allocation_count == 0 && done == standin.copies, "a reset finds memory in use");
    active = false;
    pinned = pinned_bytes = 0;
    resets++;
    return device;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    active = true;
    *context = &standin;
    return device;
}

int cuCtxPushCurrent_v2(void *context)
{
    insist(context == &standin, "there is no such context");
    contexts++;
    return 0;
}

int cuCtxSetCurrent(void *context)
{
    contexts = 0;
    return cuCtxPushCurrent_v2(context);
}

int cuCtxPopCurrent_v2(void **context)
{
    insist(contexts-- > 0, "a context is popped that was not pushed");
    *context = &standin;
    return 0;
}

int cuMemAlloc_v2(evcoll_device_address_t *address, size_t bytes)
{
    enter();
    void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char *contents = malloc(bytes);
    insist(range != MAP_FAILED && contents != NULL && allocation_count < MOST_ALLOCATIONS,
           "no memory");
    *address = (uintptr_t) range;
    allocations[allocation_count++] = (allocation_t){*address, bytes, contents, 0};
    return leave(0);
}

int cuMemAllocHost_v2(void **address, size_t bytes)
{
    *address = malloc(bytes);
    return *address != NULL ? 0 : FAILED;
}

int cuMemFree_v2(evcoll_device_address_t address)
{
    enter();
    free(settled_contents_at(address, 0));
    allocation_t *allocation = find(address);
    munmap((void *) allocation->address, allocation->bytes);
    *allocation = allocations[--allocation_count];
    return leave(0);
}

int cuMemcpyHtoD_v2(evcoll_device_address_t to, const void *from, size_t bytes)
{
    enter();
    memcpy(settled_contents_at(to, bytes), from, bytes);
    return leave(0);
}

int cuMemcpyDtoH_v2(void *to, evcoll_device_address_t from, size_t bytes)
{
    enter();
    memcpy(to, settled_contents_at(from, bytes), bytes);
    return leave(0);
}

/* Memory at an even page has no context, like that from a pool. */
int cuPointerGetAttributes(unsigned count, const int *attributes, void **answers,
                           evcoll_device_address_t address)
{
    const uintptr_t page = 4096;
    if (!initialized) {
        return NOT_INITIALIZED;
    }
    pthread_mutex_lock(&lock);
    const allocation_t *allocation = find(address);
    const bool is_pinned = address - pinned < pinned_bytes;
    const bool on_device = allocation != NULL && !standin.of_host;
    const bool has_context = is_pinned || (on_device && (allocation->address & page) != 0);
    const int type = on_device                         ? EVCOLL_CUDA_DEVICE_MEMORY
                     : allocation != NULL || is_pinned ? EVCOLL_CUDA_HOST_MEMORY
                                                       : 0;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == EVCOLL_CUDA_CONTEXT) {
            *(void **) answers[i] = has_context ? &standin : NULL;
        } else {
            *(int *) answers[i] = attributes[i] == EVCOLL_CUDA_MEMORY_TYPE ? type : 0;
        }
    }
    return leave(0);
}

int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
    (void) flags;
    enter();
    insist(pinned == 0, "memory is pinned a second time");
    pinned = (uintptr_t) memory;
    pinned_bytes = bytes;
    return leave(0);
}

int cuStreamCreate(void **stream, unsigned flags)
{
    (void) flags;
    *stream = queue + resets;
    return 0;
}

int cuMemcpyAsync(evcoll_device_address_t to, evcoll_device_address_t from, size_t bytes,
                  void *stream)
{
    enter();
    allocation_t *target = find(to);
    const uintptr_t host = target != NULL ? from : to;
    insist(stream == queue + resets, "there is no such stream");
    insist(host >= pinned && host + bytes <= pinned + pinned_bytes, "the memory is not pinned");
    if (standin.failing_from != 0 && standin.copies + 1 >= standin.failing_from) {
        work_until(standin.copies);
        return leave(FAILED);
    }
    work_until(standin.copies - done == QUEUE_LENGTH ? done + 1 : done);
    standin.overlapped += done < standin.copies;
    queue[standin.copies++ % QUEUE_LENGTH] =
        target != NULL ? (copy_t){contents_at(to, bytes), (void *) host, bytes}
                       : (copy_t){(void *) host, contents_at(from, bytes), bytes};
    (target != NULL ? target : find(from))->last_copy = standin.copies;
    return leave(0);
}

/* An event is the number of copies before it. */
int cuEventCreate(void **event, unsigned flags)
{
    (void) flags;
    *event = calloc(1, sizeof(size_t));
    return *event != NULL ? 0 : FAILED;
}

int cuEventRecord(void *event, void *stream)
{
    enter();
    insist(stream == queue + resets, "there is no such stream");
    *(size_t *) event = standin.copies;
    return leave(0);
}

int cuEventSynchronize(void *event)
{
    enter();
    work_until(*(size_t *) event);
    return leave(0);
}

/* The tests as a program that uses CUDA, and as a component of Open MPI's that does. */
#include "ompi_config.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ompi/constants.h"
#include "opal/runtime/opal_params.h"
#include "tests/mpi/gpu/gpu.h"
#include "tests/mpi/support/harness.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/base/base.h"
#endif

static void *library;
static void *context;
static size_t framework_copies = SIZE_MAX;
static struct {
#define DECLARE(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    EVCOLL_EACH_DRIVER_FUNCTION(DECLARE)
} cuda;

static void load(void)
{
    if (context != NULL) {
        return;
    }
    library = dlopen("libcuda.so.1", RTLD_NOW);
    EXPECT(library != NULL, "%s", dlerror());
#define FIND(name, parameters) *(void **) &cuda.name = dlsym(library, #name);
    EVCOLL_EACH_DRIVER_FUNCTION(FIND)
    EXPECT(cuda.cuInit(0) == 0 && cuda.cuDevicePrimaryCtxRetain(&context, 0) == 0, "no GPU");
}

/* Between these calls the thread has no context, as a progress thread has none. */
#define IN_CONTEXT(call)                                                                           \
    (load(),                                                                                       \
     EXPECT(cuda.cuCtxPushCurrent_v2(context) == 0 && cuda.call == 0 &&                            \
                cuda.cuCtxPopCurrent_v2(&(void *){NULL}) == 0,                                     \
            "%s failed", #call),                                                                   \
     OPAL_SUCCESS)

char *evcoll_gpu_allocate(size_t bytes)
{
    evcoll_device_address_t address = 0;
    (void) IN_CONTEXT(cuMemAlloc_v2(&address, bytes));
    return (char *) (uintptr_t) address;
}

void evcoll_gpu_free(char *device)
{
    (void) IN_CONTEXT(cuMemFree_v2((uintptr_t) device));
}

void evcoll_gpu_upload(char *device, const char *host, size_t bytes)
{
    (void) IN_CONTEXT(cuMemcpyHtoD_v2((uintptr_t) device, host, bytes));
}

void evcoll_gpu_download(char *host, const char *device, size_t bytes)
{
    (void) IN_CONTEXT(cuMemcpyDtoH_v2(host, (uintptr_t) device, bytes));
}

void evcoll_gpu_reset(void)
{
    load();
    EXPECT(cuda.cuDevicePrimaryCtxReset_v2(0) == 0, "the reset failed");
    context = NULL;
}

evcoll_standin_t *evcoll_gpu_standin(void)
{
    load();
    return dlsym(library, "standin");
}

size_t evcoll_gpu_framework_copies(void)
{
    return framework_copies;
}

bool evcoll_gpu_is_reachable(void)
{
    return framework_copies != SIZE_MAX ||
           (opal_cuda_support && access("/dev/nvidiactl", F_OK) == 0);
}

#if OMPI_MAJOR_VERSION >= 5

static int check_address(const void *address, int *device, uint64_t *flags)
{
    int type = 0;
    cuda.cuPointerGetAttributes(1, &(int){EVCOLL_CUDA_MEMORY_TYPE}, &(void *){&type},
                                (uintptr_t) address);
    *device = type == EVCOLL_CUDA_DEVICE_MEMORY ? 0 : MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return *device == 0;
}

static int pin(int device, void *memory, size_t bytes)
{
    (void) device;
    return IN_CONTEXT(cuMemHostRegister_v2(memory, bytes, 0));
}

static int create_stream(int device, opal_accelerator_stream_t **stream)
{
    (void) device;
    *stream = OBJ_NEW(opal_accelerator_stream_t);
    return IN_CONTEXT(cuStreamCreate(&(*stream)->stream, 0));
}

#if OMPI_MAJOR_VERSION == 5
static int create_event(int device, opal_accelerator_event_t **event)
{
#else
static int create_event(int device, opal_accelerator_event_t **event, bool shared)
{
    (void) shared;
#endif
    (void) device;
    *event = OBJ_NEW(opal_accelerator_event_t);
    return IN_CONTEXT(cuEventCreate(&(*event)->event, 0));
}

static int record_event(int device, opal_accelerator_event_t *event,
                        opal_accelerator_stream_t *stream)
{
    (void) device;
    return IN_CONTEXT(cuEventRecord(event->event, stream->stream));
}

/* Every other time, it is not there yet. */
static int query_event(int device, opal_accelerator_event_t *event)
{
    static unsigned queries;
    (void) device;
    return queries++ % 2 == 0 ? OPAL_ERR_RESOURCE_BUSY
                              : IN_CONTEXT(cuEventSynchronize(event->event));
}

static int copy(int to_device, int from_device, void *to, const void *from, size_t bytes,
                opal_accelerator_stream_t *stream, opal_accelerator_transfer_type_t type)
{
    int device = 0;
    uint64_t flags = 0;
    const bool upward = type == MCA_ACCELERATOR_TRANSFER_HTOD;
    EXPECT(check_address(to, &device, &flags) == upward && device == to_device &&
               check_address(from, &device, &flags) != upward && device == from_device,
           "a copy is not what it is said to be");
    framework_copies++;
    return IN_CONTEXT(cuMemcpyAsync((uintptr_t) to, (uintptr_t) from, bytes, stream->stream));
}

/* For Open MPI's own messages. */
static int copy_now(int to_device, int from_device, void *to, const void *from, size_t bytes,
                    opal_accelerator_transfer_type_t type)
{
    (void) type;
    uint64_t flags = 0;
    if (check_address(to, &to_device, &flags) && check_address(from, &from_device, &flags)) {
        char *between = evcoll_test_allocate(bytes, 1);
        evcoll_gpu_download(between, from, bytes);
        evcoll_gpu_upload(to, between, bytes);
        free(between);
    } else if (check_address(to, &to_device, &flags)) {
        evcoll_gpu_upload(to, from, bytes);
    } else if (check_address(from, &from_device, &flags)) {
        evcoll_gpu_download(to, from, bytes);
    } else {
        memmove(to, from, bytes);
    }
    return OPAL_SUCCESS;
}

void evcoll_gpu_join_framework(void)
{
    mca_base_component_t *component = &opal_accelerator_base_selected_component.base_version;
    load();
    framework_copies = 0;
    snprintf(component->mca_component_name, sizeof component->mca_component_name, "standin");
    opal_accelerator.check_addr = check_address;
    opal_accelerator.host_register = pin;
    opal_accelerator.create_stream = create_stream;
    opal_accelerator.create_event = create_event;
    opal_accelerator.record_event = record_event;
    opal_accelerator.query_event = query_event;
    opal_accelerator.mem_copy = opal_accelerator.mem_move = copy_now;
    opal_accelerator.mem_copy_async = copy;
}

#else

void evcoll_gpu_join_framework(void)
{
    EXPECT(false, "this Open MPI has no accelerator framework");
}

#endif

/* The part of CUDA's driver interface that evcoll and its tests use. */
#ifndef EVCOLL_TESTS_MPI_GPU_DRIVER_H
#define EVCOLL_TESTS_MPI_GPU_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

typedef unsigned long long evcoll_device_address_t;

#define EVCOLL_EACH_DRIVER_FUNCTION(X)                                                             \
    X(cuInit, (unsigned flags))                                                                    \
    X(cuDeviceGetCount, (int *count))                                                              \
    X(cuCtxSetCurrent, (void *context))                                                            \
    X(cuMemAllocHost_v2, (void **address, size_t bytes))                                           \
    X(cuDevicePrimaryCtxRetain, (void **context, int device))                                      \
    X(cuDevicePrimaryCtxReset_v2, (int device))                                                    \
    X(cuCtxPushCurrent_v2, (void *context))                                                        \
    X(cuCtxPopCurrent_v2, (void **context))                                                        \
    X(cuMemAlloc_v2, (evcoll_device_address_t * address, size_t bytes))                            \
    X(cuMemFree_v2, (evcoll_device_address_t address))                                             \
    X(cuMemcpyHtoD_v2, (evcoll_device_address_t to, const void *from, size_t bytes))               \
    X(cuMemcpyDtoH_v2, (void *to, evcoll_device_address_t from, size_t bytes))                     \
    X(cuPointerGetAttributes,                                                                      \
      (unsigned count, const int *attributes, void **answers, evcoll_device_address_t address))    \
    X(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags))                          \
    X(cuStreamCreate, (void **stream, unsigned flags))                                             \
    X(cuMemcpyAsync,                                                                               \
      (evcoll_device_address_t to, evcoll_device_address_t from, size_t bytes, void *stream))      \
    X(cuEventCreate, (void **event, unsigned flags))                                               \
    X(cuEventRecord, (void *event, void *stream))                                                  \
    X(cuEventSynchronize, (void *event))

enum {
    EVCOLL_CUDA_CONTEXT = 1,
    EVCOLL_CUDA_MEMORY_TYPE = 2,
    EVCOLL_CUDA_HOST_MEMORY = 1,
    EVCOLL_CUDA_DEVICE_MEMORY = 2
};

/* Only the stand-in has this, as "standin". */
typedef struct {
    size_t copies;       /* that have been queued */
    size_t overlapped;   /* of those, behind one that nobody had waited for */
    size_t failing_from; /* if nonzero, the copies from this one on are refused */
    bool of_host;        /* its memory passes for what cuMemCreate takes from the host */
} evcoll_standin_t;

#endif

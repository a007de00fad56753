/* Device memory, from whichever libcuda.so.1 the launch provides. It is first loaded and
 * initialised when one of these is called. */
#ifndef EVCOLL_TESTS_MPI_GPU_GPU_H
#define EVCOLL_TESTS_MPI_GPU_GPU_H

#include <stdbool.h>

#include "tests/mpi/gpu/driver.h"

char *evcoll_gpu_allocate(size_t bytes);
void evcoll_gpu_free(char *device);
void evcoll_gpu_upload(char *device, const char *host, size_t bytes);
void evcoll_gpu_download(char *host, const char *device, size_t bytes);
/* As cudaDeviceReset. */
void evcoll_gpu_reset(void);
/* NULL with a real GPU. */
evcoll_standin_t *evcoll_gpu_standin(void);

/* Inside MPI_Init: gives Open MPI's accelerator framework a component that uses that driver. */
void evcoll_gpu_join_framework(void);
/* How many copies that component has queued; SIZE_MAX if there is none. */
size_t evcoll_gpu_framework_copies(void);
/* Whether Open MPI's own messages can use a GPU's memory. This loads nothing. */
bool evcoll_gpu_is_reachable(void);

#endif

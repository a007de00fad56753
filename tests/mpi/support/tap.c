/* Replaces the PML's isend and irecv. The only test that includes Open MPI's internal headers. */
#include "ompi_config.h"

#include "ompi/constants.h"
#include "ompi/mca/pml/pml.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/base/base.h"
#else
#include "opal/runtime/opal_params.h"
#endif

#include "tests/mpi/support/shim.h"
#include "tests/mpi/support/tap.h"

static evcoll_tap_t tap;
static mca_pml_base_module_t real;

static bool refuses(void)
{
    tap.posts++;
    const bool refused = tap.failing_after != 0 && tap.posts >= tap.failing_after;
    tap.failures += refused;
    return refused;
}

static int tapped_isend(const void *buffer, size_t count, MPI_Datatype type, int peer, int tag,
                        mca_pml_base_send_mode_t mode, MPI_Comm comm, MPI_Request *request)
{
    if (CALLED_BY_EVCOLL()) {
        if (refuses()) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
        int size = 0;
        MPI_Type_size(type, &size);
        tap.bytes_to[peer] += count * (size_t) size;
        mode = tap.synchronous ? MCA_PML_BASE_SEND_SYNCHRONOUS : mode;
    }
    return real.pml_isend(buffer, count, type, peer, tag, mode, comm, request);
}

static int tapped_irecv(void *buffer, size_t count, MPI_Datatype type, int peer, int tag,
                        MPI_Comm comm, MPI_Request *request)
{
    if (CALLED_BY_EVCOLL() && refuses()) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    return real.pml_irecv(buffer, count, type, peer, tag, comm, request);
}

evcoll_tap_t *evcoll_tap_insert(void)
{
    tap = (evcoll_tap_t){0};
    real = mca_pml;
    mca_pml.pml_isend = tapped_isend;
    mca_pml.pml_irecv = tapped_irecv;
    return &tap;
}

void evcoll_tap_remove(void)
{
    mca_pml.pml_isend = real.pml_isend;
    mca_pml.pml_irecv = real.pml_irecv;
}

void evcoll_tap_feign_accelerator(void)
{
#if OMPI_MAJOR_VERSION >= 5
    mca_base_component_t *component = &opal_accelerator_base_selected_component.base_version;
    snprintf(component->mca_component_name, sizeof component->mca_component_name, "feigned");
#else
    opal_cuda_support = true;
#endif
}

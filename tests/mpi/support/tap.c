/* Replaces the PML's isend and irecv. */
#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/constants.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"

#include "tests/mpi/support/shim.h"
#include "tests/mpi/support/tap.h"

static evcoll_tap_t tap;
static mca_pml_base_module_t real;

static bool refuses(int tag)
{
    tap.lowest_tag = tag < tap.lowest_tag ? tag : tap.lowest_tag;
    tap.highest_tag = tag > tap.highest_tag ? tag : tap.highest_tag;
    tap.posts++;
    const bool refused = tap.failing_after != 0 && tap.posts >= tap.failing_after;
    tap.failures += refused;
    return refused;
}

static int count_cancellation(ompi_request_t *request, int complete)
{
    (void) request;
    (void) complete;
    tap.cancelled_sends++;
    return OMPI_SUCCESS;
}

static int tapped_isend(const void *buffer, size_t count, MPI_Datatype type, int peer, int tag,
                        mca_pml_base_send_mode_t mode, MPI_Comm comm, MPI_Request *request)
{
    if (CALLED_BY_EVCOLL()) {
        if (refuses(tag)) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
        int size = 0;
        MPI_Type_size(type, &size);
        tap.bytes_to[peer] += count * (size_t) size;
        mode = tap.synchronous ? MCA_PML_BASE_SEND_SYNCHRONOUS : mode;
    }
    const int error = real.pml_isend(buffer, count, type, peer, tag, mode, comm, request);
    if (error == OMPI_SUCCESS && tap.failing_after != 0 && !REQUEST_COMPLETE(*request)) {
        (*request)->req_cancel = count_cancellation;
    }
    return error;
}

static int tapped_irecv(void *buffer, size_t count, MPI_Datatype type, int peer, int tag,
                        MPI_Comm comm, MPI_Request *request)
{
    if (CALLED_BY_EVCOLL() && refuses(tag)) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    return real.pml_irecv(buffer, count, type, peer, tag, comm, request);
}

evcoll_tap_t *evcoll_tap_insert(void)
{
    tap = (evcoll_tap_t){.lowest_tag = INT_MAX, .highest_tag = INT_MIN};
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

int evcoll_tap_limit_tags(int largest)
{
    const int before = mca_pml.pml_max_tag;
    mca_pml.pml_max_tag = largest;
    return before;
}

volatile int32_t *evcoll_tap_tag_counter(MPI_Comm comm)
{
    return (volatile int32_t *) &comm->c_nbc_tag;
}

int evcoll_tap_last_counted_tag(void)
{
    return MCA_COLL_BASE_TAG_NONBLOCKING_END;
}

uintptr_t evcoll_tap_waits(void)
{
    const ompi_request_fns_t *now = &ompi_request_functions;
    return (uintptr_t) now->req_wait + (uintptr_t) now->req_wait_all +
           (uintptr_t) now->req_wait_any + (uintptr_t) now->req_wait_some;
}

bool evcoll_tap_waits_are_stock(void)
{
    const ompi_request_fns_t *now = &ompi_request_functions;
    return !evcoll_shim_is_evcoll((void *) now->req_wait) &&
           !evcoll_shim_is_evcoll((void *) now->req_wait_all) &&
           !evcoll_shim_is_evcoll((void *) now->req_wait_any) &&
           !evcoll_shim_is_evcoll((void *) now->req_wait_some);
}

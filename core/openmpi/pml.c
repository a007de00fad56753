/* Sends and receives bytes through the PML. Its requests are polled: their completion callbacks are
 * neither atomic nor deferred. */
#include "core/openmpi/pml.h"

#include "ompi/errhandler/errcode-internal.h"

enum {
    LOWEST_24_BIT_TAG = -((1 << 23) - 1)
};

/* Negative tags belong to collectives. Open MPI's blocking ones and a few fixed uses lie just below
 * zero, and its nonblocking ones count down from there to about -2^30. Further down are those of
 * the neighbourhood collectives, UCC and hcoll. So evcoll takes the last quarter of the nonblocking
 * range, as far as the PML tells that from the program's tags:
 *
 *   ob1, psm, psm2, ofi   32 bits; the largest tag is 2^30 or more
 *   ucx                   24 bits, with a sign
 *   portals4              24 bits, all offered to the program, though MPI_ANY_TAG matches only 23
 *   ofi, one layout       20 bits, with a sign
 *
 * Cut to 24 or 20 bits, the deeper tags of Open MPI lie next to zero too. */
static int lowest_tag(void)
{
    const int lowest = -mca_pml.pml_max_tag;
    if (lowest <= MCA_COLL_BASE_TAG_NONBLOCKING_END) {
        return MCA_COLL_BASE_TAG_NONBLOCKING_END;
    }
    return lowest > LOWEST_24_BIT_TAG ? lowest : LOWEST_24_BIT_TAG;
}

static int tags(void)
{
    return -lowest_tag() / 4;
}

/* The margin is for calls that Open MPI starts while one of evcoll's is running. */
int evcoll_pml_counter_limit(void)
{
    return lowest_tag() + tags() + tags() / 4;
}

static evcoll_info_text_t ignore_promise(opal_infosubscriber_t *comm, evcoll_info_text_t key,
                                         evcoll_info_text_t value)
{
    (void) key;
    ((ompi_communicator_t *) comm)->c_assertions &= ~(uint32_t) OMPI_COMM_ASSERT_NO_ANY_SOURCE;
    return value;
}

/* If the program promises to post no wildcard receives, ob1 stops matching them, ours included.
 * That only saves it a look at a list, so undo it, now and whenever the promise is made again. */
static void allow_wildcards(void *comm)
{
    opal_infosubscribe_subscribe(comm, "mpi_assert_no_any_source", "false", ignore_promise);
}

/* Negative, as transports report failures. */
static int failure(int error)
{
    return -ompi_errcode_get_mpi_code(error);
}

static int test(evcoll_transport_t *self, void *handle, size_t *sent)
{
    (void) self;
    ompi_request_t *request = handle;
    if (!REQUEST_COMPLETE(request)) {
        return EVCOLL_PENDING;
    }
    opal_atomic_rmb(); /* another thread may have delivered the data */
    int error = request->req_status.MPI_ERROR;
    if (sent != NULL && (error == MPI_SUCCESS || error == MPI_ERR_TRUNCATE)) {
        *sent = error == MPI_SUCCESS ? request->req_status._ucount : *sent + 1;
        error = MPI_SUCCESS;
    }
    ompi_request_free(&request);
    return error == MPI_SUCCESS ? EVCOLL_OK : failure(error);
}

static int send_message(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    const mca_pml_base_send_mode_t mode =
        message->synchronous ? MCA_PML_BASE_SEND_SYNCHRONOUS : MCA_PML_BASE_SEND_STANDARD;
    ompi_request_t *request = NULL;
    const int error = MCA_PML_CALL(isend(message->address, message->bytes, MPI_BYTE, message->peer,
                                         lowest_tag() + message->tag, mode,
                                         evcoll_endpoint_comm(self), &request));
    *handle = request;
    return error == OMPI_SUCCESS ? test(self, request, NULL) : failure(error);
}

static int receive_message(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    const int source = message->peer == EVCOLL_ANY_PEER ? MPI_ANY_SOURCE : message->peer;
    ompi_request_t *request = NULL;
    const int error =
        MCA_PML_CALL(irecv(message->address, message->bytes, MPI_BYTE, source,
                           lowest_tag() + message->tag, evcoll_endpoint_comm(self), &request));
    *handle = request;
    return error == OMPI_SUCCESS ? EVCOLL_PENDING : failure(error);
}

/* Asking to cancel a send would gain nothing, and Open MPI 6.0 would print a warning. */
static void abandon(evcoll_transport_t *self, void *handle, bool sends)
{
    (void) self;
    ompi_request_t *request = handle;
    if (!sends && !REQUEST_COMPLETE(request)) {
        ompi_request_cancel(request);
    }
    ompi_request_free(&request);
}

static int probe(void *comm, int tag)
{
    int found = 0;
    ompi_status_public_t status;
    const int error =
        MCA_PML_CALL(iprobe(MPI_ANY_SOURCE, lowest_tag() + tag, comm, &found, &status));
    return error == OMPI_SUCCESS && found ? status.MPI_SOURCE : EVCOLL_NO_PEER;
}

static void retain(void *comm)
{
    OBJ_RETAIN((ompi_communicator_t *) comm);
}

static void release(void *comm)
{
    ompi_communicator_t *communicator = comm;
    OBJ_RELEASE(communicator);
}

static uint32_t job_rank(const void *comm, int rank)
{
    return ompi_group_get_proc_name(((const ompi_communicator_t *) comm)->c_local_group, rank).vpid;
}

/* Nobody has a communicator before all its ranks have entered it in this table. The larger ids of
 * sessions have no place there. */
static bool id_in_use(uint64_t id)
{
    return id > INT_MAX || opal_pointer_array_get_item(&ompi_mpi_communicators, (int) id) != NULL;
}

void evcoll_pml_provide(evcoll_library_t *library)
{
    library->messages = (evcoll_transport_t){
        .send = send_message, .receive = receive_message, .test = test, .abandon = abandon};
    library->tags = tags;
    library->probe = probe;
    library->allow_wildcards = allow_wildcards;
    library->retain = retain;
    library->release = release;
    library->job_rank = job_rank;
    library->id_in_use = id_in_use;
}

/* The path of a call: to the engine, to the fallback module, or nowhere. */
#include "core/openmpi/dispatch.h"

#include <errno.h>

#include "core/openmpi/device_poll.h"
#include "core/openmpi/pml.h"
#include "core/openmpi/request.h"
#include "core/openmpi/stack.h"
#include "core/openmpi/waits.h"
#include "core/runtime/decisions.h"
#include "core/runtime/request.h"
#include "core/runtime/settings.h"

/* With their values in sight, the compiler gives each entry point only the tests that its
 * collective needs, which takes a quarter off what a small call spends here. */
#include "core/collective/descriptors.c" // NOLINT(bugprone-suspicious-include)

/* Blocking calls have no request, and only persistent ones have an info. */
typedef struct {
    evcoll_module_t *module;
    evcoll_collective_t collective;
    evcoll_mode_t mode;
    ompi_request_t **request;
    ompi_info_t *info;
    evcoll_buffers_t buffers;
    bool polled; /* the ranks have found that the call stays with evcoll */
} invocation_t;

EVCOLL_INLINE int call_fallback(const invocation_t *given, const evcoll_arguments_t *arguments)
{
    const evcoll_fallback_t *slots = &given->module->fallback;
    ompi_communicator_t *comm = given->module->comm;
#define CALL(name, ...)                                                                            \
    given->mode == EVCOLL_BLOCKING ? slots->name(__VA_ARGS__, slots->name##_module)                \
    : given->mode == EVCOLL_NONBLOCKING                                                            \
        ? slots->i##name(__VA_ARGS__, given->request, slots->i##name##_module)                     \
        : slots->name##_init(__VA_ARGS__, given->info, given->request, slots->name##_init_module)
#define CASE(constant, name, Blocking, Nonblocking, SIGNATURE)                                     \
    case constant:                                                                                 \
        return CALL(name, EVCOLL_ARGUMENTS_##SIGNATURE(arguments, comm));
    switch (given->collective) {
        EVCOLL_EACH_COLLECTIVE(CASE)
    default:
        return MPI_ERR_INTERN;
    }
}

static const evcoll_choice_t stock = {0};

static int call_fallback_of_any_kind(const invocation_t *given, const evcoll_arguments_t *arguments)
{
    return call_fallback(given, arguments);
}

/* With `correct`, an operation that Open MPI would get wrong is replaced by evcoll's. */
static int hand_over(const invocation_t *given, bool correct)
{
    evcoll_communicator_t *state = &given->module->state;
    evcoll_arguments_t arguments = *given->buffers.arguments;
    if (correct && arguments.op != NULL) {
        arguments.op = evcoll_corrected_op(arguments.op);
    }
    atomic_fetch_add_explicit(&state->stock_calls[given->collective], 1, memory_order_relaxed);
    const int error = call_fallback_of_any_kind(given, &arguments);
    /* Afterwards, since some of Open MPI's algorithms call other collectives, which come here. */
    atomic_store_explicit(&state->last_choice, &stock, memory_order_relaxed);
    return error;
}

/* In a gatherv or scatterv: all of this rank's blocks have an empty datatype. */
EVCOLL_INLINE bool counts_nothing(evcoll_collective_t collective,
                                  const evcoll_arguments_t *arguments, int rank)
{
    if (evcoll_lengths(collective) != EVCOLL_PRIVATE_LENGTHS || !evcoll_has_root(collective)) {
        return false;
    }
    const bool sends =
        evcoll_descriptors[collective]->input.block_per_rank == (rank == arguments->root);
    const ompi_datatype_t *type = sends ? arguments->send_type : arguments->receive_type;
    return type != NULL && type->super.size == 0;
}

/* Open MPI 4.1 would have a message for such a block, and none where its other end counts 0. */
static int hand_over_nothing(const invocation_t *given)
{
    int *zeros = calloc((size_t) given->buffers.ranks, sizeof *zeros);
    if (zeros == NULL) {
        return MPI_ERR_NO_MEM;
    }
    evcoll_arguments_t arguments = *given->buffers.arguments;
    arguments.send_count = arguments.receive_count = 0;
    arguments.send_counts = arguments.receive_counts = EVCOLL_COUNTS_FROM(zeros);
    invocation_t emptied = *given;
    emptied.buffers.arguments = &arguments;
    const int error = hand_over(&emptied, false);
    free(zeros);
    return error;
}

static int hand_over_undecided(const invocation_t *given, bool correct, const char *reason)
{
    if (!evcoll_settings.report) {
        return hand_over(given, correct);
    }
    const size_t bytes = given->buffers.block_bytes;
    const evcoll_row_key_t key = evcoll_unplanned_key(
        given->collective, given->mode, bytes, given->module->state.voter.ranks,
        evcoll_component_below(given->module->comm, given->collective, given->mode), reason);
    const evcoll_visit_t visit = evcoll_visit_unplanned(&key, bytes);
    return evcoll_follow_visit(&visit, hand_over(given, correct), given->request);
}

static int hand_over_as_decided(const invocation_t *given, const evcoll_cached_decision_t *decision)
{
    /* Whoever names stock gets it as it is. So does a job that evcoll has left, with a notice:
     * some of its ranks may have no plugins. */
    const evcoll_communicator_t *state = &given->module->state;
    const bool may_correct = !decision->explicit && state->job->disabled_reason == NULL;
    const bool correct = may_correct && decision->kind.stock_is_wrong;
    const evcoll_arguments_t *arguments = given->buffers.arguments;
    const bool nothing = may_correct && given->mode == EVCOLL_BLOCKING &&
                         counts_nothing(given->collective, arguments, state->voter.rank);
    const evcoll_visit_t visit =
        decision->tally == NULL ? (evcoll_visit_t){0}
                                : evcoll_visit_with(decision->tally, given->buffers.block_bytes,
                                                    arguments->root == state->voter.rank);
    const int error = nothing ? hand_over_nothing(given) : hand_over(given, correct);
    return evcoll_follow_visit(&visit, error, given->request);
}

/* While it creates a communicator, Open MPI makes nonblocking calls of these shapes from progress
 * callbacks. They come at different points of each rank's sequence, and even in the middle of other
 * calls, so they must not touch the module's state. A user's calls cannot be told from them. */
static bool may_be_internal(const invocation_t *given)
{
    const evcoll_arguments_t *arguments = given->buffers.arguments;
    if (given->mode != EVCOLL_NONBLOCKING || given->buffers.block_bytes != sizeof(int)) {
        return false;
    }
    /* Without an operation, ranks may differ in their datatypes. */
    return given->collective == EVCOLL_BCAST ||
           ((given->collective == EVCOLL_REDUCE || given->collective == EVCOLL_ALLREDUCE) &&
            (arguments->op == MPI_MIN || arguments->op == MPI_MAX) &&
            arguments->send_type == MPI_INT);
}

/* The bindings skip such a call on ranks that give a count of zero, though not on those that give
 * an empty datatype. So it must leave no trace. */
static int serve_empty(const invocation_t *given)
{
    const evcoll_job_t *job = evcoll_job();
    if (job == NULL) {
        return MPI_ERR_NO_MEM;
    }
    if (job->disabled_reason != NULL || evcoll_spans_jobs(given->module->comm)) {
        return call_fallback_of_any_kind(given, given->buffers.arguments);
    }
    if (given->mode == EVCOLL_PERSISTENT) {
        return ompi_request_persistent_noop_create(given->request);
    }
    if (given->mode == EVCOLL_NONBLOCKING) {
        *given->request = &ompi_request_empty;
    }
    return MPI_SUCCESS;
}

static int fail(evcoll_communicator_t *state, int status)
{
    return evcoll_mpi_error(evcoll_communicator_fail(state, status));
}

static int serve_blocking(evcoll_module_t *module, const evcoll_buffers_t *buffers,
                          const evcoll_cached_decision_t *decision, evcoll_call_t *call)
{
    evcoll_communicator_t *state = &module->state;
    evcoll_staging_t staging;
    if (!evcoll_staging_init(&staging, call, buffers)) {
        evcoll_staging_destroy(&staging);
        return fail(state, EVCOLL_NO_MEMORY);
    }
    if (OPAL_UNLIKELY(staging.view.device != NULL) && decision->devices != NULL) {
        decision->devices->suited |= evcoll_suits_open_mpi(&staging, call);
    }
    const int status = evcoll_run_blocking(state, decision, call);
    const int error = evcoll_staging_finish(&staging, status);
    evcoll_staging_destroy(&staging);
    return error;
}

static int serve_request(const invocation_t *given, const evcoll_cached_decision_t *decision,
                         const evcoll_call_t *call)
{
    evcoll_communicator_t *state = &given->module->state;
    size_t block = EVCOLL_NO_BLOCK;
    int status = EVCOLL_OK;
    if (given->mode == EVCOLL_PERSISTENT) {
        status = evcoll_request_reserve(state, &block);
        if (status == EVCOLL_OK && block == EVCOLL_NO_BLOCK) {
            return hand_over_undecided(given, decision->kind.stock_is_wrong,
                                       "the communicator has no tags left");
        }
    }
    if (status == EVCOLL_OK) {
        status = evcoll_mpi_request_create(given->module, decision, call, &given->buffers, block,
                                           given->request);
    }
    return status == EVCOLL_OK ? MPI_SUCCESS : fail(state, status);
}

EVCOLL_INLINE evcoll_reduction_t reduction_of(evcoll_module_t *module,
                                              evcoll_collective_t collective,
                                              const evcoll_arguments_t *arguments)
{
    if (arguments->op == NULL) {
        /* In place, as all ranks are or none, Open MPI's alltoallv and alltoallw count a block's
         * bytes in an int. */
        const bool overflows = evcoll_lengths(collective) == EVCOLL_PRIVATE_LENGTHS &&
                               !evcoll_has_root(collective) && arguments->send == MPI_IN_PLACE;
        return (evcoll_reduction_t){NULL, EVCOLL_ANY_ORDER, overflows, false};
    }
    if (OPAL_UNLIKELY(arguments->op != module->op || arguments->send_type != module->type)) {
        module->reduction = evcoll_classify_reduction(arguments->op, arguments->send_type);
        module->op = module->reduction.kernel != NULL ? arguments->op : NULL;
        module->type = arguments->send_type;
    }
    return module->reduction;
}

EVCOLL_INLINE evcoll_call_kind_t kind_of(evcoll_mode_t mode, evcoll_reduction_t reduction)
{
    return (evcoll_call_kind_t){mode, reduction.order, reduction.stock_is_wrong,
                                reduction.symmetric};
}

static int serve_learning(const invocation_t *given, const evcoll_cached_decision_t *decision,
                          evcoll_call_t *call)
{
    evcoll_communicator_t *state = &given->module->state;
    evcoll_attempt_t attempt;
    if (evcoll_begin_attempt(state, decision, &attempt) != EVCOLL_OK) {
        return evcoll_mpi_error(state->status);
    }
    const int error = decision->choice.algorithm == NULL
                          ? hand_over_as_decided(given, decision)
                          : serve_blocking(given->module, &given->buffers, decision, call);
    const int status = evcoll_end_attempt(state, &attempt, error != MPI_SUCCESS);
    return status == EVCOLL_OK ? error : evcoll_mpi_error(status);
}

static int serve(const invocation_t *given);

static int serve_poll(evcoll_module_t *module, evcoll_collective_t collective,
                      const evcoll_arguments_t *arguments)
{
    const evcoll_voter_t *place = &module->state.voter;
    return serve(&(invocation_t){
        module, collective, EVCOLL_BLOCKING,
        .buffers = evcoll_buffers_of(collective, arguments, place->rank, place->ranks)});
}

/* The poll is a call too, so the decision does not outlast it. */
static int poll_and_serve(invocation_t given, const evcoll_call_t *call)
{
    bool for_open_mpi = false;
    const int error = evcoll_poll_devices(given.module, given.mode, &given.buffers, *call,
                                          serve_poll, &for_open_mpi);
    if (error != MPI_SUCCESS) {
        return error;
    }
    given.polled = true;
    if (!for_open_mpi) {
        return serve(&given);
    }
    return given.mode == EVCOLL_BLOCKING &&
                   counts_nothing(given.collective, given.buffers.arguments, given.buffers.rank)
               ? hand_over_nothing(&given)
               : hand_over_undecided(&given, false, "the buffers are on GPUs");
}

static int serve(const invocation_t *given)
{
    evcoll_module_t *module = given->module;
    evcoll_communicator_t *state = &module->state;
    const evcoll_arguments_t *arguments = given->buffers.arguments;
    if (state->status != EVCOLL_OK) {
        return evcoll_mpi_error(state->status);
    }
    if (may_be_internal(given)) {
        return hand_over_undecided(given, false,
                                   "Open MPI makes such calls itself, to create communicators");
    }
    /* A root cannot count on the other ranks to see that too. */
    if (given->buffers.uneven && !evcoll_has_root(given->collective)) {
        return hand_over_undecided(given, false, "the blocks sent and received differ in size");
    }
    if (given->buffers.block_bytes == 0 && evcoll_has_data(given->collective) &&
        evcoll_lengths(given->collective) != EVCOLL_PRIVATE_LENGTHS) {
        return serve_empty(given);
    }
    const int status = evcoll_module_is_current(module) ? EVCOLL_OK : evcoll_module_update(module);
    if (status != EVCOLL_OK) {
        return fail(state, status);
    }
    /* Ballots go by this count, so it must not depend on the path that a rank takes. */
    if (!given->polled) {
        evcoll_voter_pass(&state->voter);
    }
    const evcoll_reduction_t reduction = reduction_of(module, given->collective, arguments);
    evcoll_call_t call = evcoll_call_of(given->collective, arguments, &given->buffers, reduction);
    const evcoll_cached_decision_t *decision =
        evcoll_decide_call(state, call.collective, kind_of(given->mode, reduction), call.bytes);
    if (decision == NULL) {
        return evcoll_mpi_error(state->status);
    }
    if (OPAL_UNLIKELY(decision->devices != NULL) && !given->polled) {
        return poll_and_serve(*given, &call);
    }
    if (OPAL_UNLIKELY(decision->lesson != NULL) && given->mode == EVCOLL_BLOCKING) {
        return serve_learning(given, decision, &call);
    }
    if (decision->choice.algorithm == NULL) {
        return hand_over_as_decided(given, decision);
    }
    return given->mode == EVCOLL_BLOCKING ? serve_blocking(module, &given->buffers, decision, &call)
                                          : serve_request(given, decision, &call);
}

EVCOLL_INLINE int dispatch(evcoll_module_t *module, evcoll_collective_t collective,
                           evcoll_mode_t mode, evcoll_arguments_t arguments,
                           ompi_request_t **request, ompi_info_t *info)
{
    const evcoll_voter_t *place = &module->state.voter;
    const evcoll_buffers_t buffers =
        evcoll_buffers_of(collective, &arguments, place->rank, place->ranks);
    const int saved_errno = errno;
    const int error =
        serve(&(invocation_t){module, collective, mode, request, info, buffers, false});
    errno = saved_errno;
    return error;
}

/* A short cut for a blocking call that is like the last and needs no staging. */
EVCOLL_INLINE int dispatch_blocking(evcoll_module_t *module, evcoll_collective_t collective,
                                    evcoll_arguments_t arguments)
{
    evcoll_communicator_t *state = &module->state;
    const evcoll_cached_decision_t *decision = state->decisions[collective];
    const bool counted = evcoll_lengths(collective) != EVCOLL_EQUAL_LENGTHS;
    const evcoll_buffers_t buffers =
        evcoll_buffers_of(collective, &arguments, state->voter.rank, state->voter.ranks);
    const evcoll_reduction_t reduction = reduction_of(module, collective, &arguments);
    evcoll_call_t call = evcoll_call_of(collective, &arguments, &buffers, reduction);
    if (OPAL_UNLIKELY(
            decision == NULL ||
            !evcoll_decision_serves(decision, kind_of(EVCOLL_BLOCKING, reduction), call.bytes))) {
        return dispatch(module, collective, EVCOLL_BLOCKING, arguments, NULL, NULL);
    }
    if (OPAL_UNLIKELY((decision->choice.algorithm == NULL &&
                       (reduction.stock_is_wrong ||
                        counts_nothing(collective, &arguments, state->voter.rank))) ||
                      (evcoll_lengths(collective) == EVCOLL_SHARED_LENGTHS && call.bytes == 0) ||
                      !evcoll_module_is_current(module) ||
                      (arguments.op != NULL && call.combine == NULL) ||
                      evcoll_needs_staging(&buffers, &call))) {
        evcoll_decision_take_back(decision);
        return dispatch(module, collective, EVCOLL_BLOCKING, arguments, NULL, NULL);
    }
    evcoll_voter_pass(&state->voter);
    if (decision->choice.algorithm == NULL) {
        state->repeated_stock_calls[collective]++;
        evcoll_tally_t *tally = decision->tally;
        evcoll_visit_t visit;
        if (OPAL_UNLIKELY(tally != NULL)) {
            visit = evcoll_visit_with(tally, call.bytes, arguments.root == state->voter.rank);
        }
        const int error = call_fallback(
            &(invocation_t){.module = module, .collective = collective, .mode = EVCOLL_BLOCKING},
            &arguments);
        if (OPAL_UNLIKELY(tally != NULL)) {
            evcoll_visit_end(&visit);
        }
        atomic_store_explicit(&state->last_choice, &stock, memory_order_relaxed);
        return error;
    }
    const int saved_errno = errno;
    evcoll_stretch_t stretches[EVCOLL_FEW_STRETCHES];
    if (counted && !evcoll_take_as_is(&call, &buffers, stretches)) {
        const int error = serve_blocking(module, &buffers, decision, &call);
        errno = saved_errno;
        return error;
    }
    const int status = evcoll_run_blocking(state, decision, &call);
    errno = saved_errno;
    return OPAL_LIKELY(status == EVCOLL_OK) ? MPI_SUCCESS : evcoll_mpi_error(status);
}

/* Each kind of argument list as parameters, and as the members of an evcoll_arguments_t. */
#define PARAMETERS_NO_DATA
#define MEMBERS_NO_DATA NULL, 0, NULL, NULL, 0, NULL, NULL, .root = 0
#define PARAMETERS_ROOTED_BUFFER void *data, EVCOLL_COUNT count, ompi_datatype_t *type, int root,
#define MEMBERS_ROOTED_BUFFER data, count, type, data, count, type, NULL, .root = root
#define PARAMETERS_REDUCTION                                                                       \
    const void *in, void *out, EVCOLL_COUNT count, ompi_datatype_t *type, ompi_op_t *op,
#define MEMBERS_REDUCTION in, count, type, out, count, type, op, .root = 0
#define PARAMETERS_ROOTED_REDUCTION PARAMETERS_REDUCTION int root,
#define MEMBERS_ROOTED_REDUCTION in, count, type, out, count, type, op, .root = root
#define PARAMETERS_BLOCKS                                                                          \
    const void *in, EVCOLL_COUNT in_count, ompi_datatype_t *in_type, void *out,                    \
        EVCOLL_COUNT out_count, ompi_datatype_t *out_type,
#define MEMBERS_BLOCKS in, in_count, in_type, out, out_count, out_type, NULL, .root = 0
#define PARAMETERS_ROOTED_BLOCKS PARAMETERS_BLOCKS int root,
#define MEMBERS_ROOTED_BLOCKS in, in_count, in_type, out, out_count, out_type, NULL, .root = root
#define PARAMETERS_COUNTED_REDUCTION                                                               \
    const void *in, void *out, EVCOLL_COUNTS counts, ompi_datatype_t *type, ompi_op_t *op,
#define MEMBERS_COUNTED_REDUCTION in, 0, type, out, 0, type, op, .receive_counts = counts

/* The v and w forms, side by side. */
#define ONE_IN const void *in, EVCOLL_COUNT in_count, ompi_datatype_t *in_type,
#define ONE_OUT void *out, EVCOLL_COUNT out_count, ompi_datatype_t *out_type,
#define MANY_IN const void *in, EVCOLL_COUNTS in_counts, EVCOLL_DISPLACEMENTS in_places,
#define MANY_OUT void *out, EVCOLL_COUNTS out_counts, EVCOLL_DISPLACEMENTS out_places,
#define FROM_MANY .send = in, .send_counts = in_counts, .send_displacements = in_places
#define TO_MANY .receive = out, .receive_counts = out_counts, .receive_displacements = out_places

#define PARAMETERS_COUNTED_OUTPUT ONE_IN MANY_OUT ompi_datatype_t *out_type,
#define MEMBERS_COUNTED_OUTPUT in, in_count, in_type, TO_MANY, .receive_type = out_type
#define PARAMETERS_ROOTED_COUNTED_OUTPUT PARAMETERS_COUNTED_OUTPUT int root,
#define MEMBERS_ROOTED_COUNTED_OUTPUT MEMBERS_COUNTED_OUTPUT, .root = root
#define PARAMETERS_ROOTED_COUNTED_INPUT MANY_IN ompi_datatype_t *in_type, ONE_OUT int root,
#define MEMBERS_ROOTED_COUNTED_INPUT                                                               \
    FROM_MANY, .send_type = in_type, out, out_count, out_type, .root = root
#define PARAMETERS_COUNTED_BLOCKS                                                                  \
    MANY_IN ompi_datatype_t *in_type, MANY_OUT ompi_datatype_t *out_type,
#define MEMBERS_COUNTED_BLOCKS FROM_MANY, TO_MANY, .send_type = in_type, .receive_type = out_type
#define PARAMETERS_TYPED_BLOCKS                                                                    \
    MANY_IN ompi_datatype_t *const *in_types, MANY_OUT ompi_datatype_t *const *out_types,
#define MEMBERS_TYPED_BLOCKS FROM_MANY, TO_MANY, .send_types = in_types, .receive_types = out_types

#define ENTRY_POINTS(constant, name, Blocking, Nonblocking, SIGNATURE)                             \
    static int name(PARAMETERS_##SIGNATURE ompi_communicator_t *comm,                              \
                    mca_coll_base_module_t *module)                                                \
    {                                                                                              \
        (void) comm;                                                                               \
        return dispatch_blocking((evcoll_module_t *) module, constant,                             \
                                 (evcoll_arguments_t){MEMBERS_##SIGNATURE});                       \
    }                                                                                              \
    static int i##name(PARAMETERS_##SIGNATURE ompi_communicator_t *comm, ompi_request_t **request, \
                       mca_coll_base_module_t *module)                                             \
    {                                                                                              \
        (void) comm;                                                                               \
        return dispatch((evcoll_module_t *) module, constant, EVCOLL_NONBLOCKING,                  \
                        (evcoll_arguments_t){MEMBERS_##SIGNATURE}, request, NULL);                 \
    }                                                                                              \
    static int name##_init(PARAMETERS_##SIGNATURE ompi_communicator_t *comm, ompi_info_t *info,    \
                           ompi_request_t **request, mca_coll_base_module_t *module)               \
    {                                                                                              \
        (void) comm;                                                                               \
        return dispatch((evcoll_module_t *) module, constant, EVCOLL_PERSISTENT,                   \
                        (evcoll_arguments_t){MEMBERS_##SIGNATURE}, request, info);                 \
    }
EVCOLL_EACH_COLLECTIVE(ENTRY_POINTS)

#define EVCOLL_SLOT(slot)                                                                          \
    module->fallback.slot = table->coll_##slot;                                                    \
    module->fallback.slot##_module = table->coll_##slot##_module;                                  \
    if (table->coll_##slot != NULL) {                                                              \
        EVCOLL_OFFER(&module->super, table, slot, slot);                                           \
    }

void evcoll_take_slots(evcoll_module_t *module, mca_coll_base_comm_coll_t *table)
{
    EVCOLL_EACH_COLLECTIVE(EVCOLL_SLOTS)
}

/* What each rank does, as a legal MPI program might, and what it checks when a call ends. */
#include "core/engine/numbers.h"
#include "tests/model/payload.h"
#include "tests/model/world.h"

/* The `owner` of an operation. */
typedef struct {
    evcoll_operation_t *operation; /* NULL if persistent */
    int context;
    int call; /* unless persistent */
} ticket_t;

static model_world_t *const world = &model_world;
static ticket_t tickets[MODEL_MOST_RANKS][MODEL_MOST_CALLS];
static evcoll_pool_t *pools[MODEL_MOST_RANKS];
static evcoll_mapping_t mappings[MODEL_MOST_RANKS][MODEL_MOST_RANKS];

static bool has_payload(void)
{
    return !world->conditions->geometry.hollow;
}

/* On all ranks that have one. */
static bool results_are_alike(const evcoll_call_t *call)
{
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[call->collective];
    const evcoll_origin_t a = descriptor->origin((evcoll_result_block_t){0, 0, 0, 2});
    const evcoll_origin_t b = descriptor->origin((evcoll_result_block_t){1, 0, 0, 2});
    return a.first == b.first && a.end == b.end && a.block == b.block;
}

static void check_result(int index, const evcoll_call_t *call)
{
    if (!evcoll_has_data(call->collective) && world->started[index] < world->job->ranks) {
        model_fail(MODEL_EARLY_EXIT, "leaves call %d before all have entered", index);
    }
    if (!has_payload()) {
        return;
    }
    evcoll_error_t error;
    uint64_t association = 0;
    const model_verdict_t verdict =
        model_verify(world->job, index, world->running->rank, call, &association, &error);
    if (verdict != MODEL_RIGHT) {
        model_fail(verdict == MODEL_WRONG_ORDER ? MODEL_OUT_OF_ORDER : MODEL_WRONG_RESULT,
                   "call %d: %s", index, error.text);
    }
    if (evcoll_reduces(call->collective) && !results_are_alike(call)) {
        world->digests[index] += association;
        if (world->finished[index] + 1 == world->job->ranks && !world->out_of_step) {
            world->outcome.association[index] = world->digests[index];
        }
        return;
    }
    uint64_t *agreed = &world->outcome.association[index];
    if (association != 0 && *agreed != 0 && association != *agreed) {
        model_fail(MODEL_DISAGREEMENT, "call %d is bracketed differently on another rank", index);
    }
    *agreed |= association;
}

static void check_status(const model_endpoint_t *endpoint, int index, int status)
{
    const bool explained =
        status == endpoint->injected || (status == EVCOLL_NO_MEMORY && world->running->starved);
    if (status != EVCOLL_OK && !explained) {
        model_fail(MODEL_WRONG_STATUS, "call %d returns %d for no reason", index, status);
    }
    if (status == EVCOLL_OK && endpoint->failed) {
        model_fail(MODEL_WRONG_STATUS, "call %d succeeds after a failure", index);
    }
}

static bool all_have_finished(int calls)
{
    for (int call = calls - 1; call >= 0; call--) {
        if (world->finished[call] < world->job->ranks) {
            return false;
        }
    }
    return true;
}

static void end_rests(void)
{
    for (model_rank_t *rank = world->ranks; rank < world->ranks + world->job->ranks; rank++) {
        if (rank->state == MODEL_RESTING && all_have_finished(rank->issued)) {
            model_make_runnable(rank);
        }
    }
}

static evcoll_call_t begin_call(int index)
{
    model_rank_t *self = world->running;
    const evcoll_call_t call = model_user_call(index);
    MODEL_TRACE("starts call %d", index);
    self->progress[index] = MODEL_STARTED;
    self->endpoint[world->job->call[index].context].latest = index;
    self->issued++;
    if (++self->outstanding > world->outcome.most_outstanding) {
        world->outcome.most_outstanding = self->outstanding;
    }
    world->started[index]++;
    if (has_payload()) {
        model_fill(world->job, index, self->rank, &call);
    }
    return model_viewed_call(index);
}

static void end_call(int index, int status)
{
    model_rank_t *self = world->running;
    model_endpoint_t *endpoint = &self->endpoint[world->job->call[index].context];
    const evcoll_call_t call = model_user_call(index);
    MODEL_TRACE("ends call %d with status %d", index, status);
    if (self->progress[index] != MODEL_STARTED) {
        model_fail(MODEL_WRONG_STATUS, "call %d ends twice", index);
    }
    check_status(endpoint, index, status);
    if (status != EVCOLL_OK) {
        endpoint->failed = true;
        world->out_of_step = true;
    }
    const size_t extent = model_extent(&world->job->call[index], world->job->ranks);
    const bool apart = !model_is_in_place(&world->job->call[index], self->rank, world->job->ranks);
    model_check_unclaimed(call.input, call.input != NULL && apart ? extent : 0);
    model_check_unclaimed(call.output, call.output == NULL ? 0 : extent);
    if (status == EVCOLL_OK) {
        check_result(index, &call);
    }
    self->progress[index] = status == EVCOLL_OK ? MODEL_FINISHED : MODEL_FAILED;
    self->outstanding--;
    if (++world->finished[index] == world->job->ranks) {
        end_rests();
    }
}

static void finished(void *owner, int status)
{
    const ticket_t *ticket = owner;
    const int latest = world->running->endpoint[ticket->context].latest;
    end_call(ticket->context == 0 ? ticket->call : latest, status);
    if (ticket->context == 0) {
        (void) model_learn_from(ticket->call);
    }
    if (ticket->operation != NULL) {
        evcoll_operation_free(ticket->operation);
    }
}

static bool advance(int context, evcoll_idle_t *idle)
{
    model_rank_t *self = world->running;
    const bool could_block = self->may_block;
    self->may_block = false;
    self->may_allocate = context == 0 || context == world->poll_context;
    const bool moved = evcoll_advance(self->endpoint[context].context, idle);
    self->may_allocate = true;
    self->may_block = could_block;
    return moved;
}

/* As a program does whose MPI_Ibcast or MPI_Comm_dup has failed. */
static void give_up_unless(bool succeeded)
{
    if (succeeded) {
        return;
    }
    if (!world->running->starved && world->conditions->failing_step == 0) {
        model_fail(MODEL_WRONG_STATUS, "a context or operation is refused for no reason");
    }
    world->out_of_step = true;
    model_suspend(MODEL_DONE);
}

/* Starts the nonblocking calls that have their choice, and says whether there were any. */
static bool launch_queued(void)
{
    model_rank_t *self = world->running;
    const int before = self->launched;
    for (const evcoll_choice_t *choice = NULL;
         self->launched < self->queue_length &&
         (choice = model_choose(self->queued[self->launched])) != NULL;
         self->launched++) {
        const int index = self->queued[self->launched];
        const evcoll_call_t call = model_viewed_call(index);
        ticket_t *ticket = &tickets[self->rank][index];
        evcoll_operation_t *operation =
            evcoll_operation_create(self->endpoint[0].context, &call, choice, finished, ticket);
        give_up_unless(operation != NULL);
        *ticket = (ticket_t){operation, 0, index};
        evcoll_operation_start(operation);
    }
    return self->launched > before;
}

/* One turn of the host's progress loop over the contexts that are not `inside` a blocking call. */
static bool poll_contexts(const model_endpoint_t *inside, model_causes_t *causes)
{
    bool moved = launch_queued();
    for (int context = 0; context < world->contexts; context++) {
        const model_endpoint_t *endpoint = &world->running->endpoint[context];
        if (endpoint != inside && endpoint->context && evcoll_context_busy(endpoint->context)) {
            evcoll_idle_t idle = {0};
            moved |= advance(context, &idle);
            model_add_causes(causes, &idle);
        }
    }
    return moved;
}

static void go_idle(evcoll_transport_t *self, evcoll_idle_t *idle)
{
    if (!world->running->may_block) {
        model_fail(MODEL_MISUSE, "waits outside a blocking call");
    }
    model_causes_t causes = {0};
    idle->polls++;
    model_add_causes(&causes, idle);
    if (!poll_contexts((model_endpoint_t *) self, &causes)) {
        model_sleep(&causes);
    }
}

static void wait_while(bool (*holds)(int index), int index)
{
    while (holds(index)) {
        model_causes_t causes = {0};
        if (!poll_contexts(NULL, &causes) && holds(index)) {
            model_sleep(&causes);
        }
    }
}

static bool is_running(int index)
{
    return world->running->progress[index] == MODEL_STARTED;
}

static bool has_queue(int index)
{
    (void) index;
    return world->running->launched < world->running->queue_length;
}

static void await(int index)
{
    model_rank_t *self = world->running;
    if (is_running(index) && !has_queue(index) && model_one_in(&world->random, 2)) {
        self->may_block = true;
        (void) evcoll_finish_if_routine(self->endpoint[world->job->call[index].context].context);
        self->may_block = false;
    }
    wait_while(is_running, index);
}

static void run_blocking(int index, const evcoll_call_t *call)
{
    model_rank_t *self = world->running;
    wait_while(has_queue, index);
    const evcoll_choice_t *choice = NULL;
    while ((choice = model_choose(index)) == NULL) {
        wait_while(model_is_polling, index);
    }
    self->may_block = true;
    const int status = evcoll_run(self->endpoint[0].context, call, choice);
    self->may_block = false;
    if (model_learn_from(index)) {
        wait_while(model_is_polling, index);
    }
    end_call(index, status);
}

static void join_hierarchy(int context)
{
    const model_rank_t *self = world->running;
    const model_conditions_t *conditions = world->conditions;
    const evcoll_layout_t *layout = &world->layout;
    evcoll_context_t *engine = self->endpoint[context].context;
    const int first = layout->first[self->node];
    evcoll_place_t places[MODEL_MOST_RANKS];
    for (int i = 0; i < evcoll_layout_node_size(layout, self->node); i++) {
        const int rank = layout->by_node[first + i];
        const bool readable = conditions->single_copy && self->rank != conditions->refused;
        places[i] = world->job->places[rank];
        mappings[self->rank][i] = (evcoll_mapping_t){model_region(first + i), readable ? rank : -1};
    }
    const evcoll_hierarchy_options_t options = {
        .places = world->job->topology != NULL ? places : NULL,
        .mappings = conditions->sharing != MODEL_NO_MEMORY ? mappings[self->rank] : NULL,
        .pool = pools[self->rank],
        .eager = conditions->sharing == MODEL_SET_UP,
    };
    give_up_unless(evcoll_hierarchy_join(engine, &options));
    if (conditions->sharing == MODEL_ATTACHED) {
        give_up_unless(evcoll_hierarchy_attach(engine));
    }
}

static void open_context(int context)
{
    model_rank_t *self = world->running;
    model_endpoint_t *endpoint = &self->endpoint[context];
    *endpoint = (model_endpoint_t){
        .transport = {.send = model_send,
                      .receive = model_receive,
                      .test = model_test,
                      .abandon = model_abandon,
                      .copy = model_copy,
                      .copy_from = model_copy_from,
                      .now = model_now,
                      .idle = go_idle,
                      .wake = model_wake},
        .first_tag = context == 0 ? 0 : endpoint[-1].first_tag + endpoint[-1].tags,
        .tags = evcoll_context_tags(world->job->ranks, context > 0),
        .latest = -1,
    };
    const evcoll_context_options_t options = {&endpoint->transport, &world->layout, self->rank,
                                              endpoint->first_tag, context > 0};
    endpoint->context = evcoll_context_create(&options);
    give_up_unless(endpoint->context != NULL);
    join_hierarchy(context);
}

static void make_persistent_request(int context)
{
    model_rank_t *self = world->running;
    int index = 0;
    while (world->job->call[index].context != context) {
        index++;
    }
    const model_call_t *wanted = &world->job->call[index];
    const evcoll_call_t call = model_viewed_call(index);
    ticket_t *ticket = &tickets[self->rank][index];
    *ticket = (ticket_t){.context = context};
    open_context(context);
    model_endpoint_t *endpoint = &self->endpoint[context];
    endpoint->plan =
        evcoll_operation_create(endpoint->context, &call, &wanted->choice, finished, ticket);
    give_up_unless(endpoint->plan != NULL);
    self->may_block = true;
    give_up_unless(world->conditions->sharing == MODEL_ATTACHED ||
                   evcoll_hierarchy_share(endpoint->context, self->endpoint[0].context) ==
                       EVCOLL_OK);
    self->may_block = false;
    give_up_unless(evcoll_operation_prepare(endpoint->plan) == EVCOLL_OK);
}

static void issue(int index)
{
    model_rank_t *self = world->running;
    const model_call_t *wanted = &world->job->call[index];
    const model_endpoint_t *endpoint = &self->endpoint[wanted->context];
    const evcoll_call_t call = begin_call(index);
    if (model_is_polling(-1)) {
        advance(world->poll_context, &(evcoll_idle_t){0});
    }
    if (wanted->mode == EVCOLL_BLOCKING) {
        run_blocking(index, &call);
        return;
    }
    self->may_allocate = wanted->mode == EVCOLL_NONBLOCKING;
    self->worked = 0;
    if (wanted->mode == EVCOLL_NONBLOCKING) {
        self->queued[self->queue_length++] = index;
        launch_queued();
    } else {
        evcoll_operation_start(endpoint->plan);
    }
    evcoll_advance_briefly(endpoint->context);
    world->outcome.longest_start = evcoll_max(world->outcome.longest_start, self->worked);
    self->may_allocate = true;
}

/* Issues call `first`. Starts of different persistent requests that follow it may come in another
 * order on each rank. Returns how many calls that was. */
static int issue_batch(int first)
{
    const model_job_t *job = world->job;
    int batch[MODEL_MOST_CONTEXTS] = {first};
    int count = 0;
    for (unsigned seen = 1; first + count < job->calls; count++) {
        const int context = job->call[first + count].context;
        if (seen & 1U << context) {
            break;
        }
        seen |= 1U << context;
        batch[count] = first + count;
        if (world->running->endpoint[context].latest >= 0) {
            await(world->running->endpoint[context].latest);
        }
    }
    count += count == 0;
    model_shuffle(&world->random, batch, count);
    for (int i = 0; i < count; i++) {
        issue(batch[i]);
    }
    return count;
}

/* What the program does between calls. While it rests, nothing may depend on it. */
static void interlude(void)
{
    const model_rank_t *self = world->running;
    const model_conditions_t *conditions = world->conditions;
    if (conditions->resting == MODEL_NEVER) {
        return;
    }
    if (self->outstanding > 0 && model_one_in(&world->random, 4)) {
        await(model_below(&world->random, self->issued));
    }
    if (self->outstanding == 0 && model_happens(conditions->resting) &&
        !all_have_finished(self->issued)) {
        MODEL_TRACE("rests until all have finished %d calls", self->issued);
        model_suspend(MODEL_RESTING);
    } else if (model_one_in(&world->random, 2)) {
        model_pause();
    }
}

static void close_context(model_endpoint_t *endpoint)
{
    model_outcome_t *outcome = &world->outcome;
    const size_t scratch = evcoll_context_peak_scratch(endpoint->context);
    const evcoll_hierarchy_facts_t facts = evcoll_hierarchy_facts(endpoint->context);
    outcome->peak_scratch = evcoll_max(outcome->peak_scratch, scratch);
    outcome->shared_bytes = evcoll_max(outcome->shared_bytes, facts.shared_bytes);
    outcome->levels = facts.levels > outcome->levels ? facts.levels : outcome->levels;
    if (world->conditions->most_scratch != 0 && scratch > world->conditions->most_scratch) {
        model_fail(MODEL_MEMORY, "an operation takes %zu bytes of scratch, over the %zu allowed",
                   scratch, world->conditions->most_scratch);
    }
    if (endpoint->injected != 0 && !endpoint->failed) {
        model_fail(MODEL_WRONG_STATUS, "error %d never reaches the caller", endpoint->injected);
    }
    if (endpoint->handles > 0 || evcoll_context_busy(endpoint->context)) {
        model_fail(MODEL_UNMATCHED, "is still at work, on %d messages, after its last call",
                   endpoint->handles);
    }
    if (endpoint->plan != NULL) {
        evcoll_operation_free(endpoint->plan);
    }
    evcoll_context_destroy(endpoint->context);
}

void model_program(void)
{
    model_rank_t *self = world->running;
    const model_conditions_t *conditions = world->conditions;
    const evcoll_layout_t *layout = &world->layout;
    const evcoll_geometry_t geometry = model_geometry(self->rank);
    pools[self->rank] = NULL;
    if (conditions->sharing != MODEL_NO_MEMORY) {
        const int place = layout->first[self->node] + evcoll_layout_local_index(layout, self->rank);
        pools[self->rank] =
            evcoll_pool_create(model_region(place), &geometry, layout->most_per_node, NULL);
    }
    open_context(0);
    for (int context = 1; context < world->contexts; context++) {
        (context == world->poll_context ? open_context : make_persistent_request)(context);
    }
    bool held = conditions->held[self->rank];
    for (int index = 0; index < world->job->calls;) {
        if (held && index >= conditions->held_call) {
            held = false;
            model_suspend(MODEL_HELD);
        }
        index += issue_batch(index);
        if (index < world->job->calls) {
            interlude();
        }
    }
    for (int index = 0; index < world->job->calls; index++) {
        await(index);
    }
    wait_while(model_is_polling, -1);
    model_learning_end();
    for (int context = 0; context < world->contexts; context++) {
        close_context(&self->endpoint[context]);
    }
    evcoll_pool_destroy(pools[self->rank]);
    /* A failed operation keeps its scratch for the sends that it could not cancel. */
    if (!world->out_of_step) {
        model_check_no_leak();
    }
    self->state = MODEL_DONE;
}

/* evhan's algorithms with a thread for each rank, real shared memory and the real waiter. Built
 * with ThreadSanitizer, this checks the memory orders, which the schedule checker cannot see.
 *
 * usage: threads [JOBS [FIRST-SEED]] */
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/engine/numbers.h"
#include "core/engine/wait.h"
#include "tests/model/mailbox.h"
#include "tests/model/payload.h"

enum {
    MOST_THREADS = 10,
    MOST_CALLS = 6,
    ROUNDS = 3, /* through a job's calls, so that every slot is reused */
    LIVES = 3, /* of its contexts, so that queues are reused, some while slower ranks free theirs */
    QUEUES = 10, /* too few for three lives */
    QUICK_JOBS = 150,
    LONG_JOBS = 10000,
    REGION_ALIGNMENT = 128,
    WATCHDOG_SECONDS = 120
};

typedef struct rank rank_t;

typedef struct {
    rank_t *rank;
    int index;
    void *input;
    void *output;
    evcoll_call_t call;
    evcoll_stretch_t blocks[2 * MOST_THREADS];
    bool running;
    evcoll_operation_t *operation;
} request_t;

struct rank {
    evcoll_transport_t transport; /* first, so that `self` points to the rank */
    int number;
    model_random_t random;
    model_mailbox_t mailbox;
    evcoll_context_t *context[MODEL_MOST_CONTEXTS];
    request_t request[MOST_CALLS];
};

static uint64_t seed;
static model_job_t job;
static model_conditions_t conditions;
static evcoll_layout_t layout;
static evcoll_waiter_t waiter;
static rank_t ranks[MOST_THREADS];
static char *regions[MOST_THREADS];

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        printf("seed %" PRIu64 ": %s\n", seed, otherwise);
        model_describe(stdout, &job, &conditions);
        fflush(stdout);
        _exit(EXIT_FAILURE);
    }
}

static int send_message(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    *handle = model_post(&ranks[message->peer].mailbox, ((rank_t *) self)->number, true, message);
    return EVCOLL_PENDING;
}

static int receive_message(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    rank_t *rank = (rank_t *) self;
    *handle = model_post(&rank->mailbox, rank->number, false, message);
    return EVCOLL_PENDING;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the lengths are equal. */
static int test(evcoll_transport_t *self, void *handle, size_t *sent)
{
    (void) self, (void) sent;
    return model_collect(handle, sent) ? EVCOLL_OK : EVCOLL_PENDING;
}

/* With more threads than cores, a rank would otherwise run until it has to wait. */
static void copy(evcoll_transport_t *self, void *to, const void *from, size_t bytes,
                 evcoll_reader_t reader)
{
    (void) reader;
    if (model_one_in(&((rank_t *) self)->random, 32)) {
        sched_yield();
    }
    memcpy(to, from, bytes);
}

static bool copy_from(evcoll_transport_t *self, int process, void *to, const void *from,
                      size_t bytes)
{
    (void) process;
    copy(self, to, from, bytes, EVCOLL_READ_HERE);
    return true;
}

static uint64_t now(evcoll_transport_t *self)
{
    (void) self;
    return evcoll_now();
}

static void go_idle(evcoll_transport_t *self, evcoll_idle_t *idle)
{
    (void) self;
    evcoll_wait(&waiter, idle);
}

static void wake(evcoll_transport_t *self, evcoll_doorbell_t *bell, uint32_t change)
{
    (void) self;
    evcoll_wake(bell, change);
}

static bool no_other_traffic(void)
{
    return false;
}

static void combine(void *operand, void *to, const void *left, const void *right, size_t bytes)
{
    model_combine(((const model_call_t *) operand)->element, to, left, right, bytes);
}

/* Takes the buffers back, as a program would, so that a reader who is still at them races. */
static void finished(void *owner, int status)
{
    request_t *request = owner;
    evcoll_error_t error;
    uint64_t association;
    require(status == EVCOLL_OK, "a call fails");
    require(model_verify(&job, request->index, request->rank->number, &request->call, &association,
                         &error) == MODEL_RIGHT,
            error.text);
    const size_t extent = model_extent(&job.call[request->index], job.ranks);
    memset(request->input, MODEL_GARBAGE, extent);
    memset(request->output, MODEL_GARBAGE, extent);
    request->running = false;
}

static void await(rank_t *rank, const request_t *request)
{
    const int own = job.call[request->index].context;
    evcoll_idle_t idle = {0};
    while (request->running) {
        const bool others_moved = own != 0 && evcoll_advance(rank->context[0], &(evcoll_idle_t){0});
        if (evcoll_advance(rank->context[own], &idle) || others_moved) {
            idle.polls = 0;
        } else {
            evcoll_wait(&waiter, &idle);
        }
    }
}

/* The request that call `index` uses: a persistent one serves all its starts. */
static request_t *request_for(rank_t *rank, int index)
{
    int first = job.call[index].context == 0 ? index : 0;
    while (job.call[first].context != job.call[index].context) {
        first++;
    }
    return &rank->request[first];
}

static void issue(rank_t *rank, int index)
{
    const model_call_t *wanted = &job.call[index];
    request_t *request = request_for(rank, index);
    await(rank, request);
    request->index = index;
    request->running = true;
    model_fill(&job, index, rank->number, &request->call);
    if (wanted->mode == EVCOLL_BLOCKING) {
        finished(request, evcoll_run(rank->context[0], &request->call, &wanted->choice));
        return;
    }
    evcoll_operation_start(request->operation);
    evcoll_advance(rank->context[wanted->context], &(evcoll_idle_t){0});
    if (wanted->mode == EVCOLL_PERSISTENT) {
        await(rank, request);
    }
}

static void open_request(rank_t *rank, int index)
{
    const model_call_t *wanted = &job.call[index];
    request_t *request = &rank->request[index];
    const size_t room = model_extent(wanted, job.ranks) + 1;
    *request = (request_t){rank, index, malloc(room), malloc(room), .running = false};
    require(request->input != NULL && request->output != NULL, "no memory");
    request->call = model_make_call(wanted, rank->number, job.ranks, request->input,
                                    request->output, request->blocks);
    if (model_reduces(wanted)) {
        request->call.combine = combine;
        request->call.operand = (void *) wanted;
    }
    if (wanted->mode != EVCOLL_BLOCKING && request_for(rank, index) == request) {
        request->operation = evcoll_operation_create(rank->context[wanted->context], &request->call,
                                                     &wanted->choice, finished, request);
        require(request->operation != NULL, "no memory");
        require(wanted->context == 0 || evcoll_operation_prepare(request->operation) == EVCOLL_OK,
                "a persistent request is refused");
    }
}

/* Each life has its own tags. The plugins too use a tag again only once all ranks have freed it. */
static void open_context(rank_t *rank, int life, int index,
                         const evcoll_hierarchy_options_t *hierarchy)
{
    const evcoll_context_options_t options = {
        &rank->transport, &layout, rank->number,
        (life * MODEL_MOST_CONTEXTS + index) * evcoll_context_tags(job.ranks, false), index > 0};
    evcoll_context_t *context = rank->context[index] = evcoll_context_create(&options);
    require(context != NULL && evcoll_hierarchy_join(context, hierarchy), "no memory");
    require(index == 0 || evcoll_hierarchy_share(context, rank->context[0]) == EVCOLL_OK,
            "a set-up fails");
}

static void live_one_life(rank_t *rank, int life, const evcoll_hierarchy_options_t *hierarchy)
{
    for (int context = 0; context < MODEL_MOST_CONTEXTS; context++) {
        open_context(rank, life, context, hierarchy);
    }
    require(evcoll_layout_node_size(&layout, layout.node_of[rank->number]) == 1 ||
                evcoll_hierarchy_facts(rank->context[MODEL_MOST_CONTEXTS - 1]).shared_bytes > 0,
            "the queues of freed contexts are not reused");
    for (int index = 0; index < job.calls; index++) {
        open_request(rank, index);
    }
    for (int turn = 0; turn < ROUNDS * job.calls; turn++) {
        issue(rank, turn % job.calls);
    }
    for (request_t *request = rank->request; request < rank->request + job.calls; request++) {
        await(rank, request);
        evcoll_operation_free(request->operation);
        free(request->input);
        free(request->output);
    }
    for (int context = 0; context < MODEL_MOST_CONTEXTS; context++) {
        evcoll_context_destroy(rank->context[context]);
    }
}

static void *run_rank(void *argument)
{
    rank_t *rank = argument;
    const int node = layout.node_of[rank->number];
    evcoll_place_t places[MOST_THREADS];
    evcoll_mapping_t mappings[MOST_THREADS];
    for (int i = 0; i < evcoll_layout_node_size(&layout, node); i++) {
        const int neighbour = layout.by_node[layout.first[node] + i];
        places[i] = job.places[neighbour];
        mappings[i] = (evcoll_mapping_t){regions[neighbour], conditions.single_copy ? 0 : -1};
    }
    const evcoll_hierarchy_options_t hierarchy = {
        .places = job.topology != NULL ? places : NULL,
        .mappings = mappings,
        .pool = evcoll_pool_create(regions[rank->number], &conditions.geometry, job.ranks,
                                   &(const bool){true}),
        .eager = true};
    for (int life = 0; life < LIVES; life++) {
        live_one_life(rank, life, &hierarchy);
    }
    evcoll_pool_destroy(hierarchy.pool);
    return NULL;
}

static void draw(const model_menu_t *menu)
{
    static const evcoll_wait_policy_t policies[] = {EVCOLL_WAIT_AUTO, EVCOLL_WAIT_YIELD,
                                                    EVCOLL_WAIT_SLEEP};
    model_random_t random = {model_hash(seed)};
    model_draw_job(&job, menu, &random);
    model_draw_conditions(&conditions, &job, &random);
    conditions = (model_conditions_t){.sharing = MODEL_SET_UP,
                                      .geometry = conditions.geometry,
                                      .single_copy = conditions.single_copy,
                                      .cramped = -1,
                                      .refused = -1};
    conditions.geometry.queues = QUEUES;
    waiter.policy = policies[seed % (sizeof policies / sizeof *policies)];
    waiter.progress = no_other_traffic;
}

static void run_job(void)
{
    pthread_t threads[MOST_THREADS];
    require(evcoll_layout_init(&layout, job.hosts, job.ranks), "no memory");
    for (int number = 0; number < job.ranks; number++) {
        ranks[number] = (rank_t){.transport = {.send = send_message,
                                               .receive = receive_message,
                                               .test = test,
                                               .copy = copy,
                                               .copy_from = copy_from,
                                               .now = now,
                                               .idle = go_idle,
                                               .wake = wake},
                                 .number = number,
                                 .random = {seed + (uint64_t) number},
                                 .mailbox.lock = PTHREAD_MUTEX_INITIALIZER};
        const size_t bytes =
            evcoll_round_up(evcoll_region_bytes(&conditions.geometry), REGION_ALIGNMENT);
        regions[number] = aligned_alloc(REGION_ALIGNMENT, bytes);
        require(regions[number] != NULL, "no memory");
        memset(regions[number], 0, bytes);
    }
    for (int number = 0; number < job.ranks; number++) {
        require(pthread_create(&threads[number], NULL, run_rank, &ranks[number]) == 0, "no thread");
    }
    for (int number = 0; number < job.ranks; number++) {
        pthread_join(threads[number], NULL);
    }
    for (int number = 0; number < job.ranks; number++) {
        free(regions[number]);
    }
    evcoll_layout_destroy(&layout);
}

int main(int argc, char **argv)
{
    const uint64_t usual_jobs = model_long_mode() ? LONG_JOBS : QUICK_JOBS;
    const uint64_t jobs = argc > 1 ? strtoull(argv[1], NULL, 10) : usual_jobs;
    const uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    if (jobs == 0 || argc > 3) {
        fputs("usage: threads [JOBS [FIRST-SEED]]\n", stderr);
        return 2;
    }
    model_menu_t menu = model_menu("evhan:");
    menu.most_ranks = MOST_THREADS;
    menu.most_calls = MOST_CALLS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (seed = first; seed - first < jobs; seed++) {
        /* A sanitizer's report or a hang then follows the seed that caused it. */
        printf("seed %" PRIu64 "\n", seed);
        alarm(WATCHDOG_SECONDS);
        draw(&menu);
        run_job();
    }
    printf("%" PRIu64 " jobs of %d algorithms without a fault\n", jobs, menu.count);
    return EXIT_SUCCESS;
}

/* The runtime without Open MPI: the test plays the library, and the other ranks of the job. */
#include "tests/unit/unit.h"

#include "core/runtime/decisions.h"
#include "core/runtime/request.h"
#include "core/runtime/settings.h"

enum {
    RANKS = 4,
    MOST_RECORD_BYTES = 256,
    MOST_MESSAGES = 64
};

/* The job's records. */
static char records[RANKS][MOST_RECORD_BYTES];
static bool published[RANKS];
static uint32_t publisher;

/* What this rank has sent, and what the test has for it to receive. */
typedef struct {
    evcoll_letter_t letter;
    int peer;
} envelope_t;
static envelope_t outbox[MOST_MESSAGES];
static size_t sent;
static envelope_t inbox;
static bool inbox_is_full;
static int send_status;

static int progress_wanted;
static evcoll_communicator_t communicator;

static bool put(const void *record, size_t bytes)
{
    assert_in_range(bytes, 1, MOST_RECORD_BYTES);
    memcpy(records[publisher], record, bytes);
    published[publisher] = true;
    return true;
}

static bool get(uint32_t rank, void *record, size_t bytes)
{
    memcpy(record, records[rank], bytes);
    return published[rank];
}

static void keep_default(const char *owner, const evcoll_mca_parameter_t *setting)
{
    (void) owner;
    (void) setting;
}

/* Publishes as each rank in turn, and stays rank 0. `odd` may change each one first. */
static const evcoll_job_t *start_job(void (*odd)(evcoll_process_t *process))
{
    static const char *const hosts[RANKS] = {"a", "b", "a", "c"};
    for (publisher = RANKS; publisher-- > 0;) {
        evcoll_job_forget();
        evcoll_settings_unload();
        evcoll_settings_declare_shared(keep_default);
        evcoll_settings_declare(EVCOLL_ADAPT, keep_default);
        assert_true(evcoll_settings_load(EVCOLL_ADAPT));
        evcoll_process_t process = {.rank = publisher,
                                    .ranks = RANKS,
                                    .host_name = hosts[publisher],
                                    .put = put,
                                    .get = get};
        if (odd != NULL) {
            odd(&process);
        }
        assert_true(evcoll_job_publish(&process));
    }
    return evcoll_job();
}

static void ranks_are_placed_by_host(void **state)
{
    (void) state;
    const evcoll_job_t *job = start_job(NULL);
    assert_string_equal(job->status.text, "active");
    assert_int_equal(job->nodes, 3);
    assert_memory_equal(job->node_of, ((uint16_t[]){0, 1, 0, 2}), RANKS * sizeof(uint16_t));
    assert_int_equal(job->neighbour_count, 2);
    assert_int_equal(evcoll_job_neighbour(job, 2)->rank, 2);
}

static void tolerate_faults_on_two(evcoll_process_t *process)
{
    process->tolerates_faults = process->rank >= 2;
}

static void give_up_reproducibility_on_one(evcoll_process_t *process)
{
    evcoll_settings.reproducible = process->rank != 0;
}

static void the_gravest_difference_decides(void **state)
{
    (void) state;
    const evcoll_job_t *job = start_job(tolerate_faults_on_two);
    assert_contains(job->status.text, "inactive: fault tolerance is on");
    assert_non_null(job->disabled_reason);

    job = start_job(give_up_reproducibility_on_one);
    assert_contains(job->status.text, "defaults: ranks 0 and 1 differ");
    assert_true(job->reproducible && job->disabled_reason == NULL);
}

static int send_letter(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self;
    (void) handle;
    assert_int_equal(message->tag, EVCOLL_AGREEMENT_TAG);
    assert_in_range(sent, 0, MOST_MESSAGES - 1);
    outbox[sent++] = (envelope_t){*(const evcoll_letter_t *) message->address, message->peer};
    return send_status;
}

static int receive_letter(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self;
    (void) handle;
    memcpy(message->address, &inbox.letter, message->bytes);
    inbox_is_full = false;
    return EVCOLL_OK;
}

static int probe(void *comm, int tag)
{
    (void) comm;
    (void) tag;
    return inbox_is_full ? inbox.peer : EVCOLL_NO_PEER;
}

static int tags(void)
{
    return 1 << 20;
}

static uint32_t job_rank(const void *comm, int rank)
{
    (void) comm;
    return (uint32_t) rank;
}

static bool id_in_use(uint64_t id)
{
    return id == communicator.voter.id;
}

static void allow_wildcards(void *comm)
{
    (void) comm;
}

static void want_progress(void)
{
    progress_wanted++;
}

/* As rank 1, whose parent in a ballot is rank 0, and whose only child is rank 3. */
static int open_communicator(void **state)
{
    (void) state;
    sent = 0;
    send_status = EVCOLL_OK;
    progress_wanted = 0;
    communicator = (evcoll_communicator_t){.components = 1U << EVCOLL_ADAPT};
    evcoll_communicator_init(&communicator, &communicator, 7, 1, RANKS);
    evcoll_agreement_begin(&communicator);
    return evcoll_communicator_open(&communicator, start_job(NULL), false);
}

static int close_communicator(void **state)
{
    (void) state;
    evcoll_agreement_end();
    evcoll_communicator_destroy(&communicator);
    evcoll_streams_forget();
    return 0;
}

static void deliver(int kind, int from, uint64_t id, uint64_t call, evcoll_vote_t vote)
{
    inbox = (envelope_t){{id, call, vote, kind, from, 1}, from};
    inbox_is_full = true;
    evcoll_agreement_advance();
    evcoll_streams_advance();
}

static void expect_last(int kind, int peer)
{
    assert_int_equal(outbox[sent - 1].letter.kind, kind);
    assert_int_equal(outbox[sent - 1].peer, peer);
}

static const char *bcast_key;

static const char *get_key(void *comm, int key, evcoll_error_t *room)
{
    (void) comm;
    (void) room;
    return key == EVCOLL_BCAST ? bcast_key : NULL;
}

static const evcoll_cached_decision_t *decide_bcast(evcoll_mode_t mode, size_t bytes)
{
    evcoll_voter_pass(&communicator.voter);
    return evcoll_decide_call(&communicator, EVCOLL_BCAST, (evcoll_call_kind_t){.mode = mode},
                              bytes);
}

static evcoll_label_t next_bcast(evcoll_mode_t mode)
{
    return evcoll_algorithm_label(decide_bcast(mode, 100)->choice.algorithm);
}

/* Returns the question that goes to rank 3. */
static evcoll_letter_t propose(const char *value)
{
    bcast_key = value;
    assert_int_equal(evcoll_propose_keys(&communicator, get_key), EVCOLL_OK);
    expect_last(EVCOLL_QUESTION, 3);
    return outbox[sent - 1].letter;
}

static void agree_on(const char *value)
{
    const evcoll_letter_t own = propose(value);
    deliver(EVCOLL_VOTE, 3, own.id, own.call, own.vote);
    expect_last(EVCOLL_VOTE, 0);
    deliver(EVCOLL_QUESTION, 0, own.id, own.call, own.vote);
    deliver(EVCOLL_VERDICT, 0, own.id, own.call, outbox[sent - 1].letter.vote);
    expect_last(EVCOLL_VERDICT, 3);
}

static void decisions_are_kept_for_a_range_of_sizes(void **state)
{
    (void) state;
    const evcoll_cached_decision_t *first = decide_bcast(EVCOLL_BLOCKING, 100);
    assert_ptr_not_equal(decide_bcast(EVCOLL_NONBLOCKING, 100), first);
    assert_ptr_not_equal(decide_bcast(EVCOLL_BLOCKING, first->least + first->span + 1), first);
    assert_ptr_equal(decide_bcast(EVCOLL_BLOCKING, first->least + first->span), first);
    assert_int_equal(sent, 0);
}

static void agreed_keys_outlast_a_change_that_a_rank_missed(void **state)
{
    (void) state;
    agree_on("evadapt:binary");
    assert_string_equal(next_bcast(EVCOLL_BLOCKING).text, "evadapt:binary");

    const evcoll_letter_t own = propose("evadapt:chain");
    assert_string_equal(next_bcast(EVCOLL_NONBLOCKING).text, "evadapt:chain");
    deliver(EVCOLL_ABSENT, 3, own.id, own.call, own.vote);
    assert_true(outbox[sent - 1].letter.vote.absent);
    deliver(EVCOLL_ABSENT, 0, own.id, own.call, own.vote);
    expect_last(EVCOLL_COMPLAINT, 0);
    assert_string_equal(next_bcast(EVCOLL_NONBLOCKING).text, "evadapt:binary");
}

static void stock_reaches_nonblocking_calls_after_one_that_can_wait(void **state)
{
    (void) state;
    agree_on("stock");
    assert_string_not_equal(next_bcast(EVCOLL_NONBLOCKING).text, "stock");
    assert_string_equal(next_bcast(EVCOLL_BLOCKING).text, "stock");
    assert_string_equal(next_bcast(EVCOLL_NONBLOCKING).text, "stock");
}

static void a_rank_is_absent_only_once_it_has_passed_the_call(void **state)
{
    (void) state;
    const evcoll_vote_t vote = {0};
    deliver(EVCOLL_QUESTION, 0, 7, 0, vote);
    assert_int_equal(sent, 0);
    decide_bcast(EVCOLL_BLOCKING, 100);
    evcoll_agreement_advance();
    assert_int_equal(sent, 1);
    expect_last(EVCOLL_ABSENT, 0);

    deliver(EVCOLL_VOTE, 3, 8, 0, vote); /* on a communicator that it has freed */
    expect_last(EVCOLL_ABSENT, 3);
}

static void a_failed_ballot_fails_the_call(void **state)
{
    (void) state;
    send_status = -1;
    propose("evadapt:chain");
    assert_null(decide_bcast(EVCOLL_NONBLOCKING, 100));
    assert_int_equal(communicator.status, -1);
}

static void a_table_cannot_choose_wrong_arithmetic(void **state)
{
    (void) state;
    evcoll_error_t error;
    evcoll_table_t *table = evcoll_table_create("test", &error);
    const evcoll_rule_t rule = evcoll_open_rule(EVCOLL_ALLREDUCE);
    assert_true(evcoll_table_append(table, &rule, &error));
    evcoll_job_t job = *communicator.job;
    communicator.job = &job;
    for (evcoll_source_t source = EVCOLL_FROM_TABLE; source >= EVCOLL_FROM_FORCED; source--) {
        job.policy.tables[source] = table;
        evcoll_communicator_forget_decisions(&communicator);
        for (int wrong = 0; wrong < 2; wrong++) {
            const evcoll_call_kind_t kind = {.stock_is_wrong = wrong};
            const evcoll_choice_t choice =
                evcoll_decide_call(&communicator, EVCOLL_ALLREDUCE, kind, 100)->choice;
            assert_int_equal(choice.algorithm != NULL, wrong && source != EVCOLL_FROM_FORCED);
        }
    }
    evcoll_table_free(table);
}

typedef struct {
    evcoll_task_t task;
    int runs;
    int needs;
} counted_t;

static bool count_run(evcoll_task_t *task)
{
    counted_t *counted = (counted_t *) task;
    return ++counted->runs == counted->needs;
}

static void tasks_wait_their_turn(void **state)
{
    (void) state;
    evcoll_stream_t *stream = communicator.stream;
    counted_t tasks[] = {{{.run = count_run}, 0, 3}, {{.run = count_run}, 0, 1}};
    evcoll_stream_hold(stream);
    evcoll_stream_submit(stream, &tasks[0].task);
    evcoll_stream_submit(stream, &tasks[1].task);
    assert_false(evcoll_streams_advance()); /* it is held */
    evcoll_stream_release(stream);
    assert_true(tasks[0].runs == 2 && tasks[1].runs == 0 && progress_wanted == 1);
    assert_true(evcoll_streams_advance());
    assert_true(tasks[0].runs == 3 && tasks[1].runs == 1 && !evcoll_streams_busy());
}

static void the_first_blocks_of_tags_need_no_message(void **state)
{
    (void) state;
    for (size_t expected = 0; expected < EVCOLL_FIRST_BLOCKS; expected++) {
        size_t block = EVCOLL_NO_BLOCK;
        assert_int_equal(evcoll_request_reserve(&communicator, &block), EVCOLL_OK);
        assert_int_equal(block, expected);
        evcoll_tags_give_back(&communicator.tags, block); /* which other ranks may not have done */
    }
    assert_int_equal(sent, 0);
}

#define ON_A_COMMUNICATOR(test)                                                                    \
    cmocka_unit_test_setup_teardown(test, open_communicator, close_communicator)

int main(void)
{
    static const bool threaded = false;
    evcoll_library =
        (evcoll_library_t){.threaded = &threaded,
                           .messages = {.send = send_letter, .receive = receive_letter},
                           .tags = tags,
                           .probe = probe,
                           .allow_wildcards = allow_wildcards,
                           .job_rank = job_rank,
                           .id_in_use = id_in_use,
                           .want_progress = want_progress};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_placed_by_host),
        cmocka_unit_test(the_gravest_difference_decides),
        ON_A_COMMUNICATOR(decisions_are_kept_for_a_range_of_sizes),
        ON_A_COMMUNICATOR(agreed_keys_outlast_a_change_that_a_rank_missed),
        ON_A_COMMUNICATOR(stock_reaches_nonblocking_calls_after_one_that_can_wait),
        ON_A_COMMUNICATOR(a_rank_is_absent_only_once_it_has_passed_the_call),
        ON_A_COMMUNICATOR(a_failed_ballot_fails_the_call),
        ON_A_COMMUNICATOR(a_table_cannot_choose_wrong_arithmetic),
        ON_A_COMMUNICATOR(tasks_wait_their_turn),
        ON_A_COMMUNICATOR(the_first_blocks_of_tags_need_no_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

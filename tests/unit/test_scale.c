/* What one rank spends on a huge communicator: the messages of its set-up, and the memory it keeps.
 * It runs alone, in a world where every message is there at once. */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/decision/names.h"
#include "core/engine/numbers.h"
#include "core/runtime/hierarchy.h"

enum {
    MOST_PER_NODE = 4096
};

typedef struct {
    size_t messages;
    size_t bytes_kept;
} spent_t;

static size_t sent;
static size_t confirmed[4]; /* the numbers of the first synchronous messages, from 1 */
static size_t confirmations;
static size_t most_heap; /* in use during a send */

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static int receive(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self, (void) handle;
    memset(message->address, 0, message->bytes);
    return EVCOLL_OK;
}

static int send(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self, (void) handle;
    sent++;
    if (message->synchronous && confirmations < sizeof confirmed / sizeof *confirmed) {
        confirmed[confirmations++] = sent;
    }
    most_heap = evcoll_max(most_heap, heap_bytes());
    return EVCOLL_OK;
}

static void copy(evcoll_transport_t *self, void *to, const void *from, size_t bytes,
                 evcoll_reader_t reader)
{
    (void) reader;
    (void) self;
    memmove(to, from, bytes);
}

/* One barrier as rank 0, which has no region to offer. */
static spent_t first_call(int ranks, int per_node, bool set_up)
{
    uint32_t *hosts = calloc((size_t) ranks, sizeof *hosts);
    assert_non_null(hosts);
    for (int rank = 0; rank < ranks; rank++) {
        hosts[rank] = (uint32_t) (rank / per_node);
    }
    const size_t before = heap_bytes();
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, hosts, ranks));
    evcoll_transport_t transport = {.send = send, .receive = receive, .copy = copy};
    evcoll_context_t *context = evcoll_context_create(
        &(evcoll_context_options_t){.transport = &transport, .layout = &layout});
    static const evcoll_mapping_t mappings[MOST_PER_NODE];
    assert_true(evcoll_hierarchy_join(
        context,
        &(evcoll_hierarchy_options_t){.mappings = set_up ? mappings : NULL, .eager = true}));

    evcoll_choice_t choice;
    evcoll_error_t error;
    assert_true(evcoll_parse_choice("evhan:dissemination", EVCOLL_BARRIER, &choice, &error));
    sent = 0;
    const evcoll_call_t call = {.collective = EVCOLL_BARRIER, .element = 1};
    assert_int_equal(evcoll_run(context, &call, &choice), EVCOLL_OK);

    const spent_t spent = {sent, heap_bytes() - before};
    evcoll_context_destroy(context);
    evcoll_layout_destroy(&layout);
    free(hosts);
    return spent;
}

static void set_up_grows_with_the_logarithm_of_the_node(void **state)
{
    (void) state;
    for (int per_node = 16, levels = 1; per_node <= MOST_PER_NODE; per_node *= 16, levels++) {
        const int ranks = 1 << 18;
        const size_t messages = first_call(ranks, per_node, true).messages -
                                first_call(ranks, per_node, false).messages;
        /* The leader answers the 15 other units of each cluster that it heads. */
        assert_int_equal(messages, 15 * levels);
    }
}

static void a_rank_keeps_at_most_13_bytes_per_rank(void **state)
{
    (void) state;
    const int ranks = 1 << 16;
    for (int per_node = 1; per_node <= 128; per_node *= 128) {
        /* The difference leaves out what a communicator of any size keeps. */
        const size_t kept = first_call(2 * ranks, per_node, true).bytes_kept -
                            first_call(ranks, per_node, true).bytes_kept;
        if (kept == 0) {
            skip(); /* a sanitizer's heap, which mallinfo2 does not see */
        }
        print_message("%d per node: %.1f bytes per rank\n", per_node, (double) kept / ranks);
        assert_in_range(kept, ranks, 13 * ranks + 4096); /* the heap rounds to pages */
    }
}

/* Rank 0's alltoallv with a few neighbours. The bytes are those that it took from the heap. */
static spent_t sparse_alltoallv(int ranks, const char *algorithm, size_t bytes)
{
    const int neighbours[] = {1, ranks / 2, ranks - 1};
    uint32_t *hosts = calloc((size_t) ranks, sizeof *hosts);
    evcoll_stretch_t *blocks = calloc((size_t) ranks, sizeof *blocks);
    char *data = calloc(2, 3 * bytes);
    assert_true(hosts != NULL && blocks != NULL && data != NULL);
    for (int rank = 0; rank < ranks; rank++) {
        hosts[rank] = (uint32_t) (rank / 4);
    }
    for (size_t i = 0; i < 3; i++) {
        blocks[neighbours[i]] = (evcoll_stretch_t){i * bytes, bytes};
    }
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, hosts, ranks));
    evcoll_transport_t transport = {.send = send, .receive = receive, .copy = copy};
    evcoll_context_t *context = evcoll_context_create(
        &(evcoll_context_options_t){.transport = &transport, .layout = &layout});
    assert_true(evcoll_hierarchy_join(context, &(evcoll_hierarchy_options_t){.eager = true}));

    evcoll_choice_t choice;
    evcoll_error_t error;
    assert_true(evcoll_parse_choice(algorithm, EVCOLL_ALLTOALLV, &choice, &error));
    const evcoll_call_t call = {.collective = EVCOLL_ALLTOALLV,
                                .element = 1,
                                .input = data,
                                .output = data + 3 * bytes,
                                .input_blocks = blocks,
                                .output_blocks = blocks};
    const size_t before = most_heap = heap_bytes();
    sent = 0;
    assert_int_equal(evcoll_run(context, &call, &choice), EVCOLL_OK);
    const spent_t spent = {sent, most_heap - before};

    evcoll_context_destroy(context);
    evcoll_layout_destroy(&layout);
    free(data);
    free(blocks);
    free(hosts);
    return spent;
}

static void empty_blocks_take_no_message_and_no_memory(void **state)
{
    (void) state;
    const char *algorithms[] = {"evadapt:direct:segment_size=64K", "evhan:direct:segment_size=64K"};
    for (size_t i = 0; i < 2; i++) {
        for (size_t bytes = 40; bytes <= 40000; bytes *= 1000) {
            const spent_t small = sparse_alltoallv(64, algorithms[i], bytes);
            const spent_t large = sparse_alltoallv(1 << 16, algorithms[i], bytes);
            assert_int_equal(small.messages, 3);
            assert_int_equal(large.messages, 3);
            assert_in_range(large.bytes_kept, 0, small.bytes_kept + 4096);
        }
    }
}

/* Rank 0's alltoall with one peer, after it has sent that peer some short messages. */
static void alltoall_after(size_t messages, size_t segments)
{
    enum {
        SEGMENT = 64,
        MOST_SEGMENTS = 150
    };
    static char data[2][2 * MOST_SEGMENTS * SEGMENT];
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, (uint32_t[]){0, 1}, 2));
    evcoll_transport_t transport = {.send = send, .receive = receive, .copy = copy};
    evcoll_context_t *context = evcoll_context_create(
        &(evcoll_context_options_t){.transport = &transport, .layout = &layout});
    evcoll_choice_t choice;
    evcoll_error_t error;
    assert_true(
        evcoll_parse_choice("evadapt:direct:segment_size=64", EVCOLL_ALLTOALL, &choice, &error));
    for (size_t i = 0; i <= messages; i++) {
        const evcoll_call_t call = {.collective = EVCOLL_ALLTOALL,
                                    .bytes = i < messages ? 1 : segments * SEGMENT,
                                    .element = 1,
                                    .input = data[0],
                                    .output = data[1]};
        sent = confirmations = 0;
        assert_int_equal(evcoll_run(context, &call, &choice), EVCOLL_OK);
    }
    assert_int_equal(sent, segments);
    evcoll_context_destroy(context);
    evcoll_layout_destroy(&layout);
}

/* Otherwise one rank of an exchange would wait for its peer, while the peer goes on sending. */
static void where_a_long_message_waits_for_its_peer_does_not_depend_on_the_past(void **state)
{
    (void) state;
    for (size_t messages = 0; messages < 130; messages++) {
        alltoall_after(messages, 150);
        assert_int_equal(confirmations, 2);
        assert_int_equal(confirmed[0], 64);
        assert_int_equal(confirmed[1], 128);

        alltoall_after(messages, 40);
        assert_int_equal(confirmations, messages % 64 + 40 >= 64);
        assert_true(confirmations == 0 || confirmed[0] == 40);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_up_grows_with_the_logarithm_of_the_node),
        cmocka_unit_test(a_rank_keeps_at_most_13_bytes_per_rank),
        cmocka_unit_test(empty_blocks_take_no_message_and_no_memory),
        cmocka_unit_test(where_a_long_message_waits_for_its_peer_does_not_depend_on_the_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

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
#include "core/engine/hierarchy.h"

typedef struct {
    size_t messages;
    size_t bytes_kept;
} spent_t;

static size_t sent;

/* All bits set is what leaves the minimum that set-up takes unchanged. */
static int receive(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self, (void) handle;
    memset(message->address, 0xff, message->bytes);
    return EVCOLL_OK;
}

static int send(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    (void) self, (void) message, (void) handle;
    sent++;
    return EVCOLL_OK;
}

static void copy(evcoll_transport_t *self, void *to, const void *from, size_t bytes,
                 evcoll_reader_t reader)
{
    (void) reader;
    (void) self;
    memmove(to, from, bytes);
}

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* One barrier as rank 0, which is alone on its node and so needs no shared memory of its own. */
static spent_t first_call(int ranks, int per_node, bool set_up)
{
    uint32_t *hosts = calloc((size_t) ranks, sizeof *hosts);
    assert_non_null(hosts);
    for (int rank = 1; rank < ranks; rank++) {
        hosts[rank] = (uint32_t) (rank < 3 ? 1 : 1 + rank / per_node);
    }
    const size_t before = heap_bytes();
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, hosts, ranks));
    evcoll_transport_t transport = {.send = send, .receive = receive, .copy = copy};
    evcoll_context_t *context = evcoll_context_create(
        &(evcoll_context_options_t){.transport = &transport, .layout = &layout});
    evcoll_budget_t budget = {.limit = 1 << 20};
    assert_true(evcoll_hierarchy_join(
        context, &(evcoll_hierarchy_options_t){.budget = set_up ? &budget : NULL, .eager = true}));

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

static void set_up_takes_logarithmically_many_rounds(void **state)
{
    (void) state;
    for (size_t rounds = 6; rounds <= 18; rounds += 6) {
        const int ranks = 1 << rounds;
        const size_t messages =
            first_call(ranks, 32, true).messages - first_call(ranks, 32, false).messages;
        /* Three agreements among all ranks. */
        assert_in_range(messages, rounds, 3 * rounds);
    }
}

static void a_rank_keeps_at_most_16_bytes_per_rank(void **state)
{
    (void) state;
    const int ranks = 1 << 16;
    for (int per_node = 1; per_node <= 128; per_node *= 128) {
        const size_t kept = first_call(ranks, per_node, true).bytes_kept;
        if (kept == 0) {
            skip(); /* a sanitizer's heap, which mallinfo2 does not see */
        }
        print_message("%d per node: %.1f bytes per rank\n", per_node, (double) kept / ranks);
        assert_in_range(kept, ranks, 16 * ranks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_up_takes_logarithmically_many_rounds),
        cmocka_unit_test(a_rank_keeps_at_most_16_bytes_per_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

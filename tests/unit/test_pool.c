/* One rank's pool: when a queue or a block may be used again. The other rank is played by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "coll_han/shm/pool.h"
#include "core/engine/quota.h"

static const evcoll_geometry_t geometry = {
    .slots = 4, .block_bytes = 256, .queues = 4, .blocks = 6};
static const int other = 1;
static alignas(EVCOLL_APART) char region[16384];
static evcoll_rank_header_t theirs[2];
static evcoll_pool_t *pool;

static int open_pool(void **state)
{
    (void) state;
    memset(region, 0, sizeof region);
    memset(theirs, 0, sizeof theirs);
    static const bool threads = true;
    pool = evcoll_pool_create(region, &geometry, 2, &threads);
    return pool == NULL || evcoll_region_bytes(&geometry) > sizeof region;
}

static int close_pool(void **state)
{
    (void) state;
    evcoll_pool_destroy(pool);
    return 0;
}

static evcoll_fifos_t *open_queue(evcoll_rank_header_t *peer)
{
    evcoll_fifos_t *fifos = evcoll_pool_take_queue(pool, 2, 0, false);
    assert_non_null(fifos);
    fifos->headers[other] = peer;
    return fifos;
}

static char *borrow(evcoll_fifos_t *fifos, uint64_t position)
{
    return evcoll_pool_borrow(fifos, EVCOLL_UP, position, (evcoll_ranks_t){&other, 1}, 256);
}

static char *write_at(evcoll_fifos_t *fifos, uint64_t position)
{
    char *block = borrow(fifos, position);
    if (block != NULL) {
        evcoll_slot_seal(evcoll_slot(fifos, EVCOLL_UP, 0, position), position, block, 256);
        fifos->channel[EVCOLL_UP].unleased = position + 1;
    }
    return block;
}

static void a_block_returns_when_it_is_written_and_read(void **state)
{
    (void) state;
    evcoll_fifos_t *first = open_queue(&theirs[0]);
    evcoll_fifos_t *second = open_queue(&theirs[1]);
    const char *oldest = write_at(first, 0);
    assert_non_null(borrow(first, 1));
    for (uint64_t position = 0; position < 4; position++) {
        assert_non_null(write_at(second, position));
    }
    assert_null(write_at(second, 4));

    /* The reader has no use for position 1, which another thread is still writing. */
    theirs[0].unread[EVCOLL_UP].position = 2;
    assert_ptr_equal(write_at(second, 4), oldest);
    assert_null(write_at(second, 5));
    evcoll_pool_give_back(first);
    evcoll_pool_give_back(second);
}

static void a_queue_returns_cleared_when_all_ranks_have_freed_it(void **state)
{
    (void) state;
    evcoll_fifos_t *fifos[4];
    for (size_t i = 0; i < 4; i++) {
        assert_true(i < 3 || evcoll_pool_take_queue(pool, 2, 0, true) == NULL);
        fifos[i] = open_queue(&theirs[0]);
    }
    evcoll_rank_header_t *header = fifos[0]->headers[0];
    assert_non_null(write_at(fifos[0], 0));
    *evcoll_ballot(fifos[0], EVCOLL_ARRIVAL_BALLOT, EVCOLL_DOWN, 0, 3) = 1;
    header->unread[EVCOLL_DOWN].position = 4;
    header->users--;
    evcoll_pool_give_back(fifos[0]);
    assert_null(evcoll_pool_take_queue(pool, 2, 0, false));

    header->users--;
    fifos[0] = open_queue(&theirs[1]);
    assert_ptr_equal(fifos[0]->headers[0], header);
    assert_false(evcoll_slot_ready(evcoll_slot(fifos[0], EVCOLL_UP, 0, 0), 0));
    assert_int_equal(*evcoll_ballot(fifos[0], EVCOLL_ARRIVAL_BALLOT, EVCOLL_DOWN, 0, 3), 0);
    assert_int_equal(header->unread[EVCOLL_DOWN].position, 0);
    for (uint64_t position = 0; position < geometry.blocks; position++) {
        assert_non_null(write_at(fifos[position % 2], position / 2));
    }
    for (size_t i = 0; i < 4; i++) {
        evcoll_pool_give_back(fifos[i]);
    }
}

static void a_geometry_fits_its_budget(void **state)
{
    (void) state;
    for (size_t bytes = 256; bytes <= EVCOLL_MOST_REGION_BYTES; bytes += bytes / 3) {
        const evcoll_geometry_t made = evcoll_geometry_within(bytes);
        assert_in_range(evcoll_region_bytes(&made), 0, bytes);
        assert_true(bytes < 200000 || made.queues > 0);
    }
}

static void queues_share_the_quota_with_results(void **state)
{
    const size_t whole = evcoll_region_bytes(&geometry);
    evcoll_quota_set(whole);
    assert_int_equal(open_pool(state), 0);
    size_t results = 0;
    while (evcoll_quota_take(1)) {
        results++;
    }
    assert_in_range(results, 1, whole - geometry.blocks * geometry.block_bytes);
    assert_null(evcoll_pool_take_queue(pool, 2, 0, false));
    evcoll_quota_give_back(results);
    for (size_t i = 0; i < geometry.queues; i++) {
        evcoll_pool_give_back(open_queue(&theirs[0]));
    }
    assert_false(evcoll_quota_take(1));
    close_pool(state);
    assert_true(evcoll_quota_take(whole));
    evcoll_quota_give_back(whole);
    evcoll_quota_set(SIZE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_block_returns_when_it_is_written_and_read, open_pool,
                                        close_pool),
        cmocka_unit_test_setup_teardown(a_queue_returns_cleared_when_all_ranks_have_freed_it,
                                        open_pool, close_pool),
        cmocka_unit_test(queues_share_the_quota_with_results),
        cmocka_unit_test(a_geometry_fits_its_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The layout of ranks on nodes, against a plain search. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/engine/layout.h"
#include "tests/model/random.h"

enum {
    MOST_RANKS = 100
};

static void numbers_nodes_by_their_lowest_ranks(void **state)
{
    (void) state;
    const uint32_t hosts[] = {UINT32_MAX, 0, 0, UINT32_MAX, 7, 0};
    const int node_of[] = {0, 1, 1, 0, 2, 1};
    const int by_node[] = {0, 3, 1, 2, 5, 4};
    const int first[] = {0, 2, 5, 6};
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, hosts, 6));
    assert_int_equal(layout.nodes, 3);
    assert_int_equal(layout.most_per_node, 3);
    assert_int_equal(layout.least_per_node, 1);
    assert_false(layout.contiguous);
    assert_memory_equal(layout.node_of, node_of, sizeof node_of);
    assert_memory_equal(layout.by_node, by_node, sizeof by_node);
    assert_memory_equal(layout.first, first, sizeof first);
    evcoll_layout_destroy(&layout);
}

static void check_against_search(const uint32_t *hosts, int ranks)
{
    evcoll_layout_t layout;
    assert_true(evcoll_layout_init(&layout, hosts, ranks));
    int nodes = 0;
    bool contiguous = true;
    for (int rank = 0; rank < ranks; rank++) {
        const int node = layout.node_of[rank];
        int before = 0;
        int size = 0;
        for (int other = 0; other < ranks; other++) {
            assert_int_equal(layout.node_of[other] == node, hosts[other] == hosts[rank]);
            size += hosts[other] == hosts[rank];
            before += hosts[other] == hosts[rank] && other < rank;
        }
        if (before == 0) {
            assert_int_equal(node, nodes++);
        }
        contiguous &= before == 0 || hosts[rank - 1] == hosts[rank];
        assert_int_equal(evcoll_layout_node_size(&layout, node), size);
        assert_in_range(size, layout.least_per_node, layout.most_per_node);
        assert_int_equal(evcoll_layout_local_index(&layout, rank), before);
        assert_int_equal(layout.by_node[layout.first[node] + before], rank);
    }
    assert_int_equal(layout.nodes, nodes);
    assert_int_equal(layout.contiguous, contiguous);
    evcoll_layout_destroy(&layout);
}

static void agrees_with_a_search_on_any_placement(void **state)
{
    (void) state;
    model_random_t random = {1};
    uint32_t hosts[MOST_RANKS];
    for (int round = 0; round < 400; round++) {
        const int ranks = model_between(&random, 1, MOST_RANKS);
        const int nodes = model_between(&random, 1, ranks);
        for (int rank = 0; rank < ranks; rank++) {
            const int node = round % 2 == 0 ? rank * nodes / ranks : model_below(&random, nodes);
            hosts[rank] = (uint32_t) node << (round % 24);
        }
        check_against_search(hosts, ranks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_nodes_by_their_lowest_ranks),
        cmocka_unit_test(agrees_with_a_search_on_any_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The built-in table, on calls drawn at random: most lie between those that it was derived from. */
#include <math.h>
#include <stdlib.h>

#include "bench/timing/statistics.h"
#include "core/decision/select.h"
#include "tests/unit/unit.h"
#include "tuning/derive/machines.h"
#include "tuning/model/measurements.h"
#include "tuning/tuned/tuned.h"

enum {
    DRAWS = 200000,
    BOTH = (1U << EVCOLL_COMPONENTS) - 1
};

typedef struct {
    evcoll_policy_t policy;
    evcoll_shape_t shape;
    evcoll_mode_t mode;
} drawn_call_t;

static evcoll_table_t *builtin;
static evcoll_error_t error;

static size_t below(size_t limit, uint64_t stream, uint64_t seed)
{
    return (size_t) ((double) limit * evcoll_uniform(stream, seed));
}

/* From 1 up to 2^bits, small numbers more often. */
static size_t up_to_bits(double bits, uint64_t stream, uint64_t seed)
{
    return (size_t) exp2(bits * pow(evcoll_uniform(stream, seed), 2));
}

static drawn_call_t draw(uint64_t seed, unsigned components)
{
    const evcoll_collective_t collective = below(EVCOLL_COLLECTIVES, 1, seed);
    const int fullest = (int) up_to_bits(10, 2, seed);
    const int nodes = (int) up_to_bits(14, 3, seed) + (fullest == 1);
    const int others = (nodes - 1) * (1 + (int) below((size_t) fullest, 4, seed));
    return (drawn_call_t){
        .policy = {.tables[EVCOLL_FROM_BUILTIN] = builtin,
                   .components = components,
                   .network = below(EVCOLL_NETWORKS, 5, seed)},
        .shape = {collective,
                  evcoll_reduces(collective) ? below(EVCOLL_ORDERS, 6, seed) : EVCOLL_ANY_ORDER,
                  evcoll_has_size(collective) ? (size_t) exp2(34 * evcoll_uniform(7, seed)) : 0,
                  fullest + others, nodes, fullest},
        .mode = below(EVCOLL_MODES, 8, seed)};
}

static evcoll_decision_t decide(const drawn_call_t *call)
{
    return evcoll_decide(&call->policy, &call->shape, call->mode);
}

static void expect(bool holds, const drawn_call_t *call, const char *fault)
{
    if (!holds) {
        fail_msg("%s, %s network: %s", evcoll_call_label(&call->shape).text,
                 evcoll_network_names[call->policy.network], fault);
    }
}

static void each_component_alone_has_an_algorithm_for_every_call(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        drawn_call_t call = draw(seed, 1 + seed % BOTH);
        call.policy.stock_is_wrong = true;
        expect(decide(&call).choice.algorithm != NULL, &call, "no algorithm");
    }
}

static void stock_gets_only_blocking_calls_that_it_gets_right(void **state)
{
    (void) state;
    size_t handed_over = 0;
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        const drawn_call_t call = draw(seed, 1 + seed % BOTH);
        if (decide(&call).choice.algorithm == NULL) {
            expect(call.mode == EVCOLL_BLOCKING, &call, "a request goes to stock");
            expect(evcoll_stock_is_right(&call.shape), &call, "stock may get it wrong");
            handed_over++;
        }
    }
    assert_true(handed_over > 0);
}

static void stock_is_known_to_get_some_calls_wrong(void **state)
{
    (void) state;
    static const struct {
        const char *collective;
        size_t bytes;
        int nodes, ranks_per_node;
        bool right;
    } calls[] = {
        {"bcast", 1 << 20, 2, 1, true},    {"bcast", 1 << 20, 2, 2, false},
        {"bcast", 16 << 10, 16, 1, false}, {"alltoall", 8, 15, 1, true},
        {"alltoall", 8, 16, 1, false},     {"allgather", 8, 1, 31, true},
        {"allgather", 8, 2, 2, false},     {"allgatherv", 8, 2, 1, true},
        {"allgatherv", 8, 3, 1, false},    {"gather", 8, 4, 1, false},
        {"scatter", 1 << 30, 3, 1, false}, {"gatherv", 0, 3, 1, false},
        {"scatterv", 0, 3, 1, false},      {"alltoallv", 0, 3, 1, false},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        evcoll_shape_t shape = {.bytes = calls[i].bytes,
                                .ranks = calls[i].nodes * calls[i].ranks_per_node,
                                .nodes = calls[i].nodes,
                                .ranks_per_node = calls[i].ranks_per_node};
        if (evcoll_parse_collective(calls[i].collective, &shape.collective, &error)) {
            assert_int_equal(evcoll_stock_is_right(&shape), calls[i].right);
        }
    }
}

/* Two copies win while the node's buffers fit in its cache, and lose to stock once they do not. */
static void an_alltoall_that_outgrows_the_cache_is_copied_once(void **state)
{
    (void) state;
    static const struct {
        size_t bytes;
        int ranks;
        const char *algorithm;
    } calls[] = {
        {4 << 20, 2, "direct"},  {512 << 10, 4, "direct"},       {1 << 20, 4, "single_copy"},
        {64 << 10, 8, "direct"}, {260 << 10, 8, "single_copy"},  {16 << 20, 8, "single_copy"},
        {8 << 10, 16, "direct"}, {128 << 10, 16, "single_copy"},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        drawn_call_t call = {.policy = {.tables[EVCOLL_FROM_BUILTIN] = builtin, .components = BOTH},
                             .shape = {.bytes = calls[i].bytes,
                                       .ranks = calls[i].ranks,
                                       .nodes = 1,
                                       .ranks_per_node = calls[i].ranks}};
        assert_true(evcoll_parse_collective("alltoall", &call.shape.collective, &error));
        const evcoll_algorithm_t *algorithm = decide(&call).choice.algorithm;
        assert_string_equal(algorithm != NULL ? algorithm->name : "stock", calls[i].algorithm);
    }
}

static void promised_calls_get_a_tolerant_algorithm(void **state)
{
    (void) state;
    const char *source = getenv("EVCOLL_SOURCE");
    char path[4096];
    snprintf(path, sizeof path, "%s/tuning/derive/machines.json", source != NULL ? source : ".");
    evcoll_descriptions_t descriptions;
    if (!evcoll_read_descriptions(path, &descriptions, &error)) {
        fail_msg("%s", error.text);
    }
    size_t promised = 0;
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        const drawn_call_t call = draw(seed, BOTH);
        drawn_call_t promise = call;
        promise.policy.tables[EVCOLL_FROM_BUILTIN] = descriptions.tolerant;
        if (decide(&promise).choice.algorithm != NULL) {
            const evcoll_algorithm_t *algorithm = decide(&call).choice.algorithm;
            expect(algorithm != NULL && algorithm->tolerant, &call, "it is not tolerant");
            promised++;
        }
    }
    assert_true(promised > 0);
    evcoll_descriptions_destroy(&descriptions);
}

/* Every rank parses it in MPI_Init. */
static void the_table_is_short(void **state)
{
    (void) state;
    assert_in_range(builtin->count, 1, 350);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_component_alone_has_an_algorithm_for_every_call),
        cmocka_unit_test(stock_gets_only_blocking_calls_that_it_gets_right),
        cmocka_unit_test(stock_is_known_to_get_some_calls_wrong),
        cmocka_unit_test(an_alltoall_that_outgrows_the_cache_is_copied_once),
        cmocka_unit_test(promised_calls_get_a_tolerant_algorithm),
        cmocka_unit_test(the_table_is_short),
    };
    builtin = evcoll_table_builtin(&error);
    const int failures = builtin != NULL ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    evcoll_table_free(builtin);
    return failures;
}

/* A machine of 16 nodes whose true times are known, with four algorithms of its own, to be tuned.
 */
#ifndef EVCOLL_TESTS_SYNTHETIC_H
#define EVCOLL_TESTS_SYNTHETIC_H

#include <math.h>
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "tuning/learn/learn.h"
#include "tuning/search/search.h"

static const double alpha = 20e-6, beta = 1e-9;

static size_t segment(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    (void) shape;
    return choice->parameter[EVCOLL_SEGMENT_SIZE];
}

/* A pipeline through a tree; without a radix, through a chain. */
static double cost(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                   const evcoll_machine_t *machine)
{
    (void) machine;
    const double radix = (double) choice->parameter[EVCOLL_RADIX];
    const double depth = radix > 0 ? ceil(log(shape->ranks) / log(radix) - 1e-9) : shape->ranks - 1;
    const double children = radix > 0 ? depth * (fmin(radix, shape->ranks) - 1) : 1;
    const double count = (double) evcoll_segment_count(choice, shape);
    const double step = alpha / 20 + beta * (double) shape->bytes / count;
    return depth * (alpha + step) + (count - 0.5) * children * step;
}

#define ALGORITHM(text)                                                                            \
    .name = (text), .collective = EVCOLL_ALLREDUCE, .segment = segment, .cost = cost,              \
    .range[EVCOLL_SEGMENT_SIZE] = {1024, 1 << 20, 32768}, .range[EVCOLL_WINDOW] = {1, 64, 8}

static const evcoll_algorithm_t tree = {ALGORITHM("tree"), .range[EVCOLL_RADIX] = {2, 16, 4}};
static const evcoll_algorithm_t chain = {ALGORITHM("chain"), .commutative_only = true};
static const evcoll_algorithm_t patient = {ALGORITHM("patient"), .tolerant = true};
static const evcoll_algorithm_t eager = {ALGORITHM("eager"), .exact_only = true};

static const evcoll_algorithm_t *algorithm_at(size_t index)
{
    const evcoll_algorithm_t *const all[] = {&tree, &chain, &patient, &eager, NULL};
    return all[index];
}

typedef double truth_fn(const evcoll_choice_t *choice, const evcoll_shape_t *shape);

typedef struct {
    evcoll_backend_t backend;
    truth_fn *truth;
    double noise;
    const evcoll_algorithm_t *broken;
    double fickleness; /* how much faster the chain is in even launches, and slower in odd ones */
    int launches;
    int moved_at; /* from this launch on, if above 0, the chain takes three times as long */
    uint64_t draws;
    double now;
    evcoll_scope_t scope;
    evcoll_search_t search;
    evcoll_ending_t ending;
    evcoll_table_t *builtin;
    evcoll_measurements_t measured;
    evcoll_learnt_t learnt;
} world_t;

static double gaussian(world_t *world)
{
    const double radius = sqrt(-2 * log(1 - evcoll_uniform(1, world->draws++)));
    return radius * cos(2 * M_PI * evcoll_uniform(2, world->draws));
}

static double world_clock(const evcoll_backend_t *self)
{
    return ((const world_t *) self)->now;
}

/* Rounds drift twice as much as readings scatter, and one reading in fifty takes twice as long. */
static bool world_measure(evcoll_backend_t *self, evcoll_round_t *round, size_t number,
                          double deadline, evcoll_error_t *error)
{
    (void) number;
    (void) error;
    world_t *world = (world_t *) self;
    const double drift = 2 * world->noise * gaussian(world);
    for (size_t i = 0; i < round->count && world->now < deadline; i++) {
        evcoll_turn_t *turn = &round->turns[i];
        const bool broken = world->broken != NULL && turn->choice.algorithm == world->broken;
        turn->seconds = world->truth(&turn->choice, &round->shape) *
                        exp(drift + world->noise * gaussian(world)) *
                        (evcoll_uniform(3, world->draws) < 0.02 && world->noise > 0 ? 2 : 1);
        if (turn->choice.algorithm == &chain) {
            turn->seconds *= exp(world->launches % 2 == 0 ? -world->fickleness : world->fickleness);
            turn->seconds *= world->moved_at > 0 && world->launches >= world->moved_at ? 3 : 1;
        }
        turn->outcome = broken && round->shape.bytes > 1 << 20 ? EVCOLL_WRONG : EVCOLL_TIMED;
        turn->spent = 2e-3 + turn->seconds;
        world->now += turn->spent;
    }
    return true;
}

static bool world_restart(evcoll_backend_t *self, evcoll_error_t *error)
{
    (void) error;
    world_t *world = (world_t *) self;
    world->launches++;
    world->now += self->launch_seconds;
    return true;
}

static inline world_t *create(truth_fn *truth, const evcoll_algorithm_t *builtin)
{
    evcoll_error_t error;
    world_t *world = calloc(1, sizeof *world);
    *world = (world_t){
        .backend = {.site.nodes = 16,
                    .clock = world_clock,
                    .measure = world_measure,
                    .restart = world_restart,
                    .launch_seconds = 0.01},
        .truth = truth,
        .noise = 0.02,
        .scope = {.collectives = 1U << EVCOLL_ALLREDUCE,
                  .orders = 1U << EVCOLL_FIXED_ORDER,
                  .groups = {1, {{.nodes = 16, .ranks_per_node = 1}}}},
        .search = {.space = {algorithm_at, ~0U, false}, .budget = INFINITY},
        .builtin = evcoll_table_create("built-in", &error),
    };
    for (int node = 0; node < world->backend.site.nodes; node++) {
        world->backend.site.ranks[node] = 1;
    }
    evcoll_rule_t rule = evcoll_open_rule(EVCOLL_ALLREDUCE);
    rule.choice = evcoll_usual_choice(builtin);
    assert_true(evcoll_table_append(world->builtin, &rule, &error));
    world->measured.conditions.site = world->backend.site;
    world->measured.builtin = world->builtin;
    world->measured.probed = true;
    evcoll_curves_t *network = &world->measured.probe.links[EVCOLL_LINK_NETWORK];
    for (int i = 0; i < EVCOLL_PROBE_SIZES; i++) {
        network->latency[i] = network->gap[i] = alpha + beta * (double) evcoll_probe_size(i);
    }
    return world;
}

/* As a simulator is. */
static inline world_t *without_noise(world_t *world)
{
    world->noise = 0;
    world->backend.restart = NULL;
    world->measured.conditions.site.simulated = true;
    return world;
}

static inline void destroy(world_t *world)
{
    evcoll_learnt_destroy(&world->learnt);
    evcoll_measurements_destroy(&world->measured);
    evcoll_table_free(world->builtin);
    free(world);
}

static inline void tune(world_t *world)
{
    evcoll_error_t error;
    evcoll_search_t search = world->search;
    search.backend = &world->backend;
    search.measured = &world->measured;
    search.recorded = world->now;
    search.exhaustive = world->scope.exhaustive;
    assert_true(
        evcoll_workload_make(&search.workload, &world->scope, &world->measured.conditions, &error));
    assert_true(evcoll_search(&search));
    world->ending = search.ending;
    free(search.workload.calls);
    evcoll_learnt_destroy(&world->learnt);
    world->learnt = evcoll_learn(&world->measured);
}

static inline evcoll_shape_t call(evcoll_order_t order, size_t bytes, int nodes)
{
    return (evcoll_shape_t){EVCOLL_ALLREDUCE, order, bytes, nodes, nodes, 1};
}

static inline const evcoll_algorithm_t *chosen(const world_t *world, evcoll_order_t order,
                                               size_t bytes)
{
    const evcoll_shape_t shape = call(order, bytes, 16);
    return evcoll_choice_under(&world->measured, world->learnt.table, &shape).algorithm;
}

/* The cost functions know nothing of the eager limit, of windows, or of who is slow. */
static inline double plausible(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    if (choice->algorithm == NULL) {
        return 8 * alpha + 4 * beta * (double) shape->bytes;
    }
    const double count = (double) evcoll_segment_count(choice, shape);
    const bool rendezvous = (double) shape->bytes / count > 65536;
    const bool stalls = choice->parameter[EVCOLL_WINDOW] < 4 && count > 2;
    return (cost(choice, shape, NULL) + (rendezvous ? 2 * alpha * count : 0)) * (stalls ? 1.3 : 1) *
           (choice->algorithm == &patient ? 1.2 : 1) * (choice->algorithm == &eager ? 0.7 : 1);
}

static inline double true_penalty(const world_t *world, const evcoll_shape_t *shape)
{
    const evcoll_choices_t all = evcoll_candidates(&world->search.space, shape);
    const evcoll_choice_t choice =
        evcoll_choice_under(&world->measured, world->learnt.table, shape);
    double best = INFINITY;
    for (size_t i = 0; i < all.count; i++) {
        best = fmin(best, world->truth(&all.items[i], shape));
    }
    free(all.items);
    return world->truth(&choice, shape) / best - 1;
}

static inline double all_alike(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    (void) choice;
    return alpha + beta * (double) shape->bytes;
}

#endif

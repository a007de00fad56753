/* Draws jobs and conditions. Most are tiny, since a fault that needs many ranks or bytes is rare
 * and a small schedule is both quicker to run and easier to read. */
#include "tests/model/scenario.h"

#include <stdlib.h>
#include <string.h>

#include "core/engine/numbers.h"
#include "tests/model/payload.h"
#include "tests/model/places.h"

enum {
    MOST_ALGORITHMS = 128,
    LEAST_LARGE_NODE = 9,
    MANY_SENDERS = 18,
    MOST_EDGE = 5, /* in segments */
    USUAL_PIECES = 6,
    MANY_PIECES = 80,
    USUAL_VOLUME = 24 * 1024, /* bytes in all ranks' buffers for one call */
    LARGE_VOLUME = 1024 * 1024
};

evcoll_label_t model_full_name(const evcoll_algorithm_t *algorithm)
{
    evcoll_label_t label;
    snprintf(label.text, sizeof label.text, "%s:%s:%s",
             evcoll_component_names[algorithm->component],
             evcoll_collective_name(algorithm->collective), algorithm->name);
    return label;
}

model_menu_t model_menu(const char *pattern)
{
    static const evcoll_algorithm_t *chosen[MOST_ALGORITHMS];
    const evcoll_algorithm_t *const *lists[] = {evcoll_adapt_algorithms, evcoll_han_algorithms};
    model_menu_t menu = {chosen, 0, MODEL_MOST_RANKS, MODEL_MOST_CALLS};
    for (int component = 0; component < EVCOLL_COMPONENTS; component++) {
        for (const evcoll_algorithm_t *const *entry = lists[component]; *entry != NULL; entry++) {
            if (strstr(model_full_name(*entry).text, pattern) != NULL) {
                chosen[menu.count++] = *entry;
            }
        }
    }
    return menu;
}

bool model_long_mode(void)
{
    const char *value = getenv("EVCOLL_LONG");
    return value != NULL && strcmp(value, "1") == 0;
}

evcoll_shape_t model_shape(const model_call_t *call, const evcoll_layout_t *layout)
{
    return (evcoll_shape_t){model_collective(call), call->order,   call->bytes,
                            layout->ranks,          layout->nodes, layout->most_per_node};
}

static int draw_ranks(model_random_t *random)
{
    static const int large[] = {48, 63, 64, 65, 100, 127, 128, 129, 255, MODEL_MOST_RANKS};
    const int dice = model_below(random, 4000);
    if (dice == 0) {
        return large[model_below(random, sizeof large / sizeof *large)];
    }
    if (dice < 200) {
        return model_between(random, 13, 33);
    }
    return dice < 1000 ? model_between(random, 7, 12) : model_between(random, 2, 6);
}

static void draw_hosts(model_job_t *job, int most_nodes, model_random_t *random)
{
    int nodes = model_between(random, 1, model_between(random, 2, job->ranks));
    if (most_nodes != 0 && nodes > most_nodes) {
        nodes = most_nodes;
    }
    enum {
        BLOCK,
        BY_NODE,
        UNEVEN_BLOCK,
        SCATTERED,
        PLACEMENTS
    };
    const int placement = model_below(random, PLACEMENTS);
    int node = 0;
    for (int rank = 0; rank < job->ranks; rank++) {
        if (placement == BLOCK) {
            node = rank * nodes / job->ranks;
        } else if (placement == BY_NODE) {
            node = rank % nodes;
        } else if (placement == UNEVEN_BLOCK) {
            node += node + 1 < nodes && rank > 0 && model_below(random, job->ranks) < nodes;
        } else {
            node = model_below(random, nodes);
        }
        job->hosts[rank] = (uint32_t) model_hash((uint64_t) node);
    }
}

static void draw_places(model_job_t *job, model_random_t *random)
{
    int topologies = 0;
    while (model_topology_at(topologies) != NULL) {
        topologies++;
    }
    const char *topology = model_topology_at(model_below(random, topologies + 2));
    job->topology = NULL;
    if (topology != NULL) {
        model_bind(job, topology, model_below(random, MODEL_BINDINGS), random);
    }
}

/* A size is legal from one byte up as far as the engine knows, and tiny ones give many segments
 * cheaply. All else stays in its range, and favours the low end and the edges. */
static size_t draw_parameter(evcoll_parameter_t parameter, evcoll_range_t range, size_t element,
                             model_random_t *random)
{
    const int dice = model_below(random, 16);
    if (range.most == 0 || dice == 0) {
        return range.usual;
    }
    if (dice == 1) {
        return model_one_in(random, 2) ? range.most : range.least;
    }
    if (dice == 2 || parameter == EVCOLL_PATIENCE) {
        const int bits = 64 - __builtin_clzll(range.most);
        return range.least + model_magnitude(random, bits) % (range.most - range.least + 1);
    }
    if (parameter == EVCOLL_SEGMENT_SIZE || parameter == EVCOLL_CHUNK_SIZE) {
        return (size_t) model_between(random, 1, 4 * (int) evcoll_max(element, 16));
    }
    return evcoll_min(range.least + (size_t) model_below(random, 4), range.most);
}

/* On or beside the edge of a segment, or a few elements, or anything. */
static size_t draw_bytes(const model_call_t *call, const evcoll_layout_t *layout, size_t volume,
                         model_random_t *random)
{
    const evcoll_algorithm_t *algorithm = call->choice.algorithm;
    const size_t blocks = evcoll_most_blocks(algorithm->collective, layout->ranks);
    const size_t most = evcoll_max(volume / (size_t) layout->ranks / blocks / call->element, 2);
    size_t elements = 1 + model_magnitude(random, call->element == 1 ? 8 : 4);
    if (volume == LARGE_VOLUME) {
        elements = 1 + model_next(random) % most;
    }
    if (algorithm->segment != NULL && model_one_in(random, 2)) {
        evcoll_shape_t shape = model_shape(call, layout);
        shape.bytes = elements * call->element;
        const size_t segment = algorithm->segment(&call->choice, &shape) / call->element;
        const size_t edge = evcoll_max(segment, 1) * (size_t) model_between(random, 1, MOST_EDGE);
        const size_t beside = evcoll_max(edge + (size_t) model_below(random, 3) - 1, 1);
        elements = beside <= most ? beside : elements;
    }
    return evcoll_min(elements, most) * call->element;
}

/* Widens segments and chunks until the message has about that many of each, at most. */
static void limit_pieces(model_call_t *call, const evcoll_layout_t *layout, size_t pieces)
{
    const evcoll_shape_t shape = model_shape(call, layout);
    size_t *segment = &call->choice.parameter[EVCOLL_SEGMENT_SIZE];
    size_t *chunk = &call->choice.parameter[EVCOLL_CHUNK_SIZE];
    while (*segment != 0 && evcoll_segment_count(&call->choice, &shape) > pieces) {
        *segment *= 2;
    }
    while (*segment != 0 && call->choice.algorithm->segment == NULL &&
           *segment * pieces < call->bytes) {
        *segment *= 2;
    }
    while (*chunk != 0 && *chunk * 2 * pieces < call->bytes) {
        *chunk *= 2;
    }
}

static bool draw_call(model_call_t *call, const evcoll_algorithm_t *algorithm,
                      const evcoll_layout_t *layout, size_t volume, model_random_t *random)
{
    static const size_t elements[] = {16, 16, 16, 16, 16, 16, 17, 24, 40, 72};
    *call = (model_call_t){.choice.algorithm = algorithm, .element = 1};
    if (model_reduces(call)) {
        const evcoll_order_t strictest = algorithm->exact_only         ? EVCOLL_ANY_ORDER
                                         : algorithm->commutative_only ? EVCOLL_FIXED_ORDER
                                                                       : EVCOLL_RANK_ORDER;
        call->order = model_between(random, EVCOLL_ANY_ORDER, strictest);
        call->element = elements[model_below(random, sizeof elements / sizeof *elements)];
    }
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[algorithm->collective];
    if (evcoll_has_data(algorithm->collective) && !descriptor->one_buffer) {
        call->in_place = model_one_in(random, 3);
    }
    if (model_is_uneven(call)) {
        call->counts = model_below(random, MODEL_COUNTS);
        call->displacements = model_below(random, MODEL_DISPLACEMENTS);
        call->blocks_seed = model_next(random);
    }
    if (evcoll_has_root(algorithm->collective)) {
        call->root = model_below(random, layout->ranks);
    }
    for (int i = 0; i < EVCOLL_PARAMETERS; i++) {
        call->choice.parameter[i] = draw_parameter(i, algorithm->range[i], call->element, random);
    }
    if (evcoll_takes(algorithm, EVCOLL_SENDERS) && layout->most_per_node >= LEAST_LARGE_NODE &&
        model_one_in(random, 2)) {
        call->choice.parameter[EVCOLL_SENDERS] = (size_t) model_between(random, 2, MANY_SENDERS);
    }
    if (evcoll_has_data(algorithm->collective)) {
        call->bytes = draw_bytes(call, layout, volume, random);
        limit_pieces(call, layout, model_one_in(random, 50) ? MANY_PIECES : USUAL_PIECES);
    }
    if (descriptor->lengths == EVCOLL_PRIVATE_LENGTHS && !model_overwrites(call) &&
        model_one_in(random, 3)) {
        call->spare = 1 + model_next(random) % (2 * call->bytes);
    }
    const evcoll_shape_t shape = model_shape(call, layout);
    return evcoll_algorithm_objection(algorithm, &shape) == NULL;
}

/* Now and then a loop's call differs in one thing only, which its routine must not overlook. */
static void vary(model_call_t *call, int ranks, model_random_t *random)
{
    const evcoll_collective_t collective = model_collective(call);
    if (evcoll_has_root(collective) && model_one_in(random, 4)) {
        call->root = model_below(random, ranks);
    } else if (evcoll_has_data(collective) && !evcoll_descriptors[collective]->one_buffer &&
               call->spare == 0 && model_one_in(random, 4)) {
        call->in_place = !call->in_place;
    }
}

/* Elections and routing go wrong when ranks are many operations apart. */
static int draw_call_count(int ranks, bool tolerant, model_random_t *random)
{
    const int dice = model_below(random, 500);
    if (dice == 0 && ranks <= 6) {
        return model_between(random, 70, 200);
    }
    if (dice < (tolerant && ranks <= 6 ? 150 : 15) && ranks <= 12) {
        return model_between(random, 5, 16);
    }
    return model_between(random, 1, ranks <= 6 ? 4 : 2);
}

/* Gives call `index` a mode; a persistent one may become another start of an earlier request. */
static void draw_mode(model_job_t *job, int index, int style, model_random_t *random)
{
    model_call_t *call = &job->call[index];
    call->mode = style < EVCOLL_MODES ? style : model_below(random, EVCOLL_MODES);
    call->context = 0;
    if (call->mode != EVCOLL_PERSISTENT) {
        return;
    }
    const int context = model_between(random, 1, MODEL_MOST_CONTEXTS - 1);
    int highest = 0;
    for (int earlier = 0; earlier < index; earlier++) {
        if (job->call[earlier].context == context) {
            *call = job->call[earlier];
            return;
        }
        highest = job->call[earlier].context > highest ? job->call[earlier].context : highest;
    }
    call->context = highest + 1;
}

static const evcoll_algorithm_t *draw_algorithm(const model_menu_t *menu, model_random_t *random)
{
    /* Tolerant algorithms have the most schedules, and get a second chance. */
    const evcoll_algorithm_t *drawn = menu->algorithms[model_below(random, menu->count)];
    return drawn->tolerant ? drawn : menu->algorithms[model_below(random, menu->count)];
}

/* So little that the longest block takes a few messages, or is only just short. */
static size_t draw_staging(const model_job_t *job, model_random_t *random)
{
    const size_t least = 64;
    size_t longest = 0;
    for (int index = 0; index < job->calls; index++) {
        longest = evcoll_max(longest, job->call[index].bytes);
    }
    return least * (1 + longest / (size_t) model_between(random, 1, 16));
}

void model_draw_job(model_job_t *job, const model_menu_t *menu, model_random_t *random)
{
    const evcoll_algorithm_t *first = draw_algorithm(menu, random);
    /* Senders work differently in a large node, which would otherwise be rare. */
    const bool large_nodes = evcoll_takes(first, EVCOLL_SENDERS) &&
                             menu->most_ranks >= LEAST_LARGE_NODE && model_one_in(random, 8);
    do {
        job->ranks = large_nodes ? model_between(random, LEAST_LARGE_NODE, 33) : draw_ranks(random);
    } while (job->ranks > menu->most_ranks ||
             (first->most_ranks && job->ranks > first->most_ranks));
    job->subjects = 0;
    draw_hosts(job,
               large_nodes && first->most_nodes != 1 ? model_between(random, 1, 2)
                                                     : first->most_nodes,
               random);
    draw_places(job, random);
    evcoll_layout_t layout;
    if (!evcoll_layout_init(&layout, job->hosts, job->ranks)) {
        abort();
    }

    job->calls = (int) evcoll_min((size_t) draw_call_count(job->ranks, first->tolerant, random),
                                  (size_t) menu->most_calls);
    /* Several nodes of eight or more take other trees for long messages. */
    const bool full_nodes = layout.nodes > 1 && layout.most_per_node >= 8;
    const size_t volume = job->calls <= 2 && model_one_in(random, full_nodes ? 10 : 300)
                              ? LARGE_VOLUME
                              : USUAL_VOLUME;
    const bool alike =
        model_one_in(random, first->tolerant ? 2 : 3);  /* the same algorithm throughout */
    const bool loop = alike && model_one_in(random, 2); /* even the same call */
    static const int styles[] = {EVCOLL_BLOCKING,    EVCOLL_BLOCKING,    EVCOLL_BLOCKING,
                                 EVCOLL_NONBLOCKING, EVCOLL_NONBLOCKING, EVCOLL_PERSISTENT,
                                 EVCOLL_MODES,       EVCOLL_MODES};
    const int style = styles[model_below(random, sizeof styles / sizeof *styles)];
    for (int index = 0; index < job->calls; index++) {
        const evcoll_algorithm_t *next = alike || index == 0 ? first : draw_algorithm(menu, random);
        if (loop && index > 0) {
            job->call[index] = job->call[0];
            vary(&job->call[index], job->ranks, random);
        } else {
            while (!draw_call(&job->call[index], next, &layout, volume, random)) {
                next = draw_algorithm(menu, random);
            }
        }
        draw_mode(job, index, style, random);
    }
    job->staging_bytes = model_one_in(random, 2) ? draw_staging(job, random) : 0;
    evcoll_layout_destroy(&layout);
}

static void draw_memory(model_conditions_t *conditions, const model_job_t *job,
                        model_random_t *random)
{
    static const size_t block_bytes[] = {8, 16, 24, 32, 48, 64, 100, 120, 128, 256, 1024};
    size_t longest = 0;
    bool hierarchical = job->subjects > 0;
    for (int index = 0; index < job->calls; index++) {
        longest = evcoll_max(longest, model_extent(&job->call[index], job->ranks));
        hierarchical |= job->call[index].choice.algorithm->component == EVCOLL_HAN;
    }
    conditions->sharing =
        !hierarchical || model_one_in(random, 5) ? MODEL_NO_MEMORY : MODEL_ATTACHED;
    conditions->cramped = conditions->refused = -1;
    if (hierarchical && model_one_in(random, job->calls > 4 ? 3 : 10)) {
        conditions->sharing = model_one_in(random, 2) ? MODEL_SET_UP : MODEL_SET_UP_LATE;
        conditions->cramped = model_below(random, 4 * job->ranks);
        conditions->refused = model_below(random, 4 * job->ranks);
    }
    conditions->single_copy = model_one_in(random, 2);
    conditions->geometry = (evcoll_geometry_t){
        .slots = (size_t) 2 << model_below(random, model_between(random, 1, 4)),
        .block_bytes = block_bytes[model_below(random, sizeof block_bytes / sizeof *block_bytes)],
        .queues = MODEL_MOST_CONTEXTS + 1,
        .blocks = model_one_in(random, 3) ? 0 : model_magnitude(random, 5),
    };
    while (conditions->geometry.block_bytes * 24 < longest) {
        conditions->geometry.block_bytes *= 2;
    }
}

static void draw_lateness(model_conditions_t *conditions, const model_job_t *job,
                          model_random_t *random)
{
    enum {
        ONE_RANK,
        ONE_NODE,
        MANY,
        KINDS = 8
    };
    const int kind = model_below(random, KINDS);
    const int chosen = model_below(random, job->ranks);
    conditions->held_call = model_one_in(random, 2) ? 0 : model_below(random, job->calls);
    for (int rank = 0; rank < job->ranks; rank++) {
        conditions->held[rank] = (kind == ONE_RANK && rank == chosen) ||
                                 (kind == ONE_NODE && job->hosts[rank] == job->hosts[chosen]) ||
                                 (kind == MANY && model_one_in(random, 2));
    }
}

void model_draw_conditions(model_conditions_t *conditions, const model_job_t *job,
                           model_random_t *random)
{
    static const int preemptions[] = {0, 1, 3, 8, 20, 60};
    *conditions = (model_conditions_t){.seed = model_next(random), .most_ticks = MODEL_USUAL_TICKS};
    draw_memory(conditions, job, random);
    draw_lateness(conditions, job, random);
    conditions->buffering = model_between(random, MODEL_NEVER, MODEL_ALWAYS);
    conditions->inlining = model_between(random, MODEL_NEVER, MODEL_ALWAYS);
    conditions->resting = model_between(random, MODEL_NEVER, MODEL_ALWAYS);
    conditions->viewing = model_between(random, MODEL_NEVER, MODEL_ALWAYS);
    conditions->calls_for_routine = model_below(random, 3);
    conditions->preemption =
        preemptions[model_below(random, sizeof preemptions / sizeof *preemptions)];
    conditions->network_bits = model_between(random, 4, 22);
    conditions->rank_bits = model_between(random, 4, 22);

    const int dice = model_below(random, 40);
    const int step =
        1 + (int) model_magnitude(random, 3) * job->ranks + model_below(random, job->ranks);
    conditions->failing_step = dice == 0 ? step : 0;
    conditions->failing_allocation = dice == 1 ? step : 0;
}

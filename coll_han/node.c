/* The life of a context's node. */
#include "coll_han/setup.h"
#include "coll_han/stages.h"

#include <stdlib.h>
#include <string.h>

static void destroy(evcoll_node_t *node)
{
    evcoll_setup_destroy(node->setup);
    if (node->shared) {
        evcoll_rings_destroy(&node->rings);
    }
    if (node->by_rank.clusters != node->by_place.clusters) {
        evcoll_clusters_destroy(&node->by_rank);
    }
    evcoll_clusters_destroy(&node->by_place);
    free(node);
}

static const evcoll_node_hooks_t hooks = {
    .precede = evcoll_setup_if_due, .settle = evcoll_stages_settle, .destroy = destroy};

static bool cluster_run(evcoll_node_t *node)
{
    int first = node->me;
    int end = node->me + 1;
    while (first > 0 && node->ranks[first - 1] == node->ranks[first] - 1) {
        first--;
    }
    while (end < node->size && node->ranks[end] == node->ranks[end - 1] + 1) {
        end++;
    }
    if (end - first == node->size && node->by_place.levels <= 1 &&
        memcmp(node->by_place.order, node->everyone, (size_t) node->size * sizeof(int)) == 0) {
        node->by_rank = node->by_place;
        return true;
    }
    return evcoll_clusters_init(&node->by_rank, first, end - first, node->me, NULL);
}

bool evcoll_hierarchy_join(evcoll_context_t *context, const evcoll_hierarchy_options_t *options)
{
    const evcoll_layout_t *layout = context->layout;
    const int home = layout->node_of[context->rank];
    const int size = evcoll_layout_node_size(layout, home);
    evcoll_node_t *node = calloc(1, sizeof *node + ((size_t) size + 1) * sizeof(int));
    if (node == NULL) {
        return false;
    }
    node->context = context;
    node->options = *options;
    node->size = size;
    node->me = evcoll_layout_local_index(layout, context->rank);
    node->ranks = layout->by_node + layout->first[home];
    for (int rank = 0; rank <= size; rank++) {
        node->everyone[rank] = rank;
    }

    if (!evcoll_clusters_init(&node->by_place, 0, size, node->me, options->places) ||
        !cluster_run(node)) {
        destroy(node);
        return false;
    }
    context->node = node;
    context->hooks = &hooks;
    return true;
}

evcoll_hierarchy_facts_t evcoll_hierarchy_facts(const evcoll_context_t *context)
{
    const evcoll_node_t *node = context->node;
    evcoll_hierarchy_facts_t facts = {.levels = 1};
    if (node != NULL && node->by_place.levels > 1) {
        facts.levels = node->by_place.levels;
    }
    if (node != NULL && node->shared) {
        facts.shared_bytes = evcoll_hierarchy_region_bytes(context, &node->rings.geometry);
        facts.single_copy = node->rings.geometry.single_copy;
    }
    return facts;
}

size_t evcoll_hierarchy_region_bytes(const evcoll_context_t *context,
                                     const evcoll_geometry_t *geometry)
{
    const evcoll_node_t *node = context->node;
    return evcoll_header_bytes(geometry, evcoll_ballot_count(node)) +
           (size_t) node->size * evcoll_desk_bytes(geometry);
}

bool evcoll_hierarchy_attach(evcoll_context_t *context, void *region,
                             const evcoll_geometry_t *geometry)
{
    evcoll_node_t *node = context->node;
    node->shared = evcoll_rings_init(&node->rings, region, geometry, evcoll_ballot_count(node),
                                     node->size, node->me);
    if (node->shared) {
        evcoll_desk(&node->rings, node->me)->process = context->rank;
    }
    return node->shared;
}

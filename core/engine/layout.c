#include "core/engine/layout.h"

#include <stdlib.h>
#include <string.h>

/* Fills `node_of` through a hash table of each host's lowest rank, plus one, which borrows the
 * other arrays' room. */
static void number_nodes(evcoll_layout_t *layout, const uint32_t *hosts)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    const size_t size = 2 * (size_t) layout->ranks;
    int *lowest = layout->by_node;
    for (int rank = 0; rank < layout->ranks; rank++) {
        size_t at = (size_t) (hosts[rank] * golden_ratio >> 32) % size;
        while (lowest[at] != 0 && hosts[lowest[at] - 1] != hosts[rank]) {
            at = (at + 1) % size;
        }
        if (lowest[at] == 0) {
            lowest[at] = rank + 1;
            layout->node_of[rank] = layout->nodes++;
        } else {
            layout->node_of[rank] = layout->node_of[lowest[at] - 1];
        }
    }
    memset(lowest, 0, size * sizeof *lowest);
}

static void sort_by_node(evcoll_layout_t *layout)
{
    for (int rank = 0; rank < layout->ranks; rank++) {
        layout->first[layout->node_of[rank]]++;
    }
    layout->least_per_node = layout->ranks;
    for (int node = 0, end = 0; node < layout->nodes; node++) {
        const int size = layout->first[node];
        layout->most_per_node = size > layout->most_per_node ? size : layout->most_per_node;
        layout->least_per_node = size < layout->least_per_node ? size : layout->least_per_node;
        end += size;
        layout->first[node] = end;
    }
    layout->first[layout->nodes] = layout->ranks;
    layout->contiguous = true;
    for (int rank = layout->ranks - 1; rank >= 0; rank--) {
        const int at = --layout->first[layout->node_of[rank]];
        layout->by_node[at] = rank;
        layout->contiguous &= at == rank;
    }
}

bool evcoll_layout_init(evcoll_layout_t *layout, const uint32_t *hosts, int ranks)
{
    int *memory = calloc(3 * (size_t) ranks + 1, sizeof *memory);
    if (memory == NULL) {
        *layout = (evcoll_layout_t){0};
        return false;
    }
    *layout = (evcoll_layout_t){.ranks = ranks,
                                .node_of = memory,
                                .by_node = memory + ranks,
                                .first = memory + 2 * (size_t) ranks};
    number_nodes(layout, hosts);
    sort_by_node(layout);
    return true;
}

void evcoll_layout_destroy(evcoll_layout_t *layout)
{
    free(layout->node_of);
    *layout = (evcoll_layout_t){0};
}

int evcoll_layout_local_index(const evcoll_layout_t *layout, int rank)
{
    const int node = layout->node_of[rank];
    const int *ranks = layout->by_node + layout->first[node];
    if (layout->contiguous) {
        return rank - ranks[0];
    }
    int low = 0;
    int high = evcoll_layout_node_size(layout, node) - 1;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (ranks[middle] < rank) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

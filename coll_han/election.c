/* A rank votes in its innermost cluster, and goes on to the next one out for as long as it wins.
 *
 * A ballot is one word: the position at which the operation starts, how many units have voted, and
 * the rank that heads the cluster so far. A word is used again a ring's length later, when all the
 * node's ranks have read past its old position, which none does before its election is over. */
#include "coll_han/election.h"

enum {
    RANK_BITS = 16,
    VOTE_BITS = 5
};
_Static_assert(EVCOLL_MOST_UNITS < 1 << VOTE_BITS, "a ballot must count all units");

typedef struct {
    evcoll_parcel_t parcel;
    evcoll_elected_fn *elected;
    evcoll_stage_t *hold;
    int root;    /* negative if it is on another node */
    int cluster; /* the largest that this rank is known to head */
    evcoll_role_t role;
} election_t;

static uint64_t blank_ballot(uint64_t position)
{
    return (position + 1) << (VOTE_BITS + RANK_BITS);
}

/* None, if the word is left from an earlier operation. */
static int votes(uint64_t word, uint64_t position)
{
    const uint64_t count = (word ^ blank_ballot(position)) >> RANK_BITS;
    return count < 1 << VOTE_BITS ? (int) count : 0;
}

static int named(uint64_t word)
{
    return (int) (word & ((1 << RANK_BITS) - 1));
}

/* Returns the cluster's head, or going up, a negative number if that is not this rank. */
static int vote(const evcoll_operation_t *operation, evcoll_channel_t channel,
                const evcoll_cluster_t *cluster)
{
    const evcoll_rings_t *rings = &operation->context->node->rings;
    const uint64_t position = operation->lease[channel].first;
    _Atomic uint64_t *ballot = evcoll_ballot(rings, channel, cluster->ballot, position);
    /* Relaxed throughout: a ballot publishes only itself; stamps order the payload. */
    uint64_t word = atomic_load_explicit(ballot, memory_order_relaxed);
    int count = 0;
    do {
        count = votes(word, position) + 1;
        if (channel == EVCOLL_DOWN && count > 1) {
            return named(word);
        }
    } while (!atomic_compare_exchange_weak_explicit(
        ballot, &word,
        blank_ballot(position) | (uint64_t) count << RANK_BITS | (uint64_t) rings->me,
        memory_order_relaxed, memory_order_relaxed));
    evcoll_ring_bell(rings, operation->context->transport);
    return channel == EVCOLL_DOWN || count == cluster->units ? rings->me : -1;
}

/* Going up: the head of a unit, or a negative number while some of it has not arrived. */
static int last_of(const evcoll_operation_t *operation, const evcoll_cluster_t *unit)
{
    const evcoll_node_t *node = operation->context->node;
    if (unit->units == 0) {
        return node->by_place.order[unit->first];
    }
    const uint64_t position = operation->lease[EVCOLL_UP].first;
    const uint64_t word = atomic_load_explicit(
        evcoll_ballot(&node->rings, EVCOLL_UP, unit->ballot, position), memory_order_relaxed);
    return votes(word, position) == unit->units ? named(word) : -1;
}

/* Lists the heads of all units of the clusters that this rank heads; false if one is not known. */
static bool list_heads(const evcoll_operation_t *operation, election_t *election)
{
    const evcoll_node_t *node = operation->context->node;
    const evcoll_cluster_t *clusters = node->by_place.clusters;
    evcoll_role_t *role = &election->role;
    role->length = 0;
    for (int inner = node->by_place.me; inner != election->cluster;
         inner = clusters[inner].parent) {
        const evcoll_cluster_t *cluster = &clusters[clusters[inner].parent];
        if (role->length > 0) {
            role->heads[role->length++] = EVCOLL_NEXT_LEVEL;
        }
        for (int unit = cluster->first_unit; unit < cluster->first_unit + cluster->units; unit++) {
            const int head = unit == inner ? node->me : last_of(operation, &clusters[unit]);
            if (head < 0) {
                return false;
            }
            role->heads[role->length++] = head;
        }
    }
    return true;
}

/* Votes outwards until this rank loses, heads the node, or finds the ballots still in use. */
static bool climb(const evcoll_operation_t *operation, election_t *election)
{
    evcoll_node_t *node = operation->context->node;
    const evcoll_clusters_t *tree = &node->by_place;
    const evcoll_channel_t channel = election->parcel.channel;
    const uint64_t position = operation->lease[channel].first;
    const uint64_t slots = node->rings.geometry.slots;

    while (election->role.parent == EVCOLL_NO_PARENT && election->cluster != 0) {
        const int outer = tree->clusters[election->cluster].parent;
        int head = election->root;
        if (head < 0 || !evcoll_cluster_holds(tree, &tree->clusters[outer], head)) {
            if (position >= slots &&
                !evcoll_readers_passed(&node->rings, channel, EVCOLL_ALL_READERS,
                                       position - slots + 1)) {
                return false;
            }
            head = vote(operation, channel, &tree->clusters[outer]);
        }
        if (head == node->me) {
            election->cluster = outer;
        } else {
            election->role.parent = head >= 0 ? head : EVCOLL_ANYONE;
        }
    }
    return true;
}

static bool try_to_elect(evcoll_operation_t *operation, void *state)
{
    election_t *election = state;
    const evcoll_node_t *node = operation->context->node;
    const bool up = election->parcel.channel == EVCOLL_UP;
    if (!climb(operation, election) || (up && !list_heads(operation, election))) {
        operation->context->idle->bell = node->rings.bell;
        return false;
    }
    if (!up && election->cluster != node->by_place.me) {
        election->role.heads[election->role.length++] = EVCOLL_ANYONE;
    }
    election->elected(operation, &election->parcel, &election->role, election->hold);
    return true;
}

void evcoll_elect(evcoll_operation_t *operation, evcoll_channel_t channel,
                  evcoll_elected_fn *elected)
{
    const evcoll_node_t *node = operation->context->node;
    election_t *election = evcoll_allocate(operation, sizeof *election);
    if (election == NULL) {
        return;
    }
    election->parcel = evcoll_reserve(operation, channel, operation->segment_bytes);
    election->elected = elected;
    election->root = evcoll_local_root(operation);
    if (!evcoll_uses_rings(operation)) {
        evcoll_find_role(&node->by_place, election->root >= 0 ? election->root : 0,
                         &election->role);
        elected(operation, &election->parcel, &election->role, NULL);
        return;
    }
    election->hold = evcoll_hold(operation, channel);
    election->cluster = node->by_place.me;
    election->role.parent = EVCOLL_NO_PARENT;
    evcoll_await(operation, try_to_elect, election);
}

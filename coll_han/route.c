/* Leaders announce themselves to the root. When all have, or its patience with the rest is over,
 * the root sends those that are waiting their list, and starts collecting the next. Only the root
 * decides, nothing is cancelled, and only the root waits for a late node. */
#include "coll_han/route.h"

typedef struct route route_t;

typedef struct {
    route_t *route;
    int rank;
} announcement_t;

struct route {
    evcoll_routed_fn *routed;
    void *state;
    int *list; /* a leader's: the group's size, then its ranks */
    /* The root's. */
    int *waiting; /* per node, the rank of a leader that has no group yet, plus one */
    int waiting_count;
    int unserved;
    uint64_t deadline;
};

static size_t list_bytes(const evcoll_operation_t *operation)
{
    return ((size_t) operation->context->layout->nodes + 1) * sizeof(int);
}

static void follow_list(evcoll_operation_t *operation, void *state)
{
    const route_t *route = state;
    const evcoll_group_t group = evcoll_group_of(operation, route->list + 1, route->list[0]);
    route->routed(operation, &group, route->state);
}

static void note_arrival(evcoll_operation_t *operation, void *state)
{
    const announcement_t *announcement = state;
    route_t *route = announcement->route;
    route->waiting[operation->context->layout->node_of[announcement->rank]] =
        announcement->rank + 1;
    route->waiting_count++;
}

static void form_group(evcoll_operation_t *operation, route_t *route)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const int root = operation->context->rank;
    int *list = evcoll_allocate(operation, list_bytes(operation));
    if (list == NULL) {
        return;
    }
    list[++list[0]] = root;
    for (int offset = 1; offset < layout->nodes; offset++) {
        int *waiting = &route->waiting[(layout->node_of[root] + offset) % layout->nodes];
        if (*waiting != 0) {
            list[++list[0]] = *waiting - 1;
            evcoll_tell(operation, *waiting - 1, list, list_bytes(operation));
            *waiting = 0;
        }
    }
    route->unserved -= route->waiting_count;
    route->waiting_count = 0;
    route->deadline = 0;
    route->list = list;
    follow_list(operation, route);
}

static bool try_to_serve(evcoll_operation_t *operation, void *state)
{
    route_t *route = state;
    const bool may_split = operation->call.order == EVCOLL_ANY_ORDER && route->waiting_count > 0;
    if (route->waiting_count == route->unserved ||
        (may_split && evcoll_time_is_up(operation, &route->deadline, evcoll_patience(operation)))) {
        form_group(operation, route);
    }
    return route->unserved == 0;
}

void evcoll_route(evcoll_operation_t *operation, evcoll_routed_fn *routed, void *state)
{
    const evcoll_context_t *context = operation->context;
    const int root = operation->call.root;
    route_t *route = evcoll_allocate(operation, sizeof *route);
    int *ranks = evcoll_allocate(operation, list_bytes(operation));
    if (route == NULL || ranks == NULL) {
        return;
    }
    *route = (route_t){.routed = routed, .state = state};

    if (context->rank != root) {
        route->list = ranks;
        evcoll_announce(operation, root, &context->rank, sizeof context->rank);
        evcoll_when_done(operation, evcoll_hear(operation, root, ranks, list_bytes(operation)),
                         follow_list, route);
        return;
    }
    route->waiting = ranks;
    route->unserved = context->layout->nodes - 1;
    for (int i = 0; i < route->unserved; i++) {
        announcement_t *announcement = evcoll_allocate(operation, sizeof *announcement);
        if (announcement == NULL) {
            return;
        }
        announcement->route = route;
        evcoll_step_t *step =
            evcoll_hear(operation, EVCOLL_ANY_PEER, &announcement->rank, sizeof(int));
        evcoll_when_done(operation, step, note_arrival, announcement);
    }
    evcoll_await(operation, try_to_serve, route);
}

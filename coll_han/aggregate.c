/* Alltoall for small blocks: one message from each node to each other node.
 *
 * The node's ranks share the work. With k ranks, rank j is the agent for the nodes at distances
 * j + 1, j + 1 + k, ...: it sends to those ahead and receives from those behind.
 *
 *   1. Every rank passes each agent the blocks for that agent's nodes, and for the agent itself.
 *   2. Each agent sends one message per node, its blocks ordered by sender, then by receiver.
 *   3. Each agent passes every rank its blocks from the messages that came in.
 *
 * Nodes exchange as soon as both are complete, whoever is late elsewhere. */
#include "coll_han/algorithms.h"
#include "coll_han/levels.h"

/* Ranks of the other nodes, agent by agent, as seen in one direction. */
typedef struct {
    int *ranks;
    int *bounds; /* agent j's are from bounds[j] up to bounds[j + 1] */
} roster_t;

static int *integers(evcoll_operation_t *operation, size_t count)
{
    return evcoll_allocate(operation, count * sizeof(int));
}

static int node_at(const evcoll_operation_t *operation, int distance)
{
    const evcoll_layout_t *layout = operation->context->layout;
    return (layout->node_of[operation->context->rank] + layout->nodes + distance) % layout->nodes;
}

static int agent_of(const evcoll_layout_t *layout, int node, int distance)
{
    return layout
        ->by_node[layout->first[node] + (distance - 1) % evcoll_layout_node_size(layout, node)];
}

/* Looking ahead, each agent's part starts with the agent itself. */
static bool make_roster(evcoll_operation_t *operation, int direction, roster_t *roster)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const evcoll_node_t *node = operation->context->node;
    roster->ranks = integers(operation, (size_t) layout->ranks);
    roster->bounds = integers(operation, (size_t) node->size + 1);
    if (roster->ranks == NULL || roster->bounds == NULL) {
        return false;
    }
    int count = 0;
    for (int agent = 0; agent < node->size; agent++) {
        if (direction > 0) {
            roster->ranks[count++] = node->ranks[agent];
        }
        for (int distance = agent + 1; distance < layout->nodes; distance += node->size) {
            const int other = node_at(operation, direction * distance);
            for (int at = layout->first[other]; at < layout->first[other + 1]; at++) {
                roster->ranks[count++] = layout->by_node[at];
            }
        }
        roster->bounds[agent + 1] = count;
    }
    return true;
}

static int share(const roster_t *roster, int agent)
{
    return roster->bounds[agent + 1] - roster->bounds[agent];
}

static evcoll_span_t scratch_blocks(evcoll_operation_t *operation, int count)
{
    return evcoll_scratch(operation, evcoll_blocks(operation, evcoll_input(operation), 0, count));
}

/* Returns this agent's table: a row from each of the node's ranks. */
static evcoll_span_t pass_to_agents(evcoll_operation_t *operation, const roster_t *ahead)
{
    const evcoll_node_t *node = operation->context->node;
    const int ranks = operation->context->layout->ranks;
    const int width = share(ahead, node->me);
    const evcoll_span_t sorted = scratch_blocks(operation, ranks);
    const evcoll_span_t mine = evcoll_blocks(operation, sorted, ahead->bounds[node->me], width);
    const evcoll_span_t table = scratch_blocks(operation, node->size * width);
    const evcoll_parcel_t parcel = evcoll_reserve(operation, EVCOLL_UP, sorted.length);

    evcoll_shuffle(operation, sorted, NULL,
                   evcoll_blocks(operation, evcoll_input(operation), 0, ranks), ahead->ranks,
                   ranks);
    evcoll_scatter(operation, &parcel, sorted, node->size, ahead->bounds);
    for (int writer = 0; writer < node->size; writer++) {
        const evcoll_span_t row = evcoll_blocks(operation, table, writer * width, width);
        if (writer == node->me) {
            evcoll_copy(operation, row, mine);
        } else {
            evcoll_fetch(operation, &parcel, mine.offset - sorted.offset, row, writer);
        }
    }
    return table;
}

/* Lists `width` columns of a table, from `column` on, row by row. */
static int *columns(evcoll_operation_t *operation, int rows, int pitch, int column, int width)
{
    int *index = integers(operation, (size_t) rows * (size_t) width);
    for (int row = 0; index != NULL && row < rows; row++) {
        for (int i = 0; i < width; i++) {
            index[row * width + i] = row * pitch + column + i;
        }
    }
    return index;
}

static void send_table(evcoll_operation_t *operation, evcoll_span_t table, int width)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const evcoll_node_t *node = operation->context->node;
    int column = 1;
    for (int distance = node->me + 1; distance < layout->nodes; distance += node->size) {
        const int other = node_at(operation, distance);
        const int size = evcoll_layout_node_size(layout, other);
        const evcoll_span_t message = scratch_blocks(operation, node->size * size);
        evcoll_shuffle(operation, message, NULL, table,
                       columns(operation, node->size, width, column, size), node->size * size);
        evcoll_send(operation, agent_of(layout, other, distance), message);
        column += size;
    }
    evcoll_shuffle(operation, evcoll_blocks(operation, evcoll_output(operation), 0, layout->ranks),
                   node->ranks, table, columns(operation, node->size, width, 0, 1), node->size);
}

/* Returns what came in, turned into a row for each of the node's ranks. */
static evcoll_span_t receive_table(evcoll_operation_t *operation, int senders)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const evcoll_node_t *node = operation->context->node;
    const evcoll_span_t messages = scratch_blocks(operation, senders * node->size);
    const evcoll_span_t table = scratch_blocks(operation, senders * node->size);
    int received = 0;
    for (int distance = node->me + 1; distance < layout->nodes; distance += node->size) {
        const int other = node_at(operation, -distance);
        const int count = evcoll_layout_node_size(layout, other) * node->size;
        evcoll_receive(operation, agent_of(layout, other, distance),
                       evcoll_blocks(operation, messages, received, count));
        received += count;
    }
    int *transposed = integers(operation, (size_t) received);
    for (int i = 0; transposed != NULL && i < received; i++) {
        transposed[i] = i % senders * node->size + i / senders;
    }
    evcoll_shuffle(operation, table, NULL, messages, transposed, received);
    return table;
}

static void pass_from_agents(evcoll_operation_t *operation, const roster_t *behind)
{
    const evcoll_node_t *node = operation->context->node;
    const int remote = behind->bounds[node->size];
    size_t widest = 0;
    for (int agent = 0; agent < node->size; agent++) {
        widest = evcoll_max(widest, (size_t) share(behind, agent));
    }
    const evcoll_parcel_t parcel = evcoll_reserve(
        operation, EVCOLL_DOWN, widest * (size_t) node->size * operation->call.bytes);
    const evcoll_span_t sorted = scratch_blocks(operation, remote);

    for (int agent = 0; agent < node->size && share(behind, agent) > 0; agent++) {
        const int width = share(behind, agent);
        const evcoll_span_t row = evcoll_blocks(operation, sorted, behind->bounds[agent], width);
        if (agent != node->me) {
            evcoll_fetch(operation, &parcel, (size_t) node->me * row.length, row, agent);
            continue;
        }
        const evcoll_span_t table = receive_table(operation, width);
        evcoll_scatter(operation, &parcel, table, node->size, NULL);
        evcoll_copy(operation, row, evcoll_blocks(operation, table, node->me * width, width));
    }
    evcoll_shuffle(operation,
                   evcoll_blocks(operation, evcoll_output(operation), 0, remote + node->size),
                   behind->ranks, sorted, NULL, remote);
}

static void build(evcoll_operation_t *operation)
{
    roster_t ahead;
    roster_t behind;
    if (make_roster(operation, 1, &ahead) && make_roster(operation, -1, &behind)) {
        const evcoll_span_t table = pass_to_agents(operation, &ahead);
        send_table(operation, table, share(&ahead, operation->context->node->me));
        pass_from_agents(operation, &behind);
    }
}

static double cost(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                   const evcoll_machine_t *machine)
{
    /* A block is sorted, tabled, packed, transposed and sorted again. */
    const int copies = 5;
    const int size = shape->ranks_per_node;
    const int messages = (shape->nodes - 1 + size - 1) / size;
    const double row = (double) shape->bytes * size * messages;
    const evcoll_stage_model_t node =
        evcoll_stage_model(choice, shape, machine, EVCOLL_LINK_SHARED, size);
    evcoll_stage_model_t network =
        evcoll_stage_model(choice, shape, machine, EVCOLL_LINK_NETWORK, shape->nodes);
    network.sharers = (int) evcoll_min((size_t) size, (size_t) shape->nodes - 1);
    return 2 * evcoll_pull_cost(&node, size - 1, row + node.bytes).first +
           evcoll_hop_cost(&network, messages, node.bytes * size * size).first +
           copies * (row + node.bytes) * size * machine->copy_per_byte;
}

const evcoll_algorithm_t evcoll_han_alltoall_aggregate = {
    .name = "aggregate",
    .summary = "one message per pair of nodes, the work shared by their ranks: small blocks",
    .component = EVCOLL_HAN,
    .collective = EVCOLL_ALLTOALL,
    .cost = cost,
    .build = build,
};

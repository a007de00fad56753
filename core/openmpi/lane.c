/* Opens, advances and closes lanes. */
#include "core/openmpi/lane.h"

#include "core/openmpi/progress.h"

evcoll_lane_t *evcoll_lane_open(ompi_communicator_t *comm, evcoll_context_options_t options)
{
    evcoll_lane_t *lane = malloc(sizeof *lane);
    if (lane == NULL) {
        return NULL;
    }
    *lane = (evcoll_lane_t){0};
    evcoll_pml_init(&lane->pml, comm);
    options.transport = &lane->pml.transport;
    lane->context = evcoll_context_create(&options);
    if (lane->context == NULL) {
        free(lane);
        return NULL;
    }
    return lane;
}

void evcoll_lane_close(evcoll_lane_t *lane)
{
    if (lane == NULL) {
        return;
    }
    evcoll_lane_hold(lane);
    evcoll_context_destroy(lane->context);
    lane->context = NULL;
    if (lane->listed) {
        evcoll_lane_release(lane); /* progress will find it closed, and free it */
    } else {
        free(lane);
    }
}

void evcoll_lane_submit(evcoll_lane_t *lane, evcoll_task_t *task)
{
    if (!lane->gated && lane->first == NULL) {
        task->run(task);
        return;
    }
    task->next = NULL;
    *(lane->first == NULL ? &lane->first : &lane->last->next) = task;
    lane->last = task;
}

bool evcoll_lane_advance(evcoll_lane_t *lane, evcoll_idle_t *idle)
{
    bool moved = evcoll_advance(lane->context, idle);
    while (lane->first != NULL && !lane->gated) {
        evcoll_task_t *task = lane->first;
        lane->first = task->next;
        task->run(task);
        evcoll_advance(lane->context, idle);
        moved = true;
    }
    if (moved) {
        idle->polls = 0;
    }
    return moved;
}

bool evcoll_lane_busy(const evcoll_lane_t *lane)
{
    return lane->first != NULL || evcoll_context_busy(lane->context);
}

void evcoll_lane_drain(evcoll_lane_t *lane)
{
    evcoll_idle_t idle = {0};
    while (lane->gated || lane->first != NULL) {
        if (!evcoll_lane_advance(lane, &idle)) {
            evcoll_wait(&evcoll_waiter, &idle);
        }
    }
}

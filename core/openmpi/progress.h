/* Keeps unfinished operations moving from Open MPI's progress loop, and Open MPI's own traffic
 * moving while evcoll waits. */
#ifndef EVCOLL_OPENMPI_PROGRESS_H
#define EVCOLL_OPENMPI_PROGRESS_H

#include "core/engine/wait.h"
#include "core/openmpi/lane.h"

/* Constant between evcoll_progress_open and evcoll_progress_close. */
extern evcoll_waiter_t evcoll_waiter;

void evcoll_progress_open(evcoll_wait_policy_t policy);
/* Once every lane is closed or idle, and the thread has stopped. */
void evcoll_progress_close(void);

/* After starting something on a lane that the caller holds: advances it, and leaves to progress
 * what is then unfinished. */
void evcoll_progress_adopt(evcoll_lane_t *lane);

/* Starts and stops a thread that advances lanes whenever there are any. Needs threads in use. */
bool evcoll_progress_start_thread(void);
void evcoll_progress_stop_thread(void);

#endif

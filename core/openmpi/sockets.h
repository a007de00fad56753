/* Sleeping on the sockets of an event loop that somebody else runs. */
#ifndef EVCOLL_OPENMPI_SOCKETS_H
#define EVCOLL_OPENMPI_SOCKETS_H

#include <stdbool.h>
#include <stdint.h>

struct event_base;

/* Returns when one of the loop's descriptors is ready or the time is up, and leaves the handling to
 * the loop. False, at once, if `base` is NULL or has no descriptors or too many. Any thread may
 * call it. */
bool evcoll_sleep_on_sockets(struct event_base *base, uint64_t nanoseconds);

#endif

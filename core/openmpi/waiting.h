/* Makes MPI_Wait and its relatives wait for evcoll's requests as a blocking call would. */
#ifndef EVCOLL_OPENMPI_WAITING_H
#define EVCOLL_OPENMPI_WAITING_H

/* While no other thread is in MPI. Either may be repeated. */
void evcoll_waiting_install(void);
void evcoll_waiting_remove(void);

#endif

/* The MPI_T performance variables. */
#ifndef EVCOLL_OPENMPI_VARIABLES_H
#define EVCOLL_OPENMPI_VARIABLES_H

/* May be repeated. */
void evcoll_variables_register(void);

#endif

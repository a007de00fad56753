/* Stands in for a header that Open MPI does not install: the one macro that ompi/op/op.h uses. */
#ifndef EVCOLL_STANDIN_FINT_2_INT_H
#define EVCOLL_STANDIN_FINT_2_INT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint) (value))

#endif

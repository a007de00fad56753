/* Whether a loaded Open MPI has the structures that its headers described when this was compiled.
 * Options such as --enable-debug and --with-cuda change them within one release. configure asks
 * too, so this depends on nothing else of evcoll's. */
#ifndef EVCOLL_OPENMPI_FIT_H
#define EVCOLL_OPENMPI_FIT_H

/* `library` is libmpi or, in 6.0, libopen_mpi, from dlopen. Returns what differs, or NULL. Reads
 * nothing whose layout is in question. */
const char *evcoll_misfit(void *library);

#endif

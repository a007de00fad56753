# The binding to Open MPI, and the two components.
plugins_libevcoll_so_SOURCES += \
    core/openmpi/accelerator.c core/openmpi/accelerator.h \
    core/openmpi/compat.c core/openmpi/compat.h \
    core/openmpi/device_poll.c core/openmpi/device_poll.h \
    core/openmpi/dispatch.c core/openmpi/dispatch.h \
    core/openmpi/module.c core/openmpi/module.h \
    core/openmpi/pack.c core/openmpi/pack.h \
    core/openmpi/payload.c core/openmpi/payload.h \
    core/openmpi/plugin.c core/openmpi/plugin.h \
    core/openmpi/pml.c core/openmpi/pml.h \
    core/openmpi/priority.c core/openmpi/priority.h \
    core/openmpi/progress.c core/openmpi/progress.h \
    core/openmpi/reduction.c core/openmpi/reduction.h \
    core/openmpi/request.c core/openmpi/request.h \
    core/openmpi/selection.c core/openmpi/selection.h \
    core/openmpi/view.c core/openmpi/view.h \
    core/openmpi/stack.c core/openmpi/stack.h \
    core/openmpi/waits.c core/openmpi/waits.h \
    core/openmpi/watcher.c core/openmpi/watcher.h \
    core/openmpi/variables.c core/openmpi/variables.h
# Compiled again with Open MPI's flags, so that they call its hwloc, even a private one.
plugins_libevcoll_so_SOURCES += core/runtime/worker.c coll_han/topology/locate.c
loader_sources = core/openmpi/fit.c core/openmpi/fit.h core/openmpi/loader.c core/openmpi/loader.h
plugins_mca_coll_evadapt_so_SOURCES += coll_adapt/component.c $(loader_sources)
plugins_mca_coll_evhan_so_SOURCES += coll_han/component.c $(loader_sources)

CLI_TESTS += tests/cli/download.sh
EXTRA_DIST += tests/cli/download.sh

distclean-local:
	rm -rf openmpi-headers openmpi-$(OMPI_VERSION).tar.bz2

EXTRA_DIST += \
    build-aux/download-openmpi build-aux/openmpi-headers build-aux/openmpi.sha256 \
    core/openmpi/plain/opal_config.h \
    core/openmpi/standin/ompi/mpi/fortran/base/fint_2_int.h \
    core/openmpi/standin/opal/mca/threads/pthreads/threads_pthreads_mutex.h \
    core/openmpi/standin/opal/mca/threads/pthreads/threads_pthreads_threads.h \
    core/openmpi/standin/opal/mca/threads/pthreads/threads_pthreads_tsd.h

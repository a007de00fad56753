# Tests under a real mpirun. run-cases holds the cases; each script launches it in some surroundings.
check_PROGRAMS += tests/mpi/run-cases
tests_mpi_run_cases_SOURCES = \
    tests/mpi/main.c \
    tests/mpi/cases/arrivals.c \
    tests/mpi/cases/cases.h \
    tests/mpi/cases/churn.c \
    tests/mpi/cases/communicators.c \
    tests/mpi/cases/counts.c \
    tests/mpi/cases/datatypes.c \
    tests/mpi/cases/devices.c \
    tests/mpi/cases/faults.c \
    tests/mpi/cases/huge.c \
    tests/mpi/cases/keys.c \
    tests/mpi/cases/memory.c \
    tests/mpi/cases/process.c \
    tests/mpi/cases/random.c \
    tests/mpi/cases/reductions.c \
    tests/mpi/cases/requests.c \
    tests/mpi/cases/shapes.c \
    tests/mpi/cases/streaming.c core/openmpi/pack.c \
    tests/mpi/cases/tags.c \
    tests/mpi/cases/traffic.c \
    tests/mpi/gpu/gpu.c tests/mpi/gpu/gpu.h \
    tests/mpi/support/arithmetic.c tests/mpi/support/arithmetic.h \
    tests/mpi/support/buffer.c tests/mpi/support/buffer.h \
    tests/mpi/support/completion.c \
    tests/mpi/support/harness.c tests/mpi/support/harness.h \
    tests/mpi/support/observer.c \
    tests/mpi/support/persistent.h \
    tests/mpi/support/portions.c tests/mpi/support/portions.h \
    tests/mpi/support/recipe.c \
    tests/mpi/support/shim.c tests/mpi/support/shim.h \
    tests/mpi/support/steering.c tests/mpi/support/steering.h \
    tests/mpi/support/tap.c tests/mpi/support/tap.h \
    tests/mpi/support/trial.c tests/mpi/support/trial.h \
    tests/mpi/support/typemap.c tests/mpi/support/typemap.h \
    tests/mpi/support/usage.c tests/mpi/support/usage.h
# The plugins' flags, because tap.c needs the PML's header.
tests_mpi_run_cases_CPPFLAGS = $(PLUGIN_CPPFLAGS)
tests_mpi_run_cases_LDADD = $(CORE_LIBS) $(OMPI_LIBS) -ldl -lm

check_PROGRAMS += tests/mpi/gpu/libcuda.so.1
tests_mpi_gpu_libcuda_so_1_SOURCES = tests/mpi/gpu/driver.c tests/mpi/gpu/driver.h
tests_mpi_gpu_libcuda_so_1_LDFLAGS = $(LINK_SHARED)
tests_mpi_gpu_libcuda_so_1_LDADD =

check_PROGRAMS += tests/mpi/learning
tests_mpi_learning_SOURCES = tests/mpi/learning.c tests/mpi/support/shim.c tests/mpi/support/tap.c
tests_mpi_learning_CPPFLAGS = $(PLUGIN_CPPFLAGS)
tests_mpi_learning_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_mpi_learning_LDADD = $(CORE_LIBS) $(OMPI_LIBS) -ldl -lm

check_PROGRAMS += tests/mpi/sessions
tests_mpi_sessions_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_mpi_sessions_LDADD = $(MPI_LIBS)

check_PROGRAMS += tests/mpi/large_counts
tests_mpi_large_counts_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_mpi_large_counts_LDADD = $(MPI_LIBS)

check_PROGRAMS += tests/mpi/startup
tests_mpi_startup_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_mpi_startup_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_mpi_startup_LDADD = $(MPI_LIBS) -ldl

# The slowest come first, for make -j.
mpi_suite = \
    tests/mpi/hosts.sh \
    tests/mpi/one-host.sh \
    tests/mpi/settings.sh \
    tests/mpi/learning.sh \
    tests/mpi/startup.sh \
    tests/mpi/streaming.sh \
    tests/mpi/threads.sh \
    tests/mpi/components.sh \
    tests/mpi/network.sh \
    tests/mpi/ucx.sh \
    tests/mpi/topologies.sh \
    tests/mpi/containers.sh \
    tests/mpi/energy.sh \
    tests/mpi/faults.sh \
    tests/mpi/stacking.sh \
    tests/mpi/churn.sh \
    tests/mpi/sessions.sh \
    tests/mpi/other-builds.sh \
    tests/mpi/large-counts.sh \
    tests/mpi/huge.sh \
    tests/mpi/cuda.sh \
    tests/mpi/packaged.sh \
    tests/mpi/osu.sh
MPI_TESTS += $(mpi_suite)
EXTRA_DIST += $(mpi_suite) tests/mpi/lib.sh tests/mpi/with_mpi4py.py \
    tests/mpi/gpu/program.cu tests/mpi/gpu/tensors.py

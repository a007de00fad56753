# Timing.

libtools_a_SOURCES += \
    bench/floor.c bench/floor.h \
    bench/request.h \
    bench/results.h \
    bench/skew.c bench/skew.h \
    bench/statistics.c bench/statistics.h \
    bench/trial.c bench/trial.h

# For programs on public MPI that time collectives; link it before $(TOOLS_LIBS).
noinst_LIBRARIES += libtiming.a
libtiming_a_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libtiming_a_SOURCES = \
    bench/timing/calls.c bench/timing/calls.h \
    bench/timing/clock.c bench/timing/clock.h \
    bench/timing/harness.c bench/timing/harness.h \
    bench/timing/lane.c bench/timing/lane.h \
    bench/timing/load.c bench/timing/load.h \
    bench/timing/payload.c bench/timing/payload.h \
    bench/timing/sample.c bench/timing/sample.h

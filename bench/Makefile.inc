# Starting jobs.
libtools_a_SOURCES += \
    bench/launch/cluster.c bench/launch/cluster.h bench/launch/emulation.c \
    bench/launch/environment.c bench/launch/environment.h bench/launch/locate.c \
    bench/launch/launch.c bench/launch/launch.h bench/launch/launcher.c bench/launch/launcher.h \
    bench/launch/protocol.c bench/launch/protocol.h bench/launch/slurm.c bench/launch/slurm.h
UNIT_TESTS += tests/unit/test_cluster tests/unit/test_launch

# Timing.
libtools_a_SOURCES += \
    bench/osu/osu.c bench/osu/osu.h \
    bench/timing/arguments.h bench/timing/blocks.c bench/timing/blocks.h \
    bench/timing/clock.c bench/timing/clock.h \
    bench/timing/duration.c bench/timing/duration.h \
    bench/timing/measure.c bench/timing/measure.h \
    bench/timing/results.c bench/timing/results.h \
    bench/timing/skew.c bench/timing/skew.h \
    bench/timing/statistics.c bench/timing/statistics.h \
    bench/timing/trial.c bench/timing/trial.h

# For programs on public MPI that time collectives; link it before $(TOOLS_LIBS).
noinst_LIBRARIES += libtiming.a
libtiming_a_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libtiming_a_SOURCES = \
    bench/timing/ranks/buffers.c bench/timing/ranks/buffers.h \
    bench/timing/ranks/contest.c bench/timing/ranks/contest.h \
    bench/timing/ranks/harness.c bench/timing/ranks/harness.h \
    bench/timing/ranks/load.c bench/timing/ranks/load.h \
    bench/timing/ranks/probe.c bench/timing/ranks/probe.h \
    bench/timing/ranks/sample.c bench/timing/ranks/sample.h \
    bench/timing/ranks/variables.c bench/timing/ranks/variables.h

pkglibexec_PROGRAMS += libexec/evcoll-timer libexec/evcoll-side-effects
libexec_evcoll_timer_SOURCES = bench/timing/ranks/main.c
libexec_evcoll_timer_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libexec_evcoll_timer_LDADD = libtiming.a $(TOOLS_LIBS) $(MPI_LIBS) -ldl
libexec_evcoll_side_effects_SOURCES = bench/side_effects/main.c
libexec_evcoll_side_effects_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libexec_evcoll_side_effects_LDADD = $(libexec_evcoll_timer_LDADD)

libcli_a_SOURCES += \
    cli/bench/bench.h cli/bench/command.c cli/bench/options.c cli/bench/side_effects.c \
    cli/bench/table.c

# Whole programs to time.
noinst_PROGRAMS += bench/examples/gradient_descent bench/examples/shortest_paths
bench_examples_gradient_descent_SOURCES = bench/examples/gradient_descent.c bench/examples/example.h
bench_examples_gradient_descent_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_examples_gradient_descent_LDADD = $(MPI_LIBS)
bench_examples_shortest_paths_SOURCES = bench/examples/shortest_paths.c bench/examples/example.h
bench_examples_shortest_paths_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_examples_shortest_paths_LDADD = $(MPI_LIBS)

# Buffers with holes, and in place.
noinst_PROGRAMS += bench/buffers/buffers
bench_buffers_buffers_SOURCES = bench/buffers/main.c
bench_buffers_buffers_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_buffers_buffers_LDADD = $(MPI_LIBS)
# Buffers in a process that uses a GPU.
noinst_PROGRAMS += bench/buffers/device
bench_buffers_device_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_buffers_device_LDADD = $(libexec_evcoll_timer_LDADD)

EXTRA_DIST += bench/peers.py

# Real programs, which table.py builds or finds when it runs.
EXTRA_DIST += \
    bench/programs/catalogue.py bench/programs/heat.c bench/programs/silicon.in \
    bench/programs/table.py bench/programs/train.py tests/cli/programs.sh
CLI_TESTS += tests/cli/programs.sh

UNIT_TESTS += tests/unit/test_bench
CLI_TESTS += tests/cli/bench.sh tests/cli/bench_others.sh tests/cli/side_effects.sh
EXTRA_DIST += tests/cli/bench.sh tests/cli/bench_others.sh tests/cli/side_effects.sh
check_PROGRAMS += tests/cli/bench_saboteur
tests_cli_bench_saboteur_SOURCES = tests/cli/bench_saboteur.c $(libexec_evcoll_timer_SOURCES)
tests_cli_bench_saboteur_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_cli_bench_saboteur_LDADD = $(libexec_evcoll_timer_LDADD)

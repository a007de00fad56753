# Timing.

libtools_a_SOURCES += \
    bench/duration.c bench/duration.h \
    bench/floor.c bench/floor.h \
    bench/measure.c bench/measure.h \
    bench/osu.c bench/osu.h bench/osu_files.c bench/osu_files.h \
    bench/request.c bench/request.h \
    bench/results.c bench/results.h bench/results_json.c \
    bench/simulate.c bench/simulate.h \
    bench/skew.c bench/skew.h bench/skew_text.c \
    bench/statistics.c bench/statistics.h \
    bench/timer/protocol.c bench/timer/protocol.h \
    bench/timing/clock.c bench/timing/clock.h \
    bench/trial.c bench/trial.h

# For programs on public MPI that time collectives; link it before $(TOOLS_LIBS).
noinst_LIBRARIES += libtiming.a
libtiming_a_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libtiming_a_SOURCES = \
    bench/timing/calls.c bench/timing/calls.h \
    bench/timing/harness.c bench/timing/harness.h \
    bench/timing/lane.c bench/timing/lane.h \
    bench/timing/load.c bench/timing/load.h \
    bench/timing/payload.c bench/timing/payload.h \
    bench/timing/sample.c bench/timing/sample.h \
    bench/timing/variables.c bench/timing/variables.h

pkglibexec_PROGRAMS += libexec/evcoll-timer
libexec_evcoll_timer_SOURCES = bench/timer/contest.c bench/timer/contest.h bench/timer/main.c
libexec_evcoll_timer_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libexec_evcoll_timer_LDADD = libtiming.a $(TOOLS_LIBS) $(MPI_LIBS)

libcli_a_SOURCES += cli/bench.c cli/bench.h cli/bench_options.c cli/bench_order.c cli/bench_table.c

# Whole programs to time.
noinst_PROGRAMS += bench/examples/gradient_descent bench/examples/shortest_paths
bench_examples_gradient_descent_SOURCES = bench/examples/gradient_descent.c bench/examples/example.h
bench_examples_gradient_descent_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_examples_gradient_descent_LDADD = $(MPI_LIBS)
bench_examples_shortest_paths_SOURCES = bench/examples/shortest_paths.c bench/examples/example.h
bench_examples_shortest_paths_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_examples_shortest_paths_LDADD = $(MPI_LIBS)

EXTRA_DIST += bench/peers.py

UNIT_TESTS += tests/unit/test_bench
CLI_TESTS += tests/cli/bench.sh tests/cli/bench_others.sh
EXTRA_DIST += tests/cli/bench.sh tests/cli/bench_others.sh
check_PROGRAMS += tests/cli/bench_saboteur
tests_cli_bench_saboteur_SOURCES = tests/cli/bench_saboteur.c $(libexec_evcoll_timer_SOURCES)
tests_cli_bench_saboteur_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_cli_bench_saboteur_LDADD = $(libexec_evcoll_timer_LDADD)

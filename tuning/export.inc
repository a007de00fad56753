# The tuner's exports: the HTML report, and rules for Open MPI's coll_tuned.
libtools_a_SOURCES += tuning/html.c tuning/html.h tuning/plot.c tuning/plot.h \
    tuning/tuned.c tuning/tuned.h tuning/tuned_rules.c
# tuning/tuned_force.c needs MPI, so programs that use it list it themselves.

# For the documentation's figures.
noinst_PROGRAMS += tuning/evcoll-plot
tuning_evcoll_plot_SOURCES = tuning/plot_main.c
tuning_evcoll_plot_LDADD = $(TOOLS_LIBS)

UNIT_TESTS += tests/unit/test_export

MPI_TESTS += tests/cli/tuned_rules.sh
EXTRA_DIST += tests/cli/tuned_rules.sh
check_PROGRAMS += tests/cli/tuned_witness
tests_cli_tuned_witness_SOURCES = tests/cli/tuned_witness.c tuning/tuned_force.c
tests_cli_tuned_witness_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_cli_tuned_witness_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_cli_tuned_witness_LDADD = $(TOOLS_LIBS) $(MPI_LIBS) -ldl

# The tuner. Each folder includes only those before it.
libtools_a_SOURCES += \
    tuning/tuned/algorithms.c tuning/tuned/rules.c tuning/tuned/tuned.h \
    tuning/model/array.h \
    tuning/model/candidates.c tuning/model/candidates.h \
    tuning/model/comparison.h tuning/model/judge.c \
    tuning/model/links.c tuning/model/links.h \
    tuning/model/measurements.c tuning/model/measurements.h \
    tuning/model/point.c tuning/model/point.h \
    tuning/model/predict.c tuning/model/verdict.c \
    tuning/store/journal.c tuning/store/record.c tuning/store/store.h \
    tuning/learn/examples.c tuning/learn/examples.h \
    tuning/learn/findings.c tuning/learn/learn.c tuning/learn/learn.h \
    tuning/learn/lattice.c tuning/learn/lattice.h \
    tuning/learn/penalty.c \
    tuning/learn/propose.c tuning/learn/propose.h \
    tuning/learn/row.c tuning/learn/row.h \
    tuning/learn/tree.c tuning/learn/tree.h \
    tuning/derive/machines.c tuning/derive/machines.h \
    tuning/derive/grade.c tuning/derive/grade.h \
    tuning/derive/thin.c tuning/derive/thin.h \
    tuning/derive/derive.c tuning/derive/derive.h \
    tuning/search/backend.c tuning/search/backend.h tuning/search/confirm.c \
    tuning/search/profile.c tuning/search/profile.h tuning/search/promise.c \
    tuning/search/workload.c tuning/search/workload.h \
    tuning/search/race.c tuning/search/train.c tuning/search/tune_point.c \
    tuning/search/search.c tuning/search/search.h \
    tuning/html/page.c tuning/html/page.h \
    tuning/html/plot.c tuning/html/plot.h \
    tuning/autotune.c tuning/autotune.h

libcli_a_SOURCES += cli/autotune.c

# For maintainers: the tuner against an exhaustive run, and the documentation's figures. The former
# lies beside evcoll, so that it finds the simulator in the same way.
noinst_PROGRAMS += assess build-aux/plot
assess_SOURCES = build-aux/assess.c
assess_LDADD = $(TOOLS_LIBS)
build_aux_plot_LDADD = $(TOOLS_LIBS)
EXTRA_DIST += build-aux/judge-tuning.py

# Likewise: the built-in table, from the machines' descriptions (docs/defaults.md).
noinst_PROGRAMS += build-aux/derive
build_aux_derive_LDADD = $(TOOLS_LIBS)
UNIT_TESTS += tests/unit/test_defaults
CLI_TESTS += tests/cli/derive.sh
EXTRA_DIST += tuning/derive/machines.json tests/cli/derive.sh

.PHONY: builtin-table
builtin-table: build-aux/derive
	build-aux/derive $(top_srcdir)/tuning/derive/machines.json >builtin.json.tmp
	mv builtin.json.tmp $(top_srcdir)/core/decision/builtin.json

UNIT_TESTS += tests/unit/test_confirm tests/unit/test_export tests/unit/test_search \
    tests/unit/test_old_files tests/unit/test_trees tests/unit/test_tuning
CLI_TESTS += tests/cli/autotune.sh tests/cli/autotune_mock.sh
EXTRA_DIST += tests/cli/autotune.sh tests/cli/autotune_mock.sh tests/cli/autotune_ranks.jq \
    tests/data/measurements-version-1.jsonl tests/data/release tests/unit/rounds.h \
    tests/unit/synthetic.h

MPI_TESTS += tests/cli/tuned_rules.sh
EXTRA_DIST += tests/cli/tuned_rules.sh
check_PROGRAMS += tests/cli/tuned_witness
tests_cli_tuned_witness_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_cli_tuned_witness_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_cli_tuned_witness_LDADD = libtiming.a $(TOOLS_LIBS) $(MPI_LIBS) -ldl

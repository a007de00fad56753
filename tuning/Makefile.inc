# The tuner.
libtools_a_SOURCES += \
    tuning/array.c tuning/array.h \
    tuning/autotune.c tuning/autotune.h \
    tuning/backend.h tuning/live.c tuning/protocol.h tuning/replay.c tuning/simulated.c \
    tuning/candidates.c tuning/candidates.h \
    tuning/examples.c tuning/examples.h \
    tuning/findings.c tuning/findings.h \
    tuning/journal.c tuning/journal.h \
    tuning/learn.c tuning/learn.h \
    tuning/model.c tuning/model.h \
    tuning/notebook.c tuning/notebook.h \
    tuning/penalty.c tuning/penalty.h \
    tuning/plan.c tuning/plan.h \
    tuning/point.c tuning/point.h \
    tuning/predict.c tuning/predict.h \
    tuning/profile.c tuning/profile.h \
    tuning/race.c tuning/race.h \
    tuning/record.c tuning/record.h \
    tuning/search.c tuning/search.h \
    tuning/tree.c tuning/tree.h \
    tuning/verdict.c tuning/verdict.h \
    tuning/visit.c tuning/visit.h

libcli_a_SOURCES += cli/autotune.c cli/autotune.h cli/autotune_print.c

pkglibexec_PROGRAMS += libexec/evcoll-tune
libexec_evcoll_tune_SOURCES = tuning/ranks/main.c tuning/ranks/probe.c tuning/ranks/ranks.h \
    tuning/ranks/timer.c tuning/tuned_force.c
libexec_evcoll_tune_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libexec_evcoll_tune_LDADD = libtiming.a $(TOOLS_LIBS) $(MPI_LIBS)

noinst_PROGRAMS += tuning/assess
tuning_assess_LDADD = $(TOOLS_LIBS)

UNIT_TESTS += tests/unit/test_search tests/unit/test_tuning
CLI_TESTS += tests/cli/autotune.sh tests/cli/autotune_mock.sh
EXTRA_DIST += tests/cli/autotune.sh tests/cli/autotune_mock.sh tests/cli/autotune_ranks.jq \
    tests/data/measurements-version-1.jsonl

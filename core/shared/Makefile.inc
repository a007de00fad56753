# Shared results: the plugins' side, and the header that programs include.
libcore_a_SOURCES += \
    core/shared/mailbox.c core/shared/mailbox.h \
    core/shared/slices.h \
    core/shared/store.c core/shared/store.h
plugins_libevcoll_so_SOURCES += \
    core/shared/fill.c core/shared/fill.h \
    core/shared/service.c \
    core/shared/team.c core/shared/team.h

pkginclude_HEADERS = include/evcoll/shared.h include/evcoll/shared_inline.h \
    include/evcoll/shared.f90 include/evcoll/shared_fortran.c
dist_man3_MANS = core/shared/evcoll_shared.3

# Its folders are relative to itself, so that the installed tree can be moved.
pkgconfigdir = $(datadir)/pkgconfig
pkgconfig_DATA = core/shared/evcoll.pc
core/shared/evcoll.pc: core/shared/evcoll.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@''VERSION@|$(VERSION)|' \
	    -e "s|@""relative@|$$(realpath -ms --relative-to='$(pkgconfigdir)' '$(includedir)')|" $< >$@
CLEANFILES += $(pkgconfig_DATA)
EXTRA_DIST += core/shared/evcoll.pc.in

noinst_PROGRAMS += bench/examples/lookup_table
bench_examples_lookup_table_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
bench_examples_lookup_table_LDADD = $(MPI_LIBS) -ldl
examplesdir = $(docdir)/examples
dist_examples_DATA = bench/examples/lookup_table.c bench/examples/lookup_table.f90

check_PROGRAMS += tests/mpi/shared
tests_mpi_shared_SOURCES = tests/mpi/sharing/main.c tests/mpi/sharing/cases.h \
    tests/mpi/sharing/faults.c tests/mpi/sharing/memory.c tests/mpi/sharing/values.c
tests_mpi_shared_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_mpi_shared_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_mpi_shared_LDADD = $(MPI_LIBS) -ldl
MPI_TESTS += tests/mpi/shared.sh
CLI_TESTS += tests/cli/shared_install.sh
EXTRA_DIST += tests/mpi/shared.sh tests/cli/shared_install.sh tests/cli/shared_subject.f90

# The logic of evcoll doctor and evcoll explain, and the program that the doctor starts.

libtools_a_SOURCES += \
    bench/doctor/check_machine.c bench/doctor/check_software.c bench/doctor/checks.h \
    bench/doctor/diagnose.c bench/doctor/doctor.h bench/doctor/examine.c bench/doctor/facts.h \
    bench/doctor/tree.c \
    bench/policy.c bench/policy.h \
    bench/processor.c bench/processor.h

pkglibexec_PROGRAMS += libexec/evcoll-doctor
libexec_evcoll_doctor_SOURCES = bench/doctor/probe.c bench/doctor/survey.c bench/doctor/survey.h
libexec_evcoll_doctor_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
libexec_evcoll_doctor_LDADD = libtiming.a $(TOOLS_LIBS) $(MPI_LIBS) -ldl

libcli_a_SOURCES += \
    cli/doctor.c \
    cli/explain.c cli/explain.h cli/explain_algorithms.c cli/explain_rules.c \
    cli/json.h

doctor_tests = tests/cli/algorithms_page.sh tests/cli/explain.sh \
    tests/cli/doctor.sh tests/cli/doctor_hosts.sh
CLI_TESTS += $(doctor_tests)
EXTRA_DIST += $(doctor_tests) tests/cli/doctor_lib.sh

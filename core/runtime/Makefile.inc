# The plugins' state and logic, as far as they need no header of Open MPI's.
libcore_a_SOURCES += \
    core/runtime/agreement.c core/runtime/agreement.h \
    core/runtime/census.c core/runtime/census.h \
    core/runtime/communicator.c core/runtime/communicator.h \
    core/runtime/decisions.c core/runtime/decisions.h \
    core/runtime/device/cuda.c core/runtime/device/device.c core/runtime/device/device.h \
    core/runtime/device/pinned.c \
    core/runtime/energy.c core/runtime/energy.h \
    core/runtime/job.c core/runtime/job.h \
    core/runtime/learner.c core/runtime/learner.h \
    core/runtime/learnt.c core/runtime/learnt.h \
    core/runtime/library.c core/runtime/library.h \
    core/runtime/mca/forcing.c core/runtime/mca/forcing.h \
    core/runtime/mca/parameter.c core/runtime/mca/parameter.h \
    core/runtime/mca/spelling.c core/runtime/mca/spelling.h \
    core/runtime/request.c core/runtime/request.h \
    core/runtime/settings.c core/runtime/settings.h \
    core/runtime/stream.c core/runtime/stream.h \
    core/runtime/survey.c core/runtime/survey.h \
    core/runtime/tags.c core/runtime/tags.h \
    core/runtime/worker.c core/runtime/worker.h

UNIT_TESTS += tests/unit/test_census tests/unit/test_runtime tests/unit/test_settings tests/unit/test_survey

# The engine. The schedule checker compiles ENGINE_SOURCES a second time.
ENGINE_SOURCES =
libcore_a_SOURCES += $(ENGINE_SOURCES)
ENGINE_SOURCES += \
    core/engine/algorithm.c core/engine/algorithm.h core/engine/arena.c core/engine/arena.h \
    core/engine/blocks.h \
    core/engine/call.h core/engine/describe.h core/engine/engine.c core/engine/engine.h \
    core/engine/graph.c core/engine/inline.h core/engine/layout.c \
    core/engine/layout.h core/engine/local.c core/engine/numbers.h core/engine/operation.h \
    core/engine/overwrite.c core/engine/routine.c core/engine/routine.h \
    core/engine/staging.c core/engine/staging.h core/engine/view.h \
    core/engine/steps.h core/engine/transfer.c core/engine/transport.h core/engine/wait.c \
    core/engine/wait.h

# What touches payload, which the checker does in its own way.
libcore_a_SOURCES += \
    core/engine/copy.c core/engine/copy.h core/engine/kernels.c core/engine/kernels.h

# The cap on shared memory.
libcore_a_SOURCES += core/engine/quota.c core/engine/quota.h

# Saving energy.
libcore_a_SOURCES += \
    core/engine/energy/pause.c core/engine/energy/pause.h \
    core/engine/energy/saver.c core/engine/energy/saver.h \
    core/engine/energy/speed.c core/engine/energy/speed.h core/engine/energy/sysfs.h

UNIT_TESTS += tests/unit/test_copy tests/unit/test_kernels tests/unit/test_wait \
    tests/unit/test_energy tests/unit/test_vector_state

# The simulator. Only its helper program, in simgrid/, links SimGrid.
libtools_a_SOURCES += bench/simulator/simulator.c bench/simulator/simulator.h \
    bench/simulator/effort.c bench/simulator/model.c bench/simulator/model.h \
    bench/simulator/protocol.c bench/simulator/protocol.h

# Tests under a real mpirun.

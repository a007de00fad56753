# The binding to Open MPI, and the two components.

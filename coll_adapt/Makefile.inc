# evadapt's algorithms.

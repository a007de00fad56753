# The tuner.

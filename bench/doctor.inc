# Checking an installation.

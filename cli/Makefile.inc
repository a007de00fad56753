# The evcoll command.

# Algorithm names, decision tables and selection.

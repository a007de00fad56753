# The HTML report and the export to coll/tuned.

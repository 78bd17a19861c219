"""Hold an analysis to its frozen plan."""

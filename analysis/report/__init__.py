"""Results in, pages out: the frame and figure style of every report, and the analysis report."""

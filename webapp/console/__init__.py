"""The researcher's console: watch a study, steer it, and take its data away."""

"""The case studies of Marcus and Davis (2013), published beside recomputed."""

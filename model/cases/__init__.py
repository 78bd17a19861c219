"""The four models that Marcus and Davis (2013) examine, with their choices as arguments."""

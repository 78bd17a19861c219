"""From files to datasets: reading, labels, checks and exclusions."""

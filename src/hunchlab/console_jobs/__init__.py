"""The child process in which the console has its downloads and reports made."""

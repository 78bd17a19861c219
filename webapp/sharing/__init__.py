"""The parts of an export: its rows, what is taken out of them, and the files that hold them."""

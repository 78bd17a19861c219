"""The parts of reports that belong to one paper."""

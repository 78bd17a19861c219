"""From tidy tables to tests, fits, figures and reports."""

"""The words of the participant's page, in a file for each language, and how numbers are written."""

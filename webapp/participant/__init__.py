"""A participant's run, from the entry link to the receipt."""

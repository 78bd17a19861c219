"""What each person is owed, and paying it exactly once."""

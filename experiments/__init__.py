"""Study files and their pure rules: validation, assignment, wording and bonuses."""

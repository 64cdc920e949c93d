"""estimate.py: one question, or every row of a table."""

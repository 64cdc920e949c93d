"""--best: candidate terms, their shrinkage, the choice among them, and what they mean."""

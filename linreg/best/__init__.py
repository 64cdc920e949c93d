"""--best: candidate terms, their shrinkage, the choice among them, and what they mean."""

SAMPLE_ROWS = 25_000  # that its choices are made on

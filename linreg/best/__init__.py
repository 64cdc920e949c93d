"""--best: penalised least squares on terms that it chooses, with ranges and forecasts.

Start at `fitting.py`. The rest of the package imports this folder only inside functions, once
--best is asked for or one of its files is opened, so the plain model works without it.
"""

SAMPLE_ROWS = 25_000  # The terms and penalties are chosen on a sample of at most this many rows.

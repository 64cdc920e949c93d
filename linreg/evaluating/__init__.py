"""evaluate.py: scores on a table, and on rows held out of training."""

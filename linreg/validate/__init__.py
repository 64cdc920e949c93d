"""Where reading meets fitting: the table for a training, folds, scores, and --best."""

"""Which columns and rows are used, and the passes over them."""

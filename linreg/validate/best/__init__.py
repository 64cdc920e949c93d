"""--best: the choice of terms, scale and shrinkage, and the training that uses them."""

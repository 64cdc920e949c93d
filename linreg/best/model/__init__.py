"""A trained --best model: what its thetas file holds, and how it answers."""

"""A model: its terms, their summary and solution, the trained model, and its file."""

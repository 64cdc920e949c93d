"""The grammar of one cell, shared by files and the prompt. Standard library only."""

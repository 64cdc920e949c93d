"""The grammar of one cell, shared by files and the prompt. Only `arrays` imports numpy."""

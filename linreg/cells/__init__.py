"""The grammar of one cell, which files and the prompt share. Only `zones` imports numpy."""

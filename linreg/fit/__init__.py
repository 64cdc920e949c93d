"""From a summary to thetas, and how sure they are. Nothing here reads a file."""

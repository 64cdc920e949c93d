"""From a path to pieces of parsed columns."""

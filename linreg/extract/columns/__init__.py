"""From a parsed column to numbers, dates or categories."""

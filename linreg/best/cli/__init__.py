"""The reports and plots that only --best needs."""

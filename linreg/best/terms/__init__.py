"""The kinds of term that only --best uses. `linreg.model.terms` says what a term is."""

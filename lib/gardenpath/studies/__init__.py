"""Three related studies, on the same models, intervals, claims and charts."""

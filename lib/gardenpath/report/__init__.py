"""Claims, charts, widgets and the book."""

"""Do different constructions rely on the same attention heads?"""

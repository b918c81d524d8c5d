"""Do models respond meaningfully to fractions of tokens, and to points between them?"""

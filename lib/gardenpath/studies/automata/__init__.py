"""Can a regular language's automaton be recovered from a network trained on its strings?"""

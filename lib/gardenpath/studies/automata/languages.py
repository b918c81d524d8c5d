"""The regular languages and their strings: the paper's five, Tomita's seven, random ones and a
user's own."""

import math
import random
import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pandas as pd
from aalpy.utils import generate_random_dfa
from automata.base.exceptions import AutomatonException, RegexException
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA

from gardenpath.messages import InputError
from gardenpath.studies.automata.machines import canonical, determinise, from_table

LOCAL, GLOBAL, ADDED, GARDEN = "local", "global", "added", "garden path"
LONGEST = 88  # symbols in a string
_MOST_CHARACTERS, _MOST_SYMBOLS, _MOST_STATES, _MOST_REPEATS = 100, 12, 30, 100
_SYNTAX = "letters, digits, ( ) | * + ? [a-c] and {2,3}"


@dataclass(frozen=True)
class Language:
    name: str
    group: str
    dfa: DFA

    @property
    def symbols(self) -> str:
        return "".join(sorted(self.dfa.input_symbols))

    @property
    def key(self) -> list:
        edges = [dict(self.dfa.transitions[state]) for state in sorted(self.dfa.states)]
        return [self.name, self.symbols, edges, sorted(self.dfa.final_states)]


def compile_pattern(pattern: str) -> DFA:
    def refuse(why: str) -> InputError:
        return InputError(f"language={pattern[:_MOST_CHARACTERS]!r} {why}")

    if len(pattern) > _MOST_CHARACTERS:
        raise refuse(f"is over {_MOST_CHARACTERS} characters. Shorten it.")
    text = pattern.replace(r"\d", "[0-9]")
    plain = re.sub(
        r"\{\d*,?\d*\}|\[[^]]*\]", lambda m: m[0].replace(",", "").replace("-", ""), text
    )
    if odd := re.search(r"[^A-Za-z0-9/()|*+?[\]{}]", plain):
        raise refuse(f"holds {odd[0]!r}. Use only {_SYNTAX}.")
    counts = [
        max(map(int, re.findall(r"\d+", each) or [1])) for each in re.findall(r"\{.*?\}", text)
    ]
    if re.search(r"\{(0*,)?0+\}", text):
        raise refuse("repeats something zero times. Leave that part out.")
    if math.prod(max(count, 1) for count in counts) > _MOST_REPEATS:
        raise refuse(f"repeats too often: the numbers in braces may multiply to {_MOST_REPEATS}.")
    try:
        re.compile(text)
        nfa = NFA.from_regex(text, input_symbols=_symbols_of(text))
    except (re.error, AutomatonException, RegexException, ValueError, IndexError) as error:
        raise refuse(f"is malformed ({error}). Use {_SYNTAX}.") from None
    if len(nfa.input_symbols) > _MOST_SYMBOLS:
        raise refuse(f"has {len(nfa.input_symbols)} symbols. Use at most {_MOST_SYMBOLS}.")
    dfa = determinise(nfa)
    if dfa is None or len(dfa.states) > _MOST_STATES:
        raise refuse(f"needs more than {_MOST_STATES} states. Choose a simpler language.")
    if not dfa.transitions[0]:
        raise refuse("holds no string but the empty one.")
    return dfa


def _symbols_of(pattern: str) -> set[str]:
    bare = re.sub(r"\{.*?\}", "", pattern)
    ranges = {chr(n) for a, b in re.findall(r"(\w)-(\w)", bare) for n in range(ord(a), ord(b) + 1)}
    return set(re.findall(r"[A-Za-z0-9/]", bare)) | ranges


def _binary(moves: list[tuple[int | None, int | None]], accepting: set[int]) -> DFA:
    """From each state's targets on 0 and on 1."""
    table = {
        s: {str(v): t for v, t in enumerate(row) if t is not None} for s, row in enumerate(moves)
    }
    return canonical(from_table("01", table, accepting))


def _over_binary(pattern: str) -> DFA:
    return canonical(DFA.from_nfa(NFA.from_regex(pattern, input_symbols={"0", "1"})))


@cache
def published() -> list[Language]:
    return [
        Language("alter", LOCAL, _over_binary("0(10)*")),
        Language("mdY", LOCAL, compile_pattern(r"\d{2}/\d{2}/\d{4}")),
        Language("end0", LOCAL, _over_binary("(0|1)*0")),
        Language("parity0", GLOBAL, _binary([(1, 0), (0, 1)], {0})),
        Language("div3", GLOBAL, _binary([(0, 1), (2, 0), (1, 2)], {0})),
    ]


@cache
def tomita() -> list[Language]:
    machines = [
        _over_binary("1*"),
        _over_binary("(10)*"),
        _binary([(0, 1), (2, 0), (3, None), (2, 1)], {0, 1, 3}),  # no odd 1s, then odd 0s
        _binary([(1, 0), (2, 0), (None, 0)], {0, 1, 2}),  # no 000
        _binary([(1, 2), (0, 3), (3, 0), (2, 1)], {0}),  # both counts even
        _binary([(1, 2), (2, 0), (0, 1)], {0}),  # counts equal modulo 3
        _over_binary("0*1*0*1*"),
    ]
    return [Language(f"tomita{n}", ADDED, dfa) for n, dfa in enumerate(machines, 1)]


def random_languages(count: int, seed: int) -> list[Language]:
    """Infinite binary languages whose minimal DFAs have 3 to 8 states."""
    languages: list[Language] = []
    outer = random.getstate()  # AALpy draws from the global generator
    random.seed(seed)
    while len(languages) < count:
        size = random.randint(3, 8)
        accepting = sum(random.random() < 0.5 for _ in range(size))
        if 0 < accepting < size:
            drawn = generate_random_dfa(size, ["0", "1"], accepting, ensure_minimality=False)
            states = sorted(drawn.states, key=lambda state: state is not drawn.initial_state)
            moves: list = [tuple(states.index(s.transitions[v]) for v in "01") for s in states]
            dfa = _binary(moves, {n for n, state in enumerate(states) if state.is_accepting})
            if len(dfa.states) >= 3 and not dfa.isfinite():
                languages.append(Language(f"random{len(languages) + 1}", ADDED, dfa))
    random.setstate(outer)
    return languages


@cache
def garden_path() -> Language:
    """NP/Z in miniature: while, noun, a verb (either, transitive or intransitive), adjectives and
    a noun. Then come a comma, noun and verb (the GP reading) or the verb alone (the other)."""
    return Language("garden", GARDEN, compile_pattern("wn(ea*n(cnv|v)|ta*ncnv|ia*nv)"))


def language_named(text: str) -> Language:
    known = {language.name: language for language in (*published(), *tomita(), garden_path())}
    return known.get(text) or Language(text, "own", compile_pattern(text))


class Strings(NamedTuple):
    train: list[str]
    test: list[str]
    ood: list[str]  # the longest fifth; for dates, those with the largest digit sums


@cache
def real_dates() -> tuple[str, ...]:
    return tuple(pd.date_range("1900-01-01", "2023-03-16").strftime("%m/%d/%Y"))


def _walks(language: Language, count: int, generator: random.Random) -> list[str]:
    """Choose uniformly among each state's edges and, where it accepts, stopping."""
    edges = {
        s: [*moves.items(), *([None] if s in language.dfa.final_states else [])]
        for s, moves in language.dfa.transitions.items()
    }
    found: list[str] = []
    for tries in range(1, 100 * count):
        text, state = "", 0
        while len(text) <= LONGEST and (move := generator.choice(edges[state])):
            text, state = text + move[0], move[1]
        if len(text) <= LONGEST:
            found.append(text)
        if len(found) == count or (tries == 1_000 and len(found) < 50):
            break
    if len(found) < count:
        raise InputError(
            f"A random walk rarely ends within {LONGEST} symbols in {language.name!r}. Choose a simpler language."
        )
    return found


def strings_of(language: Language, most: int, seed: int) -> Strings:
    generator = random.Random(seed)
    if language.name == "alter":
        strings = ["0" + "10" * n for n in range(LONGEST // 2)]
    elif language.name == "mdY":
        strings = generator.choices(real_dates(), k=most)
    else:
        strings = _walks(
            language, min(most, 10_000) if language.name == "div3" else most, generator
        )
    strings.sort(
        key=lambda text: (
            sum(map(int, text.replace("/", ""))) if language.name == "mdY" else len(text)
        )
    )
    # Holding out the longest would hide the garden path's longer reading from training.
    if language.name == "garden":
        generator.shuffle(strings)
    cut = len(strings) * 4 // 5
    seen = generator.sample(strings[:cut], cut)
    return Strings(seen[: cut * 3 // 4], seen[cut * 3 // 4 :], strings[cut:])

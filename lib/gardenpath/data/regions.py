"""A text's words and regions, found without changing it, and the spaces between its pieces.

Cells lose their outer spaces, so one rule decides for continuations and for regions alike.
"""

import re
from collections.abc import Mapping, Sequence

import regex

_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\u3000-\u30ff\uff00-\uff9f]"  # with their full-width punctuation
)
_CONTRACTED = r"(?:s|t|d|m|re|ve|ll)\b"
_ELIDED = regex.compile(  # French and Italian words such as l' and dell', at the end of a text
    r"(?r)(?<![\w'’])(?:[cdjlmnst]|(?:jus|lors|puis)?qu|un|(?:a|da|de|ne|su|que)ll)['’]\Z",
    regex.IGNORECASE,
)

# Closing marks, suffixed hyphens (but not a minus sign), and clitics such as 's and n't.
_LEANS_LEFT = regex.compile(
    rf"[\p{{Pe}}\p{{Pf}}\p{{Term}}\p{{M}}…%‰°/]|(?!-\d)\p{{Pd}}|'{_CONTRACTED}|n['’]t\b|{_UNSPACED}",
    regex.IGNORECASE,
)
# Opening marks, a currency sign before its amount, and prefixed hyphens.
_LEANS_RIGHT = regex.compile(
    rf"(?r)(?:[\p{{Ps}}\p{{Pi}}\p{{Pd}}¿¡/]|(?<!\d ?)\p{{Sc}}|{_UNSPACED})\Z",
    regex.IGNORECASE,
)
# These marks can both open and close. Each pattern finds a quotation that the mark would close.
_OPEN_QUOTATION = {
    '"': regex.compile(r'^[^"]*(?:"[^"]*"[^"]*)*"[^"]*\Z'),
    "'": regex.compile(r"(?<![^\s(\[\"])'(?:[^']|'(?=\w))*\Z"),
    "“": regex.compile(r"„[^“”]*\Z"),
}


def gap(before: str, after: str) -> str:
    """A space, or nothing, as ordinary writing would have it between `before` and `after`."""
    if not after or _LEANS_LEFT.match(after):
        return ""
    if not before:
        return " "
    if _LEANS_RIGHT.match(before) and before[-1] not in _OPEN_QUOTATION:
        return ""
    if before[-1] in _OPEN_QUOTATION and _opens(before):
        return ""
    if _ELIDED.match(before) or (before[-1] in "'’" and regex.fullmatch(_CONTRACTED, after)):
        return ""
    if after[0] in _OPEN_QUOTATION and not _opens(before + " " + after[0]):
        return ""
    if after == "'" and before.endswith("s"):  # the dogs' bowl
        return ""
    return " "


def spaced(continuation: str, prefix: str = "") -> str:
    """Cells lose their outer spaces, so what starts a new word after `prefix` gets one back."""
    if continuation[:1].isspace():
        return continuation
    return gap(prefix, continuation) + continuation


def _opens(text: str) -> bool:
    """Whether the quotation mark that ends `text` opens a quotation."""
    mark, earlier = text[-1], text[:-1]
    return not earlier[-1:].isalnum() and not _OPEN_QUOTATION[mark].search(earlier)


# The bars of a typed token such as <|endoftext|> are text, not marks.
_TOKEN_OR_BAR = re.compile(r"<\|\w+\|>|(\|)")


class Divided(str):
    """A sentence that knows where its words start, since a region may end where no space is."""

    starts: tuple[int, ...]

    def __new__(cls, text: str, starts: Sequence[int] = ()) -> "Divided":
        sentence = super().__new__(cls, text)
        sentence.starts = tuple(starts)
        return sentence


def word_starts(sentence: str) -> tuple[int, ...]:
    if isinstance(sentence, Divided):
        return sentence.starts
    return tuple(word.start() for word in re.finditer(r"\S+", sentence))


def words_of(sentence: str) -> list[str]:
    starts = word_starts(sentence)
    ends = (*starts, len(sentence))[1:]
    return [sentence[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def split_at_bars(marked: str) -> list[str]:
    bars = [match.start() for match in _TOKEN_OR_BAR.finditer(marked) if match[1]]
    return [marked[a + 1 : b] for a, b in zip([-1, *bars], [*bars, len(marked)], strict=True)]


def join_regions(parts: Sequence[str]) -> str:
    """The sentence that `parts` spell.

    A space on one side of a boundary is the sentence's own. With none, or with one on both sides
    as padding, the boundary is spaced as in ordinary writing.
    """
    text = spaces_before = ""
    for part in parts:
        if not part.strip():
            spaces_before += part
            continue
        padded_before, padded_after = bool(spaces_before), part[0].isspace()
        words = part.strip()
        if text and padded_before != padded_after:
            text += " "
        elif text and not _inside_a_number(text, words):
            text += _between(text, words, padded_before)
        text += words
        spaces_before = part[len(part.rstrip()) :]
    return text


def _inside_a_number(before: str, after: str) -> bool:
    """As in 3.|5 and 1,|000."""
    return re.search(r"\d(\.\|\d+|,\|\d{3}|:\|\d\d)\b", f"{before[-2:]}|{after[:4]}") is not None


def _between(before: str, after: str, padded: bool) -> str:
    free_dash = re.search(r"(^| )[-–—]+$", before[-4:]) or re.match(r"[-–—]+( |$)", after)
    return " " if padded and free_dash else gap(before, after)


def divide(text: str, parts: Mapping[str, str]) -> tuple[Divided, list[str]] | None:
    """`text` cut at spaces and where a region starts, and the name of each word's region.

    None if the regions, spaces aside, do not spell `text`.
    """
    if "".join(text.split()) != "".join("".join(parts.values()).split()):
        return None
    places = [place for place, character in enumerate(text) if not character.isspace()]
    owners = [name for name, part in parts.items() for _ in "".join(part.split())]
    starts, names = [], [""]
    for place, name in zip(places, owners, strict=True):
        if name != names[-1] or text[place - 1].isspace():
            starts.append(place)
            names.append(name)
    return Divided(text, starts), names[1:]

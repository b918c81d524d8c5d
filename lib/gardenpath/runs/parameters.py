"""Every notebook parameter: its default, its meaning and its valid values."""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gardenpath.messages import InputError
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import InputFile, fingerprint, input_hash, split_sheet, user_path
from gardenpath.runs.model_names import GEMMA, HUB_IDS, PYTHIA, hub_id, is_folder, short_name
from gardenpath.sites import SYNTAX, parse_terms

PAPER_THRESHOLD = {PYTHIA: 0.1, GEMMA: 0.12}  # for a node of the paper's circuits
CORPUS_BYTES = 10**8  # of a corpus, which may be huge; the largest scale needs a fifth of this


@dataclass(frozen=True)
class Scale:
    corpus_tokens: int = 96_000  # for a model 512 wide; grows with the square root of the width
    expansion: float = 4  # dictionary features per model dimension
    unseen_tokens: int = 12_000  # text kept from training, to judge dictionaries and show contexts
    treebank_sentences: int = 2_500
    items: int | None = None  # per structure; None keeps all
    steps: int = 10  # of integrated gradients
    draws: int = 100  # of each random control
    generated: int = 2_000  # prefixes per structure
    probe_sentences: int = 8_000
    probe_steps: int = 2_500
    test_sentences: int | None = None
    probe_seeds: int = 3

    def features_for(self, width: int) -> int:
        return max(round(self.expansion * width), 64)

    def tokens_for(self, width: int) -> int:
        return round(self.corpus_tokens * (width / 512) ** 0.5)

    def ladder(self, grid: str, width: int) -> list[tuple[int, int, int]]:
        """Each rung's features, tokens of training text, and passes over that text."""
        return [
            (wider * self.features_for(width), round(longer * self.tokens_for(width)), passes)
            for wider, longer, passes in LADDER[grid]
        ]


# By `grid`, each rung's features and training text, as multiples of the scale's, and its passes over
# that text. The last gives Pythia-70m the paper's 32,768 features, and 1,050,000 tokens. A second
# pass there would add over half an hour on a laptop.
_RUNGS = ((1, 1.0, 2), (4, 10 / 3, 2), (16, 175 / 16, 1))
LADDER = {"small": _RUNGS[:2], "full": _RUNGS}

SCALES = {
    "standard": Scale(),
    "smoke": Scale(
        corpus_tokens=1_200,
        expansion=0.25,
        unseen_tokens=300,
        treebank_sentences=80,
        items=6,
        steps=2,
        draws=3,
        generated=12,
        probe_sentences=60,
        probe_steps=20,
        test_sentences=10,
        probe_seeds=2,
    ),
    "large": Scale(
        corpus_tokens=960_000,
        expansion=16,
        unseen_tokens=120_000,
        treebank_sentences=10_000,
        draws=1_000,
        generated=8_000,
        probe_sentences=50_000,
        probe_steps=15_000,
    ),
}


@dataclass(frozen=True)
class Parameter:
    default: Any
    valid: str  # completes "Use ..."
    accepts: Callable[[Any], object]
    keywords: tuple[str, ...] | None = None  # if set, any other value is a path


def _choice(*options: str) -> Parameter:
    return Parameter(options[0], " or ".join(options), lambda value: value in options)


def _source(*options: str, path: str, exists: Callable[[Path], bool] = Path.is_file) -> Parameter:
    return Parameter(
        options[0],
        f"{', '.join(options)} or the path of {path}",
        lambda value: value in options or exists(split_sheet(value)[0]),
        options,
    )


def _number(default: float, least: float) -> Parameter:
    kinds, noun = ((int,), "whole number") if isinstance(default, int) else ((int, float), "number")
    return Parameter(
        default, f"a {noun} from {least} up", lambda v: type(v) in kinds and least <= v < 2**32
    )


def _declared(default: Any = "", valid: str = "", choices: tuple[str, ...] = ()) -> Parameter:
    """A chapter's own parameter: one of `choices`, a number, or text that is not empty."""
    if choices:
        return _choice(*choices)
    return Parameter(default, valid, bool) if isinstance(default, str) else _number(default, 0)


def _writable(folder: str) -> bool:
    path = user_path(folder).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    return bool(folder) and nearest.is_dir() and os.access(nearest, os.W_OK)


_FLAG = Parameter(False, "True or False", lambda value: isinstance(value, bool))
PARAMETERS = {
    "model": Parameter(
        PYTHIA,
        f"{', '.join(HUB_IDS)}, a Hugging Face id such as owner/name, or an existing folder",
        lambda value: is_folder(value) or hub_id(value),
    ),
    "revision": Parameter(
        "main",
        "a branch, tag or commit on the hub, such as step1000",
        lambda value: re.fullmatch(r"\w[\w./-]*", value),
    ),
    "start_token": _choice("default", "add", "add_with_space"),
    "word_boundary": _choice("leading", "corrected"),
    "stimuli": _source("builtin", "paper", path="a CSV, .xlsx, .json or .jsonl file"),
    "factors": Parameter("none", "none, or up to three columns' names, as in a,b", str.strip),
    "counterfactual": Parameter("auto", "auto, or the name of one of the factors", str.strip),
    "dictionaries": _source(
        "default", "local", "published", "none", path="a folder", exists=Path.is_dir
    ),
    "corpus": _source("sampled", "ewt", path="a text file"),
    "features": _number(0, 0),
    "repeats": _number(1, 1),
    "labels": _source("default", "auto", "paper", path="a CSV or .xlsx file"),
    "rules": _source("builtin", path="a CSV or .xlsx file"),
    "treebank": _source("builtin", "ewt", path="a CoNLL-U file"),
    "sites": Parameter("all", SYNTAX, parse_terms),
    "threshold": _number(0.05, 0.001),
    "draws": _number(0, 0),
    "node_threshold": Parameter(
        0,
        "0 to follow threshold, or a number from 0.001 up",
        lambda value: value == 0 or _number(0.1, 0.001).accepts(value),
    ),
    "questions": _source("builtin", "paper", path="a CSV or .xlsx file"),
    "chat_template": _FLAG,
    "prompt": _choice("paper", "instructed", "quiz", "best"),
    "probes": _source("local", path="a folder", exists=Path.is_dir),
    "annotations": Parameter("labels.csv", "a path ending in .csv", lambda v: v.endswith(".csv")),
    "outside_data": _FLAG,
    "scale": _choice(*SCALES),
    "seed": _number(0, 0),
    "device": Parameter(
        "auto",
        "auto, cpu, mps, cuda or cuda:N",
        lambda value: re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", value),
    ),
    "dtype": _choice("auto", "float32", "bfloat16", "float16"),
    "results": Parameter("results", "a folder that you can write to, not under a file", _writable),
}

PARAMETERS |= {
    name: _declared(**settings)
    for chapter in CHAPTERS.values()
    for name, settings in chapter.own_parameters.items()
}
NOTEBOOKS = {name: tuple(chapter.parameters) for name, chapter in CHAPTERS.items()}


def resolve(notebook: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All of a notebook's parameters, checked, with the model's defaults, and its files read."""
    names = NOTEBOOKS[notebook]
    problems = [_unknown(name, notebook) for name in given if name not in names]
    values = {name: given.get(name, PARAMETERS[name].default) for name in names}
    for name, value in values.items():
        parameter = PARAMETERS[name]
        if isinstance(parameter.default, bool) and str(value).lower() in ("true", "false"):
            values[name] = str(value).lower() == "true"
        elif name == "revision" and not isinstance(value, str):
            problems.append(
                f"revision={value!r} was read as a number, which drops a commit's leading zeros. "
                "With papermill, write -r revision in place of -p revision."
            )
            continue
        elif isinstance(parameter.default, str):
            values[name] = str(value)  # papermill reads a folder named 2024 as a number
        elif isinstance(value, np.number):
            values[name] = value.item()
        if not parameter.accepts(values[name]):
            problems.append(f"{name}={value!r} is not valid. Use {parameter.valid}.")
    if problems:
        raise InputError("\n".join(problems))
    values |= {
        k: v for k, v in _dependent_defaults(values).items() if values.get(k) in ("default", 0)
    }
    _check_together(values)
    if values.get("dictionaries") == "none" and not CHAPTERS[notebook].dictionaries_optional:
        takers = [name for name, chapter in CHAPTERS.items() if chapter.dictionaries_optional]
        raise InputError(
            f"{notebook} needs dictionaries. These run with none: {', '.join(takers)}."
        )
    return values | {
        name: InputFile.read(value, CORPUS_BYTES if name == "corpus" else -1)
        for name, value in values.items()
        if is_path(name, value) and split_sheet(value)[0].is_file()
    }


def _unknown(name: str, notebook: str) -> str:
    names = NOTEBOOKS[notebook]
    hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, names, 1))
    return f"{notebook} has no parameter {name!r}.{hint} It takes: {', '.join(names)}."


def _dependent_defaults(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that depend on other parameters."""
    usual = "published" if short_name(values.get("model", PYTHIA)) == GEMMA else "local"
    chosen = usual if values.get("dictionaries") == "default" else values.get("dictionaries")
    own = is_path("stimuli", values.get("stimuli", "builtin"))
    threshold = values.get("threshold", PARAMETERS["threshold"].default)
    is_the_books = not own and threshold == PARAMETERS["threshold"].default
    return {
        "dictionaries": usual,
        "labels": "paper" if chosen == "published" else "auto",
        # On the book's stimuli, circuits are drawn at the paper's threshold, for comparison.
        "node_threshold": PAPER_THRESHOLD[PYTHIA] if is_the_books else threshold,
    }


def _check_together(values: Mapping[str, Any]) -> None:
    source = values.get("dictionaries", "local")
    if values.get("prompt") == "best" and values["chat_template"]:
        raise InputError("prompt=best also decides on the chat template. Drop chat_template.")
    if values.get("revision", "main") != "main":
        if is_folder(values["model"]):
            raise InputError("revision needs a model on the hub. Name the checkpoint's own folder.")
        if source == "published":
            raise InputError(
                f"The published dictionaries fit the finished model, not {values['revision']}. "
                "Use -p dictionaries local."
            )
    if source == "published" and short_name(values["model"]) not in (PYTHIA, GEMMA):
        raise InputError(
            f"Published dictionaries exist for {PYTHIA} and {GEMMA}, not {values['model']}. "
            "Use -p dictionaries local, or a folder."
        )
    if values.get("labels") == "paper" and source != "published":
        raise InputError(
            f"labels=paper names features of the published dictionaries, and dictionaries={source} "
            "numbers its features differently. Use -p dictionaries published or -p labels auto."
        )
    if values.get("repeats", 1) > 1 and (source != "local"):
        raise InputError(
            "repeats trains several sets of dictionaries, so it needs -p dictionaries local."
        )
    if source != "local" and (values["corpus"] != "sampled" or values["features"]):
        raise InputError(
            f"corpus and features set up local training, but dictionaries={source}. "
            "Drop them, or add -p dictionaries local."
        )


def overridden(values: Mapping[str, Any]) -> dict[str, Any]:
    """The resolved parameters that a command must give to make the same run, in any folder."""
    defaults = {name: PARAMETERS[name].default for name in values} | _dependent_defaults(values)
    return {k: v for k, v in values.items() if v != defaults[k] and k != "results"}


def changed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of them that tell one model's runs of a notebook apart."""
    ignored = ("model", "annotations", "compare")
    return {k: v for k, v in overridden(values).items() if k not in ignored}


def is_path(name: str, value: Any) -> bool:
    keywords = PARAMETERS[name].keywords
    return keywords is not None and value not in keywords


def run_name(notebook: str, values: Mapping[str, Any]) -> Path:
    model = CHAPTERS[notebook].folder or short_name(values["model"])
    return Path(model, notebook, variant(values))


def variant(values: Mapping[str, Any]) -> str:
    """A readable folder name, distinct for distinct runs."""
    parts = []
    for name, value in changed(values).items():
        text = str(value)
        if is_path(name, value):
            path, sheet = split_sheet(value)
            path = path.resolve()
            identity = input_hash(value) if isinstance(value, InputFile) else fingerprint(str(path))
            text = f"{path.stem[:20]}-{identity[:6]}"
            if sheet is not None:  # the hash tells apart names that differ only in punctuation
                text += f"-{sheet[:20]}-{fingerprint(sheet)[:4]}"
        elif PARAMETERS[name].accepts is bool and not text.isalnum():  # punctuation may matter
            text = f"{text[:20]}-{fingerprint(text)[:6]}"
        text = re.sub(r"[^\w.+-]", "-", text.replace(",", "+").replace("/", "-x"))
        parts.append(f"{name}-{text}")
    name = "_".join(parts) or "default"
    return name if len(name) <= 120 else f"{name[:110]}-{fingerprint(name)[:8]}"

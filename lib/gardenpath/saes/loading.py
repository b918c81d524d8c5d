"""From the `dictionaries` and `sites` parameters to a model's dictionaries."""

from collections.abc import Sequence
from pathlib import Path

from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.parameters import SCALES
from gardenpath.saes.folders import native_file, scan_folder
from gardenpath.saes.local import LocalSet
from gardenpath.saes.published import published_dictionaries
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import select_sites


def load_dictionaries(
    lm: LanguageModel,
    source: str = "local",
    sites: str = "all",
    corpus: str | list[str] = "sampled",
    features: int = 0,
    scale: str = "standard",
    seed: int = 0,
    repeat: int = 0,
    tokens: int = 0,
) -> Dictionaries:
    """The arguments mean what the notebook parameters of the same names do.

    Each `repeat` is another local set from the same text. Another `seed` samples new text too.
    `tokens` is the length of that text, if it is not to follow the scale.
    """
    return _load(lm, source, sites, corpus, features, scale, seed, [repeat], tokens)[0]


def load_dictionary_sets(
    lm: LanguageModel,
    source: str = "local",
    sites: str = "all",
    corpus: str | list[str] = "sampled",
    features: int = 0,
    scale: str = "standard",
    seed: int = 0,
    repeats: int = 1,
    tokens: int = 0,
    passes: int = 0,
) -> list[Dictionaries]:
    """What `load_dictionaries` gives for each repeat from 0, in one pass over the model.

    `passes` is how often training reads the text, if not twice.
    """
    if not hasattr(repeats, "__index__") or repeats < 1:
        raise InputError(f"repeats={repeats!r} is not valid. Use a whole number from 1 up.")
    return _load(lm, source, sites, corpus, features, scale, seed, range(repeats), tokens, passes)


def _load(
    lm: LanguageModel,
    source: str,
    sites: str,
    corpus: str | list[str],
    features: int,
    scale: str,
    seed: int,
    repeats: Sequence[int],
    tokens: int,
    passes: int = 0,
) -> list[Dictionaries]:
    lm.require_sites()
    wanted = select_sites(sites, lm.n_layers)
    if source == "local":
        local = LocalSet(lm, wanted, corpus, SCALES[scale], seed, features, tokens, passes)
        paths = local.files(repeats)
        sets = [{site: native_file(path) for site, path in own.items()} for own in paths]
    elif any(repeats):
        raise InputError(
            f"dictionaries={source} is one fixed set, so it has no repeats. Use one set, or "
            "-p dictionaries local."
        )
    elif source == "published":
        sets = [published_dictionaries(lm, wanted)]
    else:
        sets = [scan_folder(lm, Path(source).expanduser(), wanted)]
    if not sets[0]:
        raise InputError(f"dictionaries={source} covers none of sites={sites}. Choose others.")
    return [Dictionaries(lm, source, files, n) for files, n in zip(sets, repeats, strict=True)]

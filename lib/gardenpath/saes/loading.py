"""From the `dictionaries` and `sites` parameters to a model's dictionaries."""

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
) -> Dictionaries:
    """The arguments mean what the notebook parameters of the same names do.

    Each `repeat` is another local set from the same text. Another `seed` samples new text too.
    """
    lm.require_sites()
    wanted = select_sites(sites, lm.n_layers)
    if repeat:
        _require_local(source)
    if source == "local":
        paths = LocalSet(lm, wanted, corpus, SCALES[scale], seed, features, repeat).files()
        files = {site: native_file(path) for site, path in paths.items()}
    elif source == "published":
        files = published_dictionaries(lm, wanted)
    else:
        files = scan_folder(lm, Path(source).expanduser(), wanted)
    if not files:
        raise InputError(f"dictionaries={source} covers none of sites={sites}. Choose others.")
    return Dictionaries(lm, source, files, repeat)


def load_dictionary_sets(
    lm: LanguageModel,
    source: str = "local",
    sites: str = "all",
    corpus: str | list[str] = "sampled",
    features: int = 0,
    scale: str = "standard",
    seed: int = 0,
    repeats: int = 1,
) -> list[Dictionaries]:
    """What `load_dictionaries` gives for each repeat from 0, in one pass over the model."""
    if not hasattr(repeats, "__index__") or repeats < 1:
        raise InputError(f"repeats={repeats!r} is not valid. Use a whole number from 1 up.")
    if repeats > 1:
        _require_local(source)
        wanted = select_sites(sites, lm.n_layers)
        LocalSet(lm, wanted, corpus, SCALES[scale], seed, features).files_of(range(repeats))
    settings = source, sites, corpus, features, scale, seed
    return [load_dictionaries(lm, *settings, repeat) for repeat in range(repeats)]


def _require_local(source: str) -> None:
    if source != "local":
        raise InputError(
            f"dictionaries={source} is one fixed set, so it has no repeats. Use one set, or "
            "-p dictionaries local."
        )

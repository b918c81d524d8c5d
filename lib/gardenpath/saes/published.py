"""The paper's dictionaries on huggingface.co: Marks et al.'s for Pythia, and Gemma Scope."""

import shutil
from functools import cache, partial
from pathlib import Path
from zipfile import ZipFile

from huggingface_hub import HfFileSystem, constants, get_hf_file_metadata, hf_hub_url

from gardenpath.data.hub import cached_file, explaining_refusals, hub_file, locate
from gardenpath.messages import InputError, progress
from gardenpath.models.identity import identity_at
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.cache import Entry, content_hash
from gardenpath.runs.files import cache_root, fingerprint, require_disk
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.saes.formats import read_gemma_scope, read_marks
from gardenpath.saes.store import Stored
from gardenpath.sites import all_sites, kind_of, layer_of

MARKS_REPO = "saprmarks/pythia-70m-deduped-saes"
MARKS_ARCHIVE = "dictionaries_pythia-70m-deduped_10.zip"
FEATURES = {PYTHIA: 32_768, GEMMA: 16_384}  # in each dictionary
_SHORT_KINDS = {"resid": "res", "attn": "att", "mlp": "mlp"}
# By layer, the release whose mean number of active features is nearest 100, as in the paper.
_GEMMA_L0 = {
    "resid": "105 102 141 59 124 68 70 69 71 73 77 80 82 84 84 78 78 77 74 73 71 70 72 75 73 116",
    "attn": "104 79 93 117 116 135 61 99 129 127 70 80 85 92 71 98 71 79 72 122 62 65 106 73 96 77",
    "mlp": "119 105 95 95 85 114 133 60 136 88 110 98 108 112 97 80 72 68 106 109 109 113 121 128 "
    "73 126",
}


def published_dictionaries(lm: LanguageModel, sites: list[str]) -> dict[str, Stored]:
    """Download those of `sites` that were published and are not yet cached."""
    if lm.name not in (PYTHIA, GEMMA):
        raise InputError(f"Dictionaries are published for {PYTHIA} and {GEMMA}, not {lm.name}.")
    if lm.checkpoint:
        repo, final = locate(lm.name)
        if final and lm.identity != identity_at(repo, final):
            raise InputError(
                f"The published dictionaries describe the final {lm.name}, not its revision "
                f"{lm.checkpoint}. Drop the revision, or use -p dictionaries local."
            )
    return _gemma_scope(lm, sites) if lm.name == GEMMA else _marks(lm, sites)


def gemma_scope_file(site: str) -> tuple[str, str]:
    kind, layer = kind_of(site), layer_of(site)
    name = f"layer_{layer}/width_16k/average_l0_{_GEMMA_L0[kind].split()[layer]}/params.npz"
    return f"google/gemma-scope-2b-pt-{_SHORT_KINDS[kind]}", name


def marks_member(site: str) -> str:
    return f"dictionaries/{PYTHIA}/{site.replace('_', '_out_layer')}/10_32768/ae.pt"


def neuronpedia_url(model: str, site: str, feature: int) -> str:
    layer, kind = ("e", "res") if site == "embed" else (layer_of(site), _SHORT_KINDS[kind_of(site)])
    source = f"{layer}-gemmascope-{kind}-16k" if model == GEMMA else f"{layer}-{kind}-sm"
    return f"https://www.neuronpedia.org/{model}/{source}/{feature}"


def absent_sites(model: str, sites: list[str]) -> list[str]:
    """Those whose published dictionary has still to be downloaded."""
    if model == GEMMA:
        return [s for s in sites if s != "embed" and not cached_file(*gemma_scope_file(s))]
    return [site for site in sites if not _marks_entry(site).folder.exists()]


def _require_room(lm: LanguageModel, sites: list[str], folder: Path) -> None:
    widths = sum(lm.sites[site].width for site in absent_sites(lm.name, sites))
    require_disk("Downloading the dictionaries", 2 * 4 * FEATURES[lm.name] * widths, folder)


def _gemma_scope(lm: LanguageModel, sites: list[str]) -> dict[str, Stored]:
    names = {site: gemma_scope_file(site) for site in sites if site != "embed"}
    _require_room(lm, sites, Path(constants.HF_HUB_CACHE))
    files = {}
    for site, name in progress(names.items(), "Fetching dictionaries"):
        path = hub_file(*name)
        files[site] = Stored(path, read_gemma_scope, fingerprint([name, content_hash(path)]))
    return files


@cache
def former_identities(site: str, identity: str) -> set[str]:
    """What version 0.1.0 called the Gemma Scope dictionary that has `identity`; empty for others.

    It used the name of the file's real copy in the hub's cache. That is its SHA-256, which gives
    today's identity, or its Xet hash, or plain params.npz where the cache has no links.
    """
    if site not in all_sites(len(_GEMMA_L0["resid"].split()))[1:]:
        return set()
    name = gemma_scope_file(site)
    path = cached_file(*name)
    if not path or fingerprint([name, content_hash(path)]) != identity:
        return set()
    from hf_xet import hash_files  # comes with the hub's client, but not on every processor

    copies = path.name, path.resolve().name, hash_files([str(path)])[0].hash
    return {fingerprint([name, copy]) for copy in copies}


def _marks_entry(site: str) -> Entry:
    return Entry("dictionary", {"marks": site}, f"{PYTHIA} published {site}", version=3)


def _marks(lm: LanguageModel, sites: list[str]) -> dict[str, Stored]:
    """The archive is 2.4 GB, so read only the wanted members from it, by byte range."""

    def extract(site: str, folder: Path) -> None:
        with explaining_refusals(MARKS_REPO):
            if local := cached_file(MARKS_REPO, MARKS_ARCHIVE):
                opened = local.open("rb")
            else:
                get_hf_file_metadata(hf_hub_url(MARKS_REPO, MARKS_ARCHIVE))  # fails plainly
                opened = HfFileSystem().open(f"{MARKS_REPO}/{MARKS_ARCHIVE}", "rb")
            with opened, ZipFile(opened) as archive, (folder / "ae.pt").open("wb") as copy:
                shutil.copyfileobj(archive.open(marks_member(site)), copy, 2**24)

    entries = {site: _marks_entry(site) for site in sites}
    _require_room(lm, sites, cache_root())
    return {
        site: Stored(
            entry.get(partial(extract, site)) / "ae.pt", read_marks, fingerprint(entry.key)
        )
        for site, entry in progress(entries.items(), "Fetching dictionaries")
    }

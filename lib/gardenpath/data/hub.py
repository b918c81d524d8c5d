"""Files on huggingface.co, with a quick and plain error when it refuses."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import httpx

from gardenpath.messages import DownloadBar, InputError
from gardenpath.runs.files import require_disk
from gardenpath.runs.model_names import HUB_IDS, hub_id, is_folder

_OPEN_MODEL = "Or choose a model that needs no licence or login, such as -p model gpt2."
# Large files come through Xet, whose failures are plain RuntimeErrors with this text.
_XET_FAILURE = re.compile(r"CAS (?:Client|service) error(?:.*HTTP status[^(]*\((\d+))?", re.I)


@contextmanager
def explaining_refusals(repo: str, revision: str | None = None) -> Iterator[None]:
    """Turn the hub's failures into `InputError`s. Any other error passes unchanged."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # transformers and the hub's client wrap the telling error in vaguer ones.
        for cause in reversed(list(_causes(error))):
            if explanation := _explain(repo, revision, cause):
                raise InputError(explanation) from None
        raise


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _explain(repo: str, revision: str | None, error: BaseException) -> str | None:
    xet = _XET_FAILURE.search(str(error)) if isinstance(error, RuntimeError) else None
    status = int(xet[1]) if xet and xet[1] else None
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code

    if status == 402:
        return (
            f"huggingface.co will not serve {repo} because this account or address has used its "
            "download allowance (HTTP 402). Log in with `hf auth login`, or wait until it renews."
        )
    if status == 429:
        return (
            f"huggingface.co will not serve {repo} because it has had too many requests from "
            "here (HTTP 429). Wait a few minutes, or log in with `hf auth login` for a higher limit."
        )
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{repo} is gated. Accept its licence at https://huggingface.co/{repo}, then log in "
            f"with `hf auth login`. {_OPEN_MODEL}"
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return (
            f"huggingface.co has no repository {repo} that you can read. Check the spelling, or "
            f"log in with `hf auth login` if it is private. Short names: {', '.join(HUB_IDS)}."
        )
    if isinstance(error, errors.RevisionNotFoundError) or (revision and status == 404):
        return (
            f"{repo} has no such revision as {revision!r}. Its branches and tags are listed at "
            f"https://huggingface.co/{repo}/tree/main."
        )
    if status in (401, 403) and (reason := getattr(error, "server_message", None)):
        return f"huggingface.co will not serve {repo} (HTTP {status}). It says: {reason}"
    if isinstance(error, httpx.TransportError) or (xet and not status):
        return (
            f"The connection to huggingface.co failed or was dropped while fetching {repo}. Check "
            "your connection and run again: finished files are kept."
        )
    if status or isinstance(error, errors.EntryNotFoundError | errors.OfflineModeIsEnabled):
        return (
            f"{repo} is not cached, and huggingface.co could not be reached or would not serve "
            f"it. Check your connection; if https://huggingface.co/{repo} asks for a licence, "
            f"accept it and log in with `hf auth login`. {_OPEN_MODEL}"
        )
    return None


# transformers takes a failed download of these to mean that the model has no such file. It then
# blames the model or, worse, builds a tokenizer without it. So they are fetched here first.
_FETCHED_FIRST = {"AutoTokenizer": ("tokenizer_config.json", "tokenizer.json")}
# transformers reads the first of these that it finds. An index names the files of the weights.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def cached_file(repo: str, name: str, revision: str | None = None) -> Path | None:
    try:
        return Path(hf_hub_download(repo, name, revision=revision, local_files_only=True))
    except errors.LocalEntryNotFoundError:
        return None


def _download(repo: str, name: str, revision: str | None) -> Path:
    return Path(hf_hub_download(repo, name, revision=revision, tqdm_class=DownloadBar))


def hub_file(repo: str, name: str, revision: str | None = None) -> Path:
    """The cached copy if there is one, so that a warm run needs no network."""
    with explaining_refusals(repo):
        cached = cached_file(repo, name, revision)
        return cached or _download(repo, name, revision)


def locate(model: str, revision: str | None = None) -> tuple[str, str | None]:
    """What to pass to `from_pretrained`: a folder, or a hub id with the commit of `revision`."""
    if is_folder(model):
        folder = Path(model).expanduser()
        if not (folder / "config.json").exists():
            raise InputError(f"{model} has no config.json. Save the model with save_pretrained.")
        if revision:
            raise InputError(
                f"revision={revision} needs a model on huggingface.co, and {model} is a folder. "
                "Drop the revision, or name that checkpoint's own folder."
            )
        return str(folder), None
    repo = hub_id(model) or model
    with explaining_refusals(repo, revision):
        config = cached_file(repo, "config.json", revision or None)
        return repo, (config or _download(repo, "config.json", revision or None)).parent.name


def _weight_files(find: Callable[[str], Path | None]) -> Iterator[Path | None]:
    """Each file of the first format that `find` has, or None for a shard that it lacks."""
    for name in WEIGHTS:
        if path := find(name):
            is_index = name.endswith(".json")
            shards = json.loads(path.read_text("utf-8"))["weight_map"].values() if is_index else ()
            yield from (path, *map(find, sorted(set(shards))))
            return
    yield None


def has_weights(repo: str, commit: str) -> bool:
    return all(_weight_files(partial(cached_file, repo, revision=commit)))


def fetch_weights(repo: str, commit: str, size: int) -> None:
    """`size` is in bytes. transformers would fetch them too, but with no check and no bar."""
    require_disk(f"Downloading {repo}", size, Path(constants.HF_HUB_CACHE))
    with explaining_refusals(repo):
        list(_weight_files(partial(_fetch_if_it_exists, repo, commit=commit)))


def pretrained(loader: Any, source: str, commit: str | None, **options: Any) -> Any:
    """`from_pretrained` at a fixed commit, from the cache if it has the files."""
    # Offline, the hub's retries take minutes. A tokenizer loads even without its files, so the
    # cache is only tried once that is there.
    if commit and cached_file(source, "tokenizer.json", commit):
        with suppress(OSError):
            return loader.from_pretrained(source, revision=commit, local_files_only=True, **options)
    try:
        with explaining_refusals(source):
            if commit and not constants.HF_HUB_OFFLINE:
                for name in _FETCHED_FIRST.get(loader.__name__, ()):
                    _fetch_if_it_exists(source, name, commit)
            return loader.from_pretrained(source, revision=commit, **options)
    except OSError as error:
        raise InputError(
            f"{source} could not be loaded: {str(error).splitlines()[0]} Check the connection or "
            "the folder; a gated model needs its licence accepted and `hf auth login`."
        ) from None


def _fetch_if_it_exists(repo: str, name: str, commit: str) -> Path | None:
    # The cache also remembers which files a commit lacks.
    if try_to_load_from_cache(repo, name, revision=commit) is None:
        with suppress(errors.RemoteEntryNotFoundError):
            return _download(repo, name, commit)
    return cached_file(repo, name, commit)

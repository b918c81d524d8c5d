"""Files on huggingface.co, with a quick and plain error when it refuses."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import httpx

from gardenpath.messages import InputError
from gardenpath.runs.model_names import HUB_IDS, hub_id, is_folder

_OPEN_MODEL = "Or choose a model that needs no licence or login, such as -p model gpt2."
# Large files come through Xet, whose failures are plain RuntimeErrors with this text.
_XET_FAILURE = re.compile(r"CAS (?:Client|service) error(?:.*HTTP status[^(]*\((\d+))?", re.I)


@contextmanager
def explaining_refusals(repo: str) -> Iterator[None]:
    """Turn the hub's failures into `InputError`s. Any other error passes unchanged."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # transformers and the hub's client wrap the telling error in vaguer ones.
        for cause in reversed(list(_causes(error))):
            if explanation := _explain(repo, cause):
                raise InputError(explanation) from None
        raise


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _explain(repo: str, error: BaseException) -> str | None:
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
    if isinstance(error, errors.RevisionNotFoundError):
        return (
            f"{repo} has no such revision. Its branches and tags are listed at "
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
_FETCHED_FIRST = {
    "AutoTokenizer": ("tokenizer_config.json", "tokenizer.json"),
    "AutoModelForCausalLM": ("model.safetensors",),
}


def cached_file(repo: str, name: str, revision: str | None = None) -> Path | None:
    try:
        return Path(hf_hub_download(repo, name, revision=revision, local_files_only=True))
    except errors.LocalEntryNotFoundError:
        return None


def hub_file(repo: str, name: str, revision: str | None = None) -> Path:
    """The cached copy if there is one, so that a warm run needs no network."""
    with explaining_refusals(repo):
        cached = cached_file(repo, name, revision)
        return cached or Path(hf_hub_download(repo, name, revision=revision))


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
    return repo, hub_file(repo, "config.json", revision or None).parent.name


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


def _fetch_if_it_exists(repo: str, name: str, commit: str) -> None:
    # The cache also remembers which files a commit lacks.
    if try_to_load_from_cache(repo, name, revision=commit) is None:
        with suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(repo, name, revision=commit)

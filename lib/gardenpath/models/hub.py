"""Finding a model's files, with a quick and plain error when the hub refuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import errors, hf_hub_download

from gardenpath.runs.errors import InputError
from gardenpath.runs.files import file_hash, fingerprint
from gardenpath.runs.model_names import HUB_IDS, hub_id, is_folder

_OPEN_MODEL = "Or choose a model that needs no licence or login, such as -p model gpt2."
_MODEL_FILES = {".safetensors", ".bin", ".json", ".txt", ".model", ".jinja"}


@contextmanager
def explaining_refusals(repo: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError:
        raise InputError(
            f"{repo} is gated. Accept its licence at https://huggingface.co/{repo}, then log in "
            f"with `hf auth login`. {_OPEN_MODEL}"
        ) from None
    except errors.RepositoryNotFoundError:
        raise InputError(
            f"huggingface.co has no repository {repo} that you can read. Check the spelling, or "
            f"log in with `hf auth login` if it is private. Short names: {', '.join(HUB_IDS)}."
        ) from None
    except (errors.EntryNotFoundError, errors.HfHubHTTPError, errors.OfflineModeIsEnabled):
        raise InputError(
            f"{repo} is not cached, and huggingface.co could not be reached or would not serve "
            f"it. Check your connection; if https://huggingface.co/{repo} asks for a licence, "
            f"accept it and log in with `hf auth login`. {_OPEN_MODEL}"
        ) from None


def cached_file(repo: str, name: str) -> Path | None:
    try:
        return Path(hf_hub_download(repo, name, local_files_only=True))
    except errors.LocalEntryNotFoundError:
        return None


def hub_file(repo: str, name: str) -> Path:
    """The cached copy if there is one, so that a warm run needs no network."""
    with explaining_refusals(repo):
        return cached_file(repo, name) or Path(hf_hub_download(repo, name))


def locate(model: str) -> tuple[str, str | None]:
    """What to pass to `from_pretrained`: a folder, or a hub id with its commit."""
    if is_folder(model):
        folder = Path(model).expanduser()
        if not (folder / "config.json").exists():
            raise InputError(f"{model} has no config.json. Save the model with save_pretrained.")
        return str(folder), None
    repo = hub_id(model) or model
    return repo, hub_file(repo, "config.json").parent.name


def folder_revision(folder: str) -> str:
    """Stands in for a commit: changes whenever the weights, settings or tokenizer do."""
    files = [path for path in Path(folder).iterdir() if path.suffix in _MODEL_FILES]
    return fingerprint({path.name: file_hash(path) for path in files})

"""`gardenpath explore`: the explorer as an app or in JupyterLab, on loopback and behind a token."""

import importlib.util
import os
import re
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from gardenpath.cli.run import Job, typed
from gardenpath.data.sentences import Sentences, load_either
from gardenpath.messages import InputError, notice
from gardenpath.runs.files import file_hash, fingerprint, user_path
from gardenpath.runs.run import Run

_LOOPBACK = "127.0.0.1"
_LOOPBACK_ONLY = (
    f"The explorer listens on {_LOOPBACK} only, so leave Jupyter's ip unset. To reach it from "
    "another machine, forward its port with ssh -L."
)


def explore(options: Namespace) -> int:
    job = Job.of("explore", typed(options.parameters))
    if not importlib.util.find_spec("jupyter_server" if options.app else "jupyterlab"):
        raise InputError("The explorer needs JupyterLab: pip install jupyterlab")
    _check_files(job.run)
    flags = _flags(options)
    server = _app(job, flags) if options.app else _lab(job, flags)
    # Settings come from files and the environment too, so check what they add up to.
    if server.ip != _LOOPBACK:
        raise InputError(_LOOPBACK_ONLY)
    if not server.identity_provider.auth_enabled:
        raise InputError(
            "Jupyter is set to ask for no token, so anyone on this machine could use the explorer. "
            "Remove the empty token from the command or from Jupyter's settings."
        )
    if hasattr(os, "geteuid") and os.geteuid() == 0 and not server.allow_root:
        raise InputError("JupyterLab runs as root only if you add --allow-root. Or use --app.")
    server.start()
    return 0


def _check_files(run: Run) -> None:
    """Before any server starts."""
    user_path(run["annotations"])
    if isinstance(load_either(run["stimuli"]), Sentences):
        raise InputError(
            f"{Path(run['stimuli']).name} holds whole sentences, and the explorer opens on prefixes "
            "or minimal pairs. Leave out stimuli and type a sentence, or run behavior on the file."
        )


def _flags(options: Namespace) -> list[str]:
    others = getattr(options, "jupyter", [])
    if any(re.match(r"--?(\w+\.)?ip(=|$)", flag) for flag in others):
        raise InputError(_LOOPBACK_ONLY)
    if others and not others[0].startswith("-"):
        raise InputError(f"{others[0]!r} is not an option. Set a parameter with -p NAME VALUE.")
    own = [f"--ip={_LOOPBACK}", f"--port={options.port}"]
    return [*own, *(["--no-browser"] if options.no_browser else []), *others]


def _app(job: Job, flags: list[str]) -> Any:
    from gardenpath.explorer.app import app_server

    return app_server(job.run, flags)


def _lab(job: Job, flags: list[str]) -> Any:
    from jupyterlab.labapp import LabApp

    copy = working_copy(job)
    notice(f"opening {copy}; choose Run, then Run All Cells. With --app there are no cells")
    # The address that Jupyter prints is its default one, whatever file it was given.
    printed = f"--LabApp.default_url=/lab/tree/{quote(copy.name)}"
    return LabApp.initialize_server([str(copy), printed, *flags])


def working_copy(job: Job) -> Path:
    """A notebook that keeps outputs out of the source, and the user's own cells between starts.
    Its name cannot tell all commands apart, so its parameters are set anew each time."""
    model, _, variant = job.run.name.parts
    labels = job.run["annotations"]
    copy = Path(f"explore-{model}-{variant}-{Path(labels).stem}.ipynb")
    notebook = load_notebook_node(str(job.source))
    code = fingerprint([cell.source for cell in notebook.cells if cell.cell_type == "code"])
    notebook.metadata["copied_code"] = code
    if copy.exists():
        try:
            kept = load_notebook_node(str(copy))
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise InputError(f"{copy} is damaged. Move it away to get a fresh copy.") from None
        if kept.metadata.get("copied_code") == code:
            notebook = kept
        else:  # its cells may not run with this version of the library
            aside = copy.rename(f"earlier-{file_hash(copy)[:8]}-{copy.name}")
            notice(f"the explore notebook has changed, so your copy and its cells are now {aside}")
    notebook = parameterize_notebook(notebook, job.given | {"annotations": labels})
    staging = copy.with_name(f".{copy.name}.partial")
    nbformat.write(notebook, staging)
    staging.replace(copy)
    return copy

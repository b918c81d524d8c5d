"""A Methods paragraph for one run: its model, its stimuli, its test and its intervals."""

from dataclasses import asdict
from pathlib import Path

from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.model_names import hub_id
from gardenpath.runs.parameters import PARAMETERS, is_path
from gardenpath.runs.stored import StoredRun


def _model(stored: StoredRun) -> str:
    facts, commit = stored.run.facts, stored.record["model_revision"][:8]
    if "model_used" not in facts:
        return ""
    about = [f"{facts['n_layers']} layers"]
    about += [f"revision {stored['revision']}"] if stored["revision"] != "main" else []
    about += [f"commit {commit}"] if commit else []
    name = hub_id(stored["model"]) or facts["model"]
    return f"We ran {name} ({', '.join(about)}) {facts['model_used']}."


def _stimuli(stored: StoredRun) -> str:
    if not isinstance(stored.run.facts.get("stimuli"), str):
        return ""
    sources = {"builtin": "model-written", "paper": "from Hanna and Mueller"}
    source = sources.get(stored["stimuli"], Path(stored["stimuli"]).name)
    return f"The stimuli ({source}) were {stored.run.facts['stimuli']}."


def _dictionaries(stored: StoredRun) -> str:
    if "dictionaries" not in stored.record["inputs"]:
        return ""
    sites = "every site" if stored["sites"] == "all" else f"the sites {stored['sites']}"
    if stored["dictionaries"] != "local":
        source = Path(stored["dictionaries"]).name
        return f"Features came from the {source} sparse dictionaries at {sites}."
    text = "the model's own text" if stored["corpus"] == "sampled" else Path(stored["corpus"]).name
    sets = f"{stored['repeats']} sets" if stored["repeats"] > 1 else "one set"
    return f"Features came from {sets} of sparse dictionaries, trained on {text} at {sites}."


def _labels(stored: StoredRun) -> str:
    if not is_path("labels", stored["labels"]):
        return ""
    unseen = (
        ", less those whose word is in a held-out item" * (stored.folder / "audit.csv").exists()
    )
    rules = f" Clamps followed {Path(stored['rules']).name}." * is_path("rules", stored["rules"])
    return f"Labels came from the rows of {Path(stored['labels']).name}{unseen}.{rules}"


def _test(stored: StoredRun) -> str:
    run, declared = stored.run, CHAPTERS[stored.notebook].methods
    values = {name: run[name] for name in PARAMETERS} | asdict(run.scale)
    texts = (text for name, text in declared.items() if name in ("any", *run.design))
    return " ".join(texts).format_map(values | stored.record.get("scale", {}))


def _intervals(stored: StoredRun) -> str:
    if "stimuli" not in stored.record["parameters"] or not CHAPTERS[stored.notebook].claims:
        return ""
    sets = ", and also cover the sets of dictionaries" * (stored["repeats"] > 1)
    return (
        "Intervals are 95% t intervals over items, with those that share a cluster counted as one "
        f"(Fieller's for ratios, and Korn and Graubard's for proportions){sets}."
    )


def methods_paragraph(stored: StoredRun) -> str:
    parts = (_model, _stimuli, _dictionaries, _test, _labels, _intervals)
    version = stored.record["libraries"]["gardenpath"]
    return " ".join(
        [*filter(None, (part(stored) for part in parts)), f"We used gardenpath {version}."]
    )

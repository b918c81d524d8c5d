"""What a run's parameters name. Each function loads one thing, and notes it in the run's record."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from gardenpath.circuits.label_files import load_labels, paper_nodes, require_rule_dictionaries
from gardenpath.circuits.labels import label_by_contrast, label_features
from gardenpath.claims.terms import OUR_WORDS
from gardenpath.claims.wording import literal
from gardenpath.data.cautions import SHOWN
from gardenpath.data.contrasts import LABELS, UNCLEAR, is_own_label
from gardenpath.data.describing import continuation_names, design_in_words, example_of
from gardenpath.data.examples import holds_examples, load_examples, unseen_in
from gardenpath.data.folds import IN_SAMPLE, Fold, subsample, swap_halves, transfer
from gardenpath.data.label_table import read_labels
from gardenpath.data.pairs import (
    AUTO,
    are_pairs,
    both_sides,
    counterfactual_factor,
    describe_sides,
    levels_of,
    one_side,
    with_counterfactual,
    without_a_side,
)
from gardenpath.data.questions import PAPER_FILES, load_questions, open_questions
from gardenpath.data.roles import has_own_roles
from gardenpath.data.rules import load_rules, require_places
from gardenpath.data.sentences import Sentences, load_either, open_either, sap_sentences
from gardenpath.data.stimuli import load_stimuli, stimulus_path
from gardenpath.data.treebank import Sentence, Treebank, load_treebank
from gardenpath.forecast import announce, dictionary_sites
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import describe_joins
from gardenpath.models.surprisal import reader_of
from gardenpath.probes.store import folder_probes, trained_probes
from gardenpath.runs.cache import method_version
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash, fingerprint, input_hash, split_sheet
from gardenpath.runs.model_names import short_name
from gardenpath.runs.parameters import is_path
from gardenpath.runs.run import Run
from gardenpath.saes.cached_sets import old_set_folder
from gardenpath.saes.corpus import packed_rows
from gardenpath.saes.loading import load_dictionary_sets
from gardenpath.saes.quality import loss_recovered, reconstruction
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import select_sites

_DESIGNS = {
    "prefixes": "three versions of each prefix",
    "regions": "prefixes with regions of their own",
    "pairs": "minimal pairs",
    "sentences": "whole sentences",
}
_POOR_VARIANCE = 0.5  # a dictionary that explains less gets a warning


def _design_of(given: pd.DataFrame | Sentences) -> list[str]:
    """One of `_DESIGNS`, and then whatever else a page may have a section for."""
    if isinstance(given, Sentences):
        extras = {"factors": len(given.levels.columns), "predictions": len(given.predictions)}
        return ["sentences", *(name for name, count in extras.items() if count)]
    if are_pairs(given):
        return ["pairs", "factors"] if "levels" in given else ["pairs"]
    return ["regions", "prefixes"] if has_own_roles(given) else ["prefixes"]


def stimuli(run: Run) -> pd.DataFrame | Sentences:
    """What `stimuli` names, if the chapter takes its design."""
    given, name = load_either(run["stimuli"], run["factors"]), Path(run["stimuli"]).name
    run.design = _design_of(given)
    if (design := run.design[0]) not in CHAPTERS[run.notebook].designs:
        takers = [notebook for notebook, chapter in CHAPTERS.items() if design in chapter.designs]
        raise InputError(
            f"{name} holds {_DESIGNS[design]}, which {run.notebook} cannot use. "
            f"These chapters can: {', '.join(takers)}."
        )
    run.inputs[f"stimuli {name}"] = input_hash(stimulus_path(run["stimuli"]))
    if run["counterfactual"] != AUTO and design != "pairs":
        raise InputError(
            f"counterfactual is for minimal pairs, and {name} holds {_DESIGNS[design]}."
        )
    if isinstance(given, pd.DataFrame):
        if design == "pairs" and "counterfactual" in run.parameters:
            given = _with_counterfactual(run, given)
        if "levels" not in given:  # a part of a factorial design would lack cells
            given = subsample(given, run.scale.items)
    _describe(run, given)
    return given


def _with_counterfactual(run: Run, pairs: pd.DataFrame) -> pd.DataFrame:
    if factor := counterfactual_factor(pairs, run["counterfactual"]):
        first, second, *_ = levels_of(pairs)[factor].unique()
        own, other = run.facts["sides"] = [f"{factor} = {first}", f"{factor} = {second}"]
        run.remarks.append(
            literal(f"Each prefix has {own}, and its counterfactual is the same item with {other}.")
        )
    paired = with_counterfactual(pairs, factor or AUTO)
    run.design = _design_of(paired)
    return paired


def _describe(run: Run, given: pd.DataFrame | Sentences) -> None:
    """What the page and a report say of the stimuli. The paper's own may not be printed."""
    run.facts["stimuli"] = design_in_words(given)
    if run["stimuli"] != "paper" and CHAPTERS[run.notebook].part != "related":
        run.example = example_of(given)
    if isinstance(given, Sentences):
        return
    own_labels = list(filter(is_own_label, _label_names(run)))
    if own_labels:
        run.facts["own_labels"] = own_labels
    if run.has_own_stimuli:
        run.facts["continuations"] = continuation_names(given)
    written = " ".join([given.to_csv(), *own_labels])
    run.facts["borrowed"] = [word for word in OUR_WORDS if re.search(rf"\b{word}\b", written)]


def items(run: Run, with_mvrr: bool = False) -> pd.DataFrame:
    """The stimuli's prefixes. MV/RR is left out, unless it is asked for or is all that there is."""
    table = stimuli(run)
    assert isinstance(table, pd.DataFrame)  # no chapter that calls this takes whole sentences
    if are_pairs(table):
        table = one_side(table)
        run.remarks += describe_sides(table)
        run.facts["without_a_side"] = without_a_side(table)
    kept = table["condition"] != "MVRR"
    if kept.any() and not (kept.all() or with_mvrr):
        table = table[kept]
        run.remarks.append(
            "As in the paper, the two-token test leaves out MV/RR: both its tokens are improbable."
        )
    _describe(run, table)
    run.facts["conditions"] = list(table["condition"].unique())
    run.facts["clusters"] = int(table["cluster"].nunique())
    if is_path("labels", run["labels"]) and not has_examples(run):
        _tie_to_one_set(run, "labels")
    if (own := rules(run)) is not None:
        require_places(own, table, _label_names(run), Path(run["rules"]).name)
    return table


def other_items(run: Run, source: str) -> pd.DataFrame:
    run.inputs[f"stimuli {source}"] = input_hash(stimulus_path(source))
    return subsample(load_stimuli(source), run.scale.items)


def second_set(run: Run) -> str | None:
    """With outside data, other stimuli to test on as well."""
    if not run["outside_data"] or run.design != ["prefixes"]:
        return None
    return "builtin" if run["stimuli"] == "paper" else "paper"


def folds(run: Run, tested: pd.DataFrame) -> list[Fold]:
    """Every item, held out once."""
    if not run.uses_authors_circuits:
        halves = swap_halves(tested, run["seed"])
        for fold in halves if has_examples(run) else ():  # too few should not wait for the model
            unseen_in(load_examples(run["labels"]), fold.unseen_texts)
        return halves
    found = transfer(_authors_items(run), tested, IN_SAMPLE if run["stimuli"] == "paper" else "all")
    if len(found) < tested["condition"].nunique():
        raise InputError("labels=paper covers NPZ and NPS only. Use -p labels auto.")
    return found


def further_folds(run: Run, tested: pd.DataFrame) -> list[Fold]:
    """Tests beside the main one, each named after its stimuli."""
    if run.uses_authors_circuits and run["stimuli"] != "paper":
        return transfer(_authors_items(run), _authors_items(run), IN_SAMPLE)
    second = second_set(run)
    return transfer(tested, other_items(run, second), second) if second else []


def _authors_items(run: Run) -> pd.DataFrame:
    return other_items(run, "paper").query("condition != 'MVRR'")


def questions(run: Run, source: str) -> pd.DataFrame:
    """Questions, tied to the stimuli that their sentences begin with."""
    known = [load_stimuli(), load_stimuli(run["stimuli"])]
    if source in PAPER_FILES:
        known += [load_stimuli("paper"), sap_sentences()]
    asked = load_questions(source, pd.concat(known))
    run.inputs[f"questions {Path(source).name}"] = fingerprint(asked)
    return asked[asked["number"] <= (run.scale.items or len(asked))]


def _tie_to_one_set(run: Run, parameter: str) -> None:
    run.facts["names_features"] = True
    if run["repeats"] > 1:
        raise InputError(
            f"{Path(run[parameter]).name} names features of one set of dictionaries. Drop repeats."
        )


def rules(run: Run) -> pd.DataFrame | None:
    """The user's, which replace any others."""
    if run["rules"] == "builtin":
        return None
    own = load_rules(run["rules"])
    run.inputs["rules"] = input_hash(run["rules"])
    if own["feature"].ne("").any():
        _tie_to_one_set(run, "rules")
        run.remarks.append(
            "The rules name single features. If those were chosen by looking at these items, the "
            "test is not held out."
        )
    return own


def model(
    run: Run, given: pd.DataFrame | Sentences | None = None, forecast: bool = True
) -> LanguageModel:
    """The model, after a forecast of the run's cost, and with warnings of surprises in its text."""
    if forecast:
        announce(run, given)
    conventions = {name: run[name] for name in ("start_token", "word_boundary")}
    lm = load_model(run["model"], run["device"], run["dtype"], revision=run.revision, **conventions)
    if isinstance(given, Sentences):
        lm = reader_of(lm, given)
    method_version("scoring")
    run.model_revision, run.inputs["model"] = lm.revision, lm.identity
    run.facts |= {"model": lm.name, "n_layers": lm.n_layers, "model_used": _how_it_runs(lm)}
    run.facts["model_size"] = sum(weights.numel() for weights in lm.network.parameters())
    for name in ("stimuli", "questions"):
        if name in run.parameters:
            _warn_of_text(run, name, lm.vocabulary.special_tokens)
    # An item that cannot be scored stops the run here, before any training.
    if isinstance(given, pd.DataFrame):
        run.remarks += map(literal, describe_joins(lm.vocabulary, both_sides(given)))
    if lm.rounded_to:
        run.warn(
            f"The model's weights were rounded to {lm.rounded_to}, which can change small effects "
            "unless it was trained in 16 bits. With enough memory, use -p dtype float32."
        )
    return lm


def _how_it_runs(lm: LanguageModel) -> str:
    start = f"{'with' if lm.vocabulary.bos else 'without'} a start token"
    if lm.vocabulary.first_space:
        start += " and a space before the first word"
    boundaries = "corrected" if lm.vocabulary.corrected else "leading"
    return f"in float32 on {lm.device.type}, {start}, and with {boundaries} word boundaries"


def _warn_of_text(run: Run, parameter: str, special_tokens: Sequence[str]) -> None:
    source = run[parameter]
    if parameter == "stimuli":
        table = open_either(source, run["factors"])
    else:  # the built-in questions come with the stimuli
        table = open_either(source) if source == "builtin" else open_questions(source)
    found = [f"row {row}, {column}: {text}" for row, column, text in table.cautions(special_tokens)]
    if len(found) > SHOWN:
        found[SHOWN:] = [f"{len(found) - SHOWN:,} more warnings"]
    for line in found:
        run.warn(f"{Path(source).name}, {line}.")


@lru_cache(maxsize=1)  # each set's labels need it
def treebank(run: Run) -> Treebank:
    trees = load_treebank(run["treebank"], run.scale.treebank_sentences)
    run.inputs["treebank"] = trees.key
    return trees


def labelling_sentences(run: Run) -> list[Sentence]:
    return treebank(run).train[: run.scale.treebank_sentences]


def probe_sentences(run: Run) -> list[Sentence]:
    return treebank(run).train[: run.scale.probe_sentences]


def residual_sites(run: Run, lm: LanguageModel) -> list[str]:
    chosen = select_sites(run["sites"], lm.n_layers)
    if not (sites := [site for site in chosen if site.startswith(("embed", "resid"))]):
        raise InputError("Probes read the residual stream, so sites must include embed or resid.")
    return sites


def probes(run: Run, lm: LanguageModel, sites: Sequence[str]) -> list[dict[str, Path]]:
    """Each site's probe: from several seeds, or from the one folder that was given."""
    if run["probes"] == "local":
        settings = probe_sentences(run), sites, run["probe_size"], run.scale.probe_steps
        seeds = range(run["seed"], run["seed"] + run.scale.probe_seeds)
        seeded = [trained_probes(lm, *settings, seed) for seed in seeds]
    else:
        seeded = [folder_probes(run["probes"], sites)]
    run.inputs |= {f"probe {site}": file_hash(path) for site, path in seeded[0].items()}
    return seeded


def dictionaries(run: Run, lm: LanguageModel) -> list[Dictionaries]:
    """Each of the run's sets, once checked against the model and the user's rules."""
    if run["labels"] != "paper":
        treebank(run)  # a fault in it should not wait for the training
    sites = dictionary_sites(run, lm.n_layers)
    if folder := _earlier_set_of_labels(run):
        run.parameters |= {"dictionaries": str(folder), "corpus": "sampled", "features": 0}
        run.warn("The label file describes an earlier release's dictionaries, so those are used.")
    settings = {name: run[name] for name in ("corpus", "features", "scale", "seed", "repeats")}
    sets = load_dictionary_sets(lm, run["dictionaries"], ",".join(sites), **settings)
    if (own := rules(run)) is not None:
        published = run["dictionaries"] == "published"
        require_rule_dictionaries(own, Path(run["rules"]).name, sets[0].key, published)
    if len(sets[0].sites) < len(lm.sites):
        run.remarks.append(f"Only these sites are used: {', '.join(sets[0].sites)}.")
    for saes in sets:
        run.inputs[f"dictionaries {saes.repeat or ''}".strip()] = fingerprint(saes.key)
    run.facts["loss_recovered"] = min(_check_fit(run, lm, saes) for saes in sets)
    return sets


def _earlier_set_of_labels(run: Run) -> Path | None:
    """The cached dictionaries that the run's label file describes, if they are an earlier
    release's. Today's training would give others, in which its numbers would mean nothing."""
    names = [run.parameters.get("annotations", "")]
    if is_path("labels", run["labels"]) and not holds_examples(run["labels"]):
        names.append(run["labels"])
    files = [name for name in names if split_sheet(name)[0].is_file()]
    stated = [each for path in files for each in read_labels(path).get("dictionary", [])]
    return old_set_folder(stated) if stated and run["dictionaries"] == "local" else None


def _check_fit(run: Run, lm: LanguageModel, saes: Dictionaries) -> float:
    """Warn of sites that fit a short text poorly. Returns the median loss recovered over up to
    six sites, in the residual stream if there are any."""
    sentences = load_stimuli()["sentence_control"].sample(frac=1, random_state=0)
    text = packed_rows(lm, list(sentences), min(384, run.scale.unseen_tokens // 3))
    fit = reconstruction(lm, saes, text)
    if poor := ", ".join(fit.loc[fit["variance_explained"] < _POOR_VARIANCE, "site"]):
        run.warn(
            f"The dictionaries explain under {_POOR_VARIANCE:.0%} of the variance on a short check "
            f"text at {poor}."
        )
    sites = [site for site in saes.sites if site.startswith("resid")] or saes.sites
    losses = loss_recovered(lm, saes, text, sites[:: -(-len(sites) // 6)])
    return float(losses["loss_recovered"].fillna(0).median())


def authors_nodes(run: Run) -> pd.DataFrame:
    nodes = paper_nodes(short_name(run["model"]))
    run.inputs["labels"] = fingerprint(nodes)
    return nodes


def has_examples(run: Run) -> bool:
    """Whether `labels` names a file of marked examples, and not one of features."""
    return is_path("labels", run["labels"]) and holds_examples(run["labels"])


def _label_names(run: Run) -> list[str]:
    """Those that rules may use."""
    if not is_path("labels", run["labels"]):
        return list(LABELS)
    read = load_examples if has_examples(run) else read_labels
    return [*LABELS, *read(run["labels"])["label"].unique()]


def labels(run: Run, lm: LanguageModel, saes: Dictionaries) -> pd.DataFrame:
    """`label`, `evidence` and `high` by `site` and `feature`, from the chosen source alone."""
    if run["labels"] == "paper":
        columns = ["site", "feature", "label", "evidence", "high"]
        return authors_nodes(run)[columns].drop_duplicates(["site", "feature"])
    if run["labels"] == "auto":
        return label_features(lm, saes, labelling_sentences(run))
    path = run["labels"]
    run.inputs["labels"] = input_hash(path)
    if has_examples(run):
        return label_by_contrast(lm, saes, path, run["seed"]).labels
    own = load_labels(path, saes.key, saes.source == "published")
    automatic = label_features(lm, saes, labelling_sentences(run))
    table = own[["site", "feature", "label"]].assign(evidence=f"from {Path(path).name}")
    table = table.merge(automatic[["site", "feature", "high"]], how="left")
    # A feature that never fires in the treebank is raised as high as its site's others.
    typical = automatic.groupby("site")["high"].median()
    return table.fillna({"high": table["site"].map(typical), "label": UNCLEAR})

"""The related studies' methods, and the automata chapter. See conftest.py."""

from functools import cache

import frozen
import gardenpath as gp
import numpy as np
import pandas as pd
import pytest
import torch
import vl_convert
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.show import figures
from gardenpath.studies.automata import networks
from gardenpath.studies.automata.languages import language_named
from gardenpath.studies.automata.trials import SIZES, Trial
from gardenpath.studies.continuity import signals, sweeps
from gardenpath.studies.shared_syntax import pairs, patching
from running import ROOT, result_folder

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def lm(frozen_folder):
    return gp.load_model(frozen_folder)


@pytest.fixture
def holds(snapshot):
    return lambda method, **tables: snapshot(method, METHOD_VERSIONS[method], tables)


def as_table(values):
    """A row for each number, under its place, so that numbers which change places show."""
    flat = np.asarray(values).flatten().tolist()
    return pd.DataFrame({"place": map(str, range(len(flat))), "value": flat})


@pytest.fixture
def frozen_networks(monkeypatch):
    """Every trial's network but the hand-built one has weights from NumPy, and is not trained."""

    @cache
    def network_of(model, size, seed):
        network = networks.untrained(model, size, seed)
        for name, weight in network.named_parameters():
            weight.data = 0.5 * frozen._normal(f"{model} {seed} {name}", *weight.shape)
        network.output.weight.data /= network.output.in_features**0.5  # so that strings end
        return network.eval().requires_grad_(False)

    def network(trial):
        if trial.model == networks.HAND_BUILT:
            return networks.TrueState(trial.language).requires_grad_(False)
        return network_of(trial.model, len(trial.language.symbols) + 1, trial.seed)

    monkeypatch.setattr(Trial, "network", property(network))


def test_network(holds):
    """Training magnifies rounding, so this takes what its first few steps do to the predictions."""
    language, sizes = language_named("parity0"), SIZES["smoke"]._replace(strings=200, epochs=2)
    ids, changes = networks.as_ids(["0110", "1001"], "01"), {}
    for model in (*networks.PUBLISHED, networks.WIDE):
        for optimiser in (networks.ADAMW, networks.SGD):
            trained = Trial(language, model, 0, sizes, optimiser=optimiser).network
            before, after = (
                network.output(network(ids)).log_softmax(-1).detach()
                for network in (networks.untrained(model, 3, 0), trained)
            )
            changes[f"{model}, {optimiser}"] = as_table(after - before)
    holds("network", **changes)


def test_extraction(holds, frozen_networks):
    sizes = SIZES["smoke"]._replace(strings=400, samples=400, clusters=(4, 6))
    cases = {"div3": networks.HAND_BUILT, "tomita3": networks.HAND_BUILT, "end0": networks.LSTM}
    scores = {
        name: Trial(language_named(name), model, 0, sizes, compared=True).scores()
        for name, model in cases.items()
    }
    holds("extraction", **scores)


def test_signals(holds, lm):
    embeddings = signals.embed(lm, (5, 9, 300, 17, 41, 8))
    durations = torch.tensor([[1, 1, 0.3, 0.5, 2, 1], [1, 1, 1, 0.1, 0.1, 1]])
    timed = [signals.Signal.of(embeddings, durations, each) for each in ("code", "rebuttal")]
    states = torch.cat(signals.all_last_states(lm, timed, "Testing"))
    fluency = sweeps.fluency(lm, ["While the ranger hunted the deer", "So him was"], 3, "code")
    holds("signals", states=as_table(states), fluency=fluency)


def test_patching(holds, lm):
    every = pairs.minimal_pairs(4, 2, 0)
    know, wonder, npi = (
        every[every["construction"] == name] for name in ("know", "wonder", "scope of only")
    )
    regions = patching.region_maps(lm, know).drop(columns=["construction", "family"])
    three, sites = pd.concat([know, wonder, npi]), ["resid_0", "resid_1"]
    sentences, heads = pairs.own_judgements(every, 1), [(0, 1), (2, 3)]
    holds(
        "patching",
        accuracy=as_table([*patching.accuracies(lm, three).values()]),
        regions=regions,
        heads=as_table([*patching.head_maps(lm, pd.concat([know, npi])).values()]),
        sets=patching.head_sets(lm, know, {"two": heads}),
        directions=patching.direction_swaps(lm, three, know, sites, 3, 0),
        judgements=patching.judgements(lm, sentences, {"up": (heads, 2.0)}),
    )


def test_the_automata_chapters_tables(snapshot, frozen_networks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vl_convert, "vegalite_to_png", lambda spec: b"")
    monkeypatch.setattr(figures, "can_draw", lambda: False)
    notebook = (ROOT / "notebooks/automata.py").read_text("utf-8")
    exec(notebook.replace('scale = "standard"', 'scale = "smoke"'), {})
    folder = result_folder(tmp_path, "automata")
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in ("automata", "sgd")}
    # Eleven one-hot states tie in many ways for four clusters, so rounding decides among them.
    tables["automata"] = tables["automata"].query("model != 'hand-built' or language != 'mdY'")
    snapshot("chapter-automata", CHAPTERS["automata"].version, tables)

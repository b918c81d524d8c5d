"""The paper's optimiser against a plain loop, and the rules and sentences that compare procedures."""

import numpy as np
import pandas as pd
import pytest
import torch
from gardenpath.claims.parts import combine
from gardenpath.runs.cache import list_entries
from gardenpath.studies.automata import findings, languages, rules, sgd, tables
from gardenpath.studies.automata.examples import Examples
from gardenpath.studies.automata.gradients import Learner
from gardenpath.studies.automata.networks import (
    LSTM,
    NANO,
    PUBLISHED,
    TINY,
    WIDE,
    as_ids,
    untrained,
)
from gardenpath.studies.automata.sizes import SIZES
from gardenpath.studies.automata.strings import strings_of
from gardenpath.studies.automata.trials import Trial
from invented import CANNOT, NO, YES

END0 = languages.language_named("end0")
STRINGS = strings_of(END0, 30, 0).train  # 18, so two batches an epoch


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


@pytest.mark.parametrize("kind", [LSTM, WIDE, TINY, NANO])
@pytest.mark.parametrize("name", ["alter", "mdY", "parity0"])
def test_every_gradient_equals_autograds(kind, name):
    language = languages.language_named(name)
    strings, symbols = strings_of(language, 30, 0).train, language.symbols
    network = untrained(kind, len(symbols) + 1, 0)
    learner, examples = Learner(network), Examples(strings, symbols)
    # Away from the start, where every layer norm is the identity.
    learner.weights += 0.2 * torch.randn(
        learner.weights.shape, generator=torch.Generator().manual_seed(0)
    )
    for rows in (np.arange(len(strings)), np.array([3, 3, 0])):  # the second must forget the first
        learner.differentiate(examples.batch(rows), 2)
        network.zero_grad()
        for row in rows:
            ids = as_ids([strings[row]], symbols)
            log_probs = network.output(network(ids))[0].log_softmax(-1)
            (-log_probs.gather(1, ids.roll(-1).T).sum() / 2).backward()
        found = learner.gradient.split([own.numel() for own in network.parameters()])
        for piece, (part, own) in zip(found, network.named_parameters(), strict=True):
            assert (piece - own.grad.flatten()).norm() < 1e-3 * own.grad.norm(), part


@pytest.mark.parametrize("kind", [LSTM, TINY, NANO])
def test_sgd_equals_a_loop_over_single_strings(kind):
    plain = untrained(kind, 3, 0)
    start, optimiser = weights(plain), torch.optim.SGD(plain.parameters(), 0.001)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 3)
    for epoch in range(3):
        order = np.random.default_rng([0, epoch]).permutation(len(STRINGS))
        for batch in (order[:10], order[10:]):
            optimiser.zero_grad()
            for n in batch:
                ids = as_ids([STRINGS[n]], "01")
                log_probs = plain.output(plain(ids))[0].log_softmax(-1)
                (-log_probs.gather(1, ids.roll(-1).T).sum() / len(batch)).backward()
            optimiser.step()
        schedule.step()
    found = weights(sgd.load_sgd_network(kind, END0, STRINGS, 3, 0))
    assert (found - weights(plain)).norm() < 1e-3 * (found - start).norm()


def test_stopped_training_resumes_where_it_was(empty_cache, monkeypatch):
    whole = weights(sgd.load_sgd_network(LSTM, END0, STRINGS, 6, 0))
    monkeypatch.setenv("GARDENPATH_CACHE", str(empty_cache / "other"))
    monkeypatch.setattr(sgd, "_STEPS_A_PIECE", 4)
    train, started = sgd.train_epochs, []

    def stopping_once(network, examples, these, *rest):
        started.append(these.start)
        if started == [0, 2]:
            raise KeyboardInterrupt
        train(network, examples, these, *rest)

    monkeypatch.setattr(sgd, "train_epochs", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        sgd.load_sgd_network(LSTM, END0, STRINGS, 6, 0)
    assert torch.equal(weights(sgd.load_sgd_network(LSTM, END0, STRINGS, 6, 0)), whole)
    assert started == [0, 2, 2, 4]


def test_each_optimiser_has_its_own_cached_scores(empty_cache):
    for optimiser in (sgd.ADAMW, sgd.SGD):
        Trial(END0, LSTM, 0, SIZES["smoke"], optimiser=optimiser).scores()
    assert list_entries()["entry"].str.startswith("extraction").sum() == 2


def invented(on_global, exact_when="guided", repeats=3):
    """Networks that are valid on local languages, and extraction that works under one selection."""
    groups = {language.name: language.group for language in languages.published()}
    levels = [groups, [*PUBLISHED, WIDE], range(repeats), ["guided", "blind"]]
    names = ["language", "model", "seed", "method"]
    rows = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    rows["group"], works = rows["language"].map(groups), rows["method"] == exact_when
    return rows.assign(
        network_valid=np.where(rows["group"] == "global", on_global, 1.0),
        network_ood=0.5,
        valid=1.0,
        ood=works.astype(float),
        recall=1.0,
        exact=works,
        states=3 + (works & (rows["model"] == NANO)),
    )


def verdict(parts, claim):
    return combine(part.verdict for part in parts if part.claim == claim)


@pytest.mark.parametrize(("works", "judged", "beside"), [("guided", YES, NO), ("blind", NO, YES)])
def test_guided_selection_decides_and_blind_is_shown(works, judged, beside):
    scores = invented(0.5, works)
    parts = rules.paper_claims(scores, scores)
    shown = tables.side_by_side(tables.procedures(scores, scores)).set_index("claim")
    for claim in ("AU2", "AU3", "AU4", "AU5"):
        (part,) = (part for part in parts if part.claim == claim)
        assert part.verdict == judged and part.note.endswith(f", {beside}.")
        assert shown.loc[claim, "AdamW, blind"].endswith(f": {beside}")
    first = tables.extractions(scores).iloc[0]
    assert first["exact"] == ("3 of 3 (0 of 3)" if works == "guided" else "0 of 3 (3 of 3)")


@pytest.mark.parametrize(
    ("with_sgd", "with_adamw", "au1", "au10", "words"),
    [
        (0.5, 0.99, YES, NO, "with the paper's SGD but not with AdamW"),
        (0.5, 0.5, YES, YES, "easier under both"),
        (0.99, 0.5, NO, NO, "with AdamW but not"),
        (0.99, 0.99, NO, NO, "not much easier under either"),
    ],
)
def test_sgd_decides_au1_and_au10_needs_both(with_sgd, with_adamw, au1, au10, words):
    both = invented(with_adamw), invented(with_sgd, repeats=1)
    parts, procedures = rules.paper_claims(*both), tables.procedures(*both)
    assert (verdict(parts, "AU1"), verdict(parts, "AU10")) == (au1, au10)
    explained = findings.what_training_explains(tables.valid_rates(*both), procedures)
    assert f"31 points as published, {100 * (1 - with_sgd):.0f} with SGD" in explained[0]
    assert ("GPT-nano on parity0" in explained[1]) == (with_sgd < 0.9)
    _, found, _ = findings.opening(both[0], procedures, tables.valid_rates(*both))
    assert words in found and "48 of 48" in found and "from 0 without it" in found


@pytest.mark.parametrize(("global_rate", "hinges"), [(0.88, True), (0.99, False)])
def test_the_page_says_if_au1_rests_on_a_network_that_sgd_failed_to_train(global_rate, hinges):
    scores, with_sgd = invented(0.99), invented(global_rate, repeats=1)
    with_sgd.loc[with_sgd.eval(f"language == 'alter' and model == '{LSTM}'"), "network_valid"] = 0.3
    rates, procedures = tables.valid_rates(scores, with_sgd), tables.procedures(scores, with_sgd)
    assert verdict(rules.paper_claims(scores, with_sgd), "AU1") == NO
    explained = " ".join(findings.what_training_explains(rates, procedures))
    assert ("the gap with SGD is 12 points" in explained) == hinges
    assert ("failed to train" in findings.opening(scores, procedures, rates)[1]) == hinges


def test_without_sgd_au1_is_untestable():
    scores = invented(0.5)
    assert verdict(rules.paper_claims(scores, scores.head(0)), "AU1") == CANNOT


def test_the_standard_scale_has_all_the_added_languages():
    assert SIZES["standard"].tomita + SIZES["standard"].random == rules.ALL_ADDED


def test_both_regular_expressions_are_named():
    wrong = languages.compile_pattern("(0|1)*00")
    true, found = findings.expressions(END0.dfa, wrong, LSTM)
    assert "true" in true and languages.compile_pattern(true.split("`")[1]) == END0.dfa
    assert (
        "recovered from LSTM" in found and languages.compile_pattern(found.split("`")[1]) == wrong
    )
    assert "too long" in findings.expressions(END0.dfa, None, LSTM)[1]

"""Our side of each benchmark. It leaves the inputs that the peers need in the folder."""

import json

import gardenpath  # noqa: F401  (sets torch's allocator, as in a notebook)
import torch
import workloads
from gardenpath.chapters.generalization.method import generate_prefixes
from gardenpath.circuits.attribution import ERROR, attribute_prompts
from gardenpath.circuits.clamps import Clamper, clamp_prompts
from gardenpath.data.verbs import graded_verbs
from gardenpath.forecast import multiply_rate
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from gardenpath.models.streaming import stream
from gardenpath.runs.parameters import SCALES
from gardenpath.saes.corpus import in_batches, sampled_rows
from gardenpath.saes.training import Recipe, TrainingRows, train
from safetensors.torch import save_file
from stopwatch import FOLDER, MODEL, TASK, report, timed, variance_explained

lm = load_model(MODEL, "cpu")
HEAD, BLOCK = 2 * lm.width * lm.network.config.vocab_size, lm.pass_cost / lm.n_layers


def attribution():
    saes, prompts = workloads.dictionaries(lm, 32_768), workloads.prefixes(lm)
    table, seconds = timed(lambda: attribute_prompts(lm, saes, prompts, workloads.STEPS))
    effects = (
        table[table["feature"] != ERROR].groupby(["site", "prompt"], sort=False)["effect"].sum()
    )
    blocks = sum(lm.n_layers - 1 - site.layer for site in lm.sites.values()) * (workloads.STEPS - 1)
    per_token = 2 * BLOCK * (blocks + lm.n_layers) + 2 * 32_768 * lm.width * len(lm.sites)
    return seconds, [effects[site, n] for site in lm.sites for n in range(24)], 24 * 6 * per_token


def training():
    rows, site = sampled_rows(lm, SCALES["standard"].corpus_tokens, "training 0"), "resid_3"
    ((_, spill),) = stream(lm, in_batches(lm, rows), [site])
    unseen = lm.record(sampled_rows(lm, 6_000, "benchmark"), [site])[site][:, 1:].flatten(0, 1)
    unseen = unseen[unseen.norm(dim=1) < 3 * unseen.norm(dim=1).median()]
    recipe = Recipe(2_048)
    sae, seconds = timed(lambda: train(TrainingRows(spill), recipe, lm.device))
    save_file(
        {"x": torch.cat(list(iter(spill))).flatten(0, 1), "unseen": unseen}, FOLDER / "activations"
    )
    operations = rows.numel() * recipe.passes * 2 * recipe.features * lm.width
    return seconds, variance_explained(unseen, sae.decode(sae.encode(unseen))), operations


def clamping():
    saes, prompts, plans = (
        workloads.dictionaries(lm, 2_048, 32),
        workloads.prefixes(lm),
        workloads.plans(lm),
    )
    table, seconds = timed(lambda: clamp_prompts(lm, prompts, Clamper(saes, plans)))
    per_row = 3 * 4 * BLOCK + HEAD + 24 * 2 * 2_048 * lm.width
    return seconds, list(table.sort_values(["plan", "prompt"])["m"]), len(table) * per_row


def scoring():
    items = generate_prefixes(1_000, graded_verbs())
    (FOLDER / "prefixes").write_text(
        json.dumps(items[["text", "continuations"]].to_numpy().tolist())
    )
    table, seconds = timed(lambda: score(lm, items))
    tokens = sum(len(lm.vocabulary.encode(text).ids) for text in items["text"])
    return seconds, list(table["m"]), tokens * lm.pass_cost + len(items) * HEAD


seconds, answer, operations = globals()[TASK]()
answer = torch.tensor(answer).tolist()
report(
    seconds,
    answer,
    operations=operations,
    rate=multiply_rate(lm.device),
    threads=torch.get_num_threads(),
)

"""The published algorithms, on a stock transformers model and with the dictionary in the loop."""

import nnsight
import torch
import workloads
from gardenpath.models.loading import load_model
from stopwatch import MODEL, NAME, TASK, report, timed
from transformers import AutoModelForCausalLM

lm = load_model(MODEL, "cpu")
stock = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
prompts = workloads.prefixes(lm)
ANSWERS = torch.tensor([[tokens[0] for tokens in p.continuations] for p in prompts])
TIMED_DRAWS = 5


def encode(sae, x):
    scores = (x @ sae.w_enc.T + sae.b_enc).relu()
    return torch.zeros_like(scores).scatter(-1, *scores.topk(sae.k)[::-1]) if sae.k else scores


def margins(ids, site, edit):
    def hook(module, inputs, output):
        return (edit(output[0]), *output[1:]) if isinstance(output, tuple) else edit(output)

    module = (
        stock.get_input_embeddings()
        if site == "embed"
        else stock.base_model.get_submodule(lm.sites[site].module)
    )
    with module.register_forward_hook(hook):
        gp, non_gp = stock(ids).logits[:, -1].gather(1, ANSWERS).T
    return gp - non_gp


def attribute(saes):
    ids, effects = torch.tensor([p.ids for p in prompts]), []
    for site, x in lm.record(ids, lm.sites).items():
        sae = saes[site]
        features = encode(sae, x)
        error, total = x - features @ sae.w_dec - sae.b_dec, 0
        for step in range(1, workloads.STEPS + 1):
            f, e = ((step / workloads.STEPS * part).requires_grad_() for part in (features, error))
            margins(
                ids, site, lambda _, f=f, e=e, sae=sae: f @ sae.w_dec + sae.b_dec + e
            ).sum().backward()
            total += f.grad
        effects += (-features * total / workloads.STEPS).sum((1, 2)).tolist()
    return effects


@torch.no_grad()
def clamp(saes, plans):
    traced, found = nnsight.NNsight(stock), []
    for plan in plans:
        by_site = {site: list(rows.itertuples()) for site, rows in plan.groupby("site", sort=False)}
        for prompt, (gp, non_gp) in zip(prompts, ANSWERS, strict=True):
            with traced.trace(torch.tensor([prompt.ids])):
                for site, rows in by_site.items():
                    sae, output = saes[site], traced.get(f"gpt_neox.{lm.sites[site].module}").output
                    x = output[0] if isinstance(output, tuple) else output
                    features = encode(sae, x)
                    error = x - features @ sae.w_dec
                    for row in rows:
                        features[0, [role == row.role for role in prompt.roles], row.feature] = (
                            row.value
                        )
                    x[:] = features @ sae.w_dec + error
                logits = traced.output.logits[0, -1]
                found.append(float(logits[gp] - logits[non_gp]))
    return found


if TASK == "attribution":
    stock.requires_grad_("frozen" not in NAME)
    saes = workloads.dictionaries(lm, 32_768)
    answer, seconds = timed(lambda: attribute(saes))
    report(seconds, answer)
else:
    saes, plans = workloads.dictionaries(lm, 2_048, 32), workloads.plans(lm)[:TIMED_DRAWS]
    answer, seconds = timed(lambda: clamp(saes, plans))
    report(
        seconds * workloads.DRAWS / TIMED_DRAWS, answer, note=f"scaled up from {TIMED_DRAWS} draws"
    )

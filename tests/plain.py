"""The obvious, slow way to do things, with forward hooks and one sentence at a time."""

from contextlib import ExitStack

import torch


def log_prob(lm, prompt, continuation, edits=None):
    """log p(continuation), where each edit changes a site's activations over the prompt."""

    def changed(edit, x):
        tokens, length = x.flatten(0, -2), len(prompt.ids)
        return torch.cat([edit(tokens[:length]), tokens[length:]]).view_as(x)

    def after(edit):
        def hook(module, inputs, output):
            if isinstance(output, tuple):
                return (changed(edit, output[0]), *output[1:])
            return changed(edit, output)

        return hook

    def before(edit):
        return lambda module, inputs: (changed(edit, inputs[0]), *inputs[1:])

    with ExitStack() as hooks:
        for name, edit in (edits or {}).items():
            site = lm.patch_sites[name]
            module = lm.network.base_model.get_submodule(site.module)
            if site.side == "input":
                hooks.enter_context(module.register_forward_pre_hook(before(edit)))
            else:
                hooks.enter_context(module.register_forward_hook(after(edit)))
        ids = torch.tensor([prompt.ids + continuation], device=lm.device)
        log_probs = lm.network(ids).logits[0].log_softmax(-1)
    return sum(log_probs[len(prompt.ids) - 1 + n, token] for n, token in enumerate(continuation))


def margin(lm, prompt, edits=None):
    gp, non_gp = (log_prob(lm, prompt, tokens, edits) for tokens in prompt.continuations)
    return gp - non_gp


def activation(lm, prompt, site):
    seen = []
    margin(lm, prompt, {site: lambda x: seen.append(x) or x})
    return seen[0]


def attribution(lm, sae, prompt, site, steps):
    """The published algorithm, with the dictionary in the loop: effects by (role, feature)."""
    x = activation(lm, prompt, site)
    features = sae.encode(x)
    error = x - sae.decode(features)
    effects = 0
    for step in range(1, steps + 1):
        f, e = ((step / steps * part).requires_grad_() for part in (features, error))
        m = margin(lm, prompt, {site: lambda _, f=f, e=e: sae.decode(f) + e})
        d_f, d_e = torch.autograd.grad(m, [f, e])
        effects -= torch.cat([(error * d_e).sum(1, keepdim=True), features * d_f], dim=1) / steps
    totals = {}
    for role, row in zip(prompt.roles, effects.tolist(), strict=True):
        for feature, effect in enumerate(row, -1):
            totals[role, feature] = totals.get((role, feature), 0) + effect
    return totals


def clamp_edits(saes, prompt, plan):
    def edit_for(site):
        def edit(x):
            x, sae = x.clone(), saes[site]
            features = sae.encode(x)
            for row in plan[plan["site"] == site].itertuples():
                for place in (n for n, role in enumerate(prompt.roles) if role == row.role):
                    move = row.value - features[place, row.feature]
                    if move > 0 or not getattr(row, "raised", False):
                        x[place] += move * sae.w_dec[row.feature]
            return x

        return edit

    return {site: edit_for(site) for site in set(plan["site"])}

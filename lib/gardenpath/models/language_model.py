"""A loaded model, behind the one vocabulary that every experiment uses."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from gardenpath.messages import InputError
from gardenpath.models.architectures import (
    ARCHITECTURES,
    Site,
    architecture_of,
    inner_sites_of,
    missing_row,
    sites_of,
    writers_of,
)
from gardenpath.models.devices import total_memory
from gardenpath.models.products import dense_layers, speed_up
from gardenpath.models.tokens import Vocabulary
from gardenpath.models.tracing import Edit, Tracer
from gardenpath.sites import UNITS, site_order

_ROUNDING = 1e-4  # the relative error that rounding alone may cause


@dataclass(eq=False)
class LanguageModel:
    """Any causal model can `predict`. All else needs sites, and says so if it has none."""

    name: str
    revision: str  # the hub's commit that was loaded, or for a folder its identity
    identity: str  # a hash of its weights, configuration and tokenizer
    network: Any  # the transformers model, frozen
    vocabulary: Vocabulary
    origin: tuple[str, str | None] | None = None  # the folder, or hub id and commit, to reload
    checkpoint: str = ""  # the hub revision that was asked for, such as step1000
    rounded_to: str = ""  # a 16-bit format, if the weights lost digits to be held in it

    def __post_init__(self) -> None:
        self.network.eval().requires_grad_(False)
        speed_up(self.network)
        config = self.network.config.get_text_config()
        self.n_layers: int = getattr(config, "num_hidden_layers", 0)
        self.width: int = getattr(config, "hidden_size", 0)
        self.device: torch.device = self.network.device
        row = ARCHITECTURES.get(self.network.config.model_type)
        cap_field = row.soft_cap if row else None
        self.soft_cap: float | None = getattr(config, cap_field) if cap_field else None
        ids = torch.tensor([[1, 2, 3]], device=self.device)
        self._why_no_sites = "" if row else missing_row(self.network.config.model_type)
        if row:
            self._sites = sites_of(self.network.base_model)
            self._tracer = Tracer(self.network.base_model)
            self._why_no_sites = self._fault_in_row(ids)
        else:
            self._check_causal(ids)

    @property
    def has_sites(self) -> bool:
        return not self._why_no_sites

    def require_sites(self) -> None:
        if self._why_no_sites:
            raise InputError(self._why_no_sites)

    @property
    def sites(self) -> dict[str, Site]:
        self.require_sites()
        return self._sites

    @cached_property
    def patch_sites(self) -> dict[str, Site]:
        """`sites`, and each layer's `heads` and `neurons`."""
        return self.sites | inner_sites_of(self.network.base_model)

    def locate(self, name: str) -> tuple[str, range | None]:
        """The whole site that a name is in, and which columns of it a head or a neuron is."""
        if name in self.patch_sites:
            return name, None
        if parts := re.fullmatch(r"(head|neuron)_(\d+)_(\d+)", str(name)):
            site, unit = self.patch_sites.get(f"{UNITS[parts[1]]}_{parts[2]}"), int(parts[3])
            if site and unit < site.units:
                size = site.width // site.units
                return site.name, range(unit * size, (unit + 1) * size)
        heads, neurons = (self.patch_sites[f"{kind}_0"].units for kind in UNITS.values())
        raise InputError(
            f"There is no site {name!r} here. Use embed, resid_L, attn_L, mlp_L, head_L_H or "
            f"neuron_L_N, with L below {self.n_layers}, H below {heads} and N below {neurons}."
        )

    @property
    def tracer(self) -> Tracer:
        self.require_sites()
        return self._tracer

    @property
    def start_tokens(self) -> list[int]:
        """The ids that open or divide documents, wherever they fall."""
        tokenizer = self.vocabulary.tokenizer
        return sorted(
            {tokenizer.bos_token_id, tokenizer.eos_token_id, *self.vocabulary.bos} - {None}
        )

    @property
    def key(self) -> dict[str, str]:
        """The model's part of every cache key. Corrected word boundaries show in the prompts'."""
        dtype = f"float32 from {self.rounded_to}" if self.rounded_to else "float32"
        own = {"identity": self.identity, "dtype": dtype, "device": self.device.type}
        return own | self.vocabulary.key

    @cached_property
    def pass_cost(self) -> float:
        """Operations to take one token through the blocks."""
        return 2.0 * sum(weight.numel() for _, weight in dense_layers(self.network.base_model))

    @cached_property
    def batch_tokens(self) -> int:
        """Tokens per pass, such that a backward pass takes at most an eighth of the memory."""
        if not self.has_sites:
            return 256  # its own forward pass makes logits for every token
        per_token = 4 * 40 * self.width * self.n_layers
        most = 2_048 if self.device.type == "cpu" else 16_384
        return max(256, min(most, total_memory(self.device) // 8 // per_token))

    def predict(self, ids: Tensor, row: Tensor, place: Tensor) -> Tensor:
        """Float32 logits [..., vocabulary] after the tokens ids[row, place], with no edits."""
        if self.has_sites:
            return self.logits(self.run(ids)[row, place])
        return self._own_logits(ids)[row, place]

    def run(self, ids: Tensor, edits: Mapping[str, Edit] | None = None, **options: Any) -> Tensor:
        """Final hidden states under edits by site name. `Tracer.run` explains the options."""
        edits = edits or {}
        sites = self.sites if edits.keys() <= self.sites.keys() else self.patch_sites
        ordered = [(sites[name], edits[name]) for name in sorted(edits, key=site_order)]
        return self.tracer.run(ids, ordered, **options)

    def causal_mask(self, weights: Tensor) -> Tensor:
        """An attention mask [rows, 1, queries, keys] that hides the future, and otherwise makes
        each key count `weights` [rows, queries or 1, keys] times."""
        tokens = weights.shape[-1]
        future = torch.ones(tokens, tokens, dtype=torch.bool, device=weights.device).triu(1)
        mask = weights.float().masked_fill(future, 0).log()
        return mask.clamp(min=torch.finfo(mask.dtype).min)[:, None]

    def record(
        self,
        ids: Tensor,
        sites: Iterable[str],
        edits: Mapping[str, Edit] | None = None,
        **options: Any,
    ) -> dict[str, Tensor]:
        """Activations [rows, tokens, width] by site, after any edits; later layers never run."""
        found: dict[str, Tensor] = {}
        given = dict(edits or {})

        def keep(site: str, x: Tensor) -> Tensor | None:
            edited = given[site](x) if site in given else None
            found[site] = x if edited is None else edited
            return edited

        self.run(ids, given | {s: partial(keep, s) for s in sites}, stop=True, **options)
        for site, activation in found.items():
            require_finite(activation, site)
        return found

    def logits(self, hidden: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Final float32 logits [n, vocabulary], or [n] for one token per row of `hidden`."""
        self.require_sites()  # other models may do more to their logits than is done here
        head = self.network.get_output_embeddings()
        if tokens is None:
            return self.capped(head(hidden))
        logits = (hidden * head.weight[tokens]).sum(-1)
        return self.capped(logits if head.bias is None else logits + head.bias[tokens])

    def capped(self, logits: Tensor) -> Tensor:
        return self.soft_cap * torch.tanh(logits / self.soft_cap) if self.soft_cap else logits

    def direct_logits(self, direction: Tensor) -> Tensor:
        """[vocabulary]: what a residual direction [width] says through the final norm alone."""
        base, vector = self.network.base_model, direction.float()[None]
        norm = base.get_submodule(architecture_of(base.config.model_type).final_norm)
        # The difference cancels the norm's bias.
        return self.logits(norm(vector) - norm(-vector))[0]

    def _own_logits(self, ids: Tensor) -> Tensor:
        return self.network(input_ids=ids, use_cache=False).logits

    def _fault_in_row(self, ids: Tensor) -> str:
        """How the architecture's row differs from what the model computes; empty if it fits."""
        self.record(ids, self.sites)  # names the first site that holds a NaN
        parts: list[Tensor] = []
        last = self.sites[f"resid_{self.n_layers - 1}"]
        sites = [self.sites["embed"], *writers_of(self.network.config), last]
        hidden = self.tracer.run(ids, [(site, parts.append) for site in sites])
        written, own = torch.stack(parts[:-1]), self._own_logits(ids)
        gaps = {
            "the modules listed as writers do not sum to the residual stream": (
                (written.sum(0) - parts[-1]).norm() / written.norm()
            ),
            "the unembedding does not give the model's own logits": (
                (self.logits(hidden) - own).norm() / own.norm()
            ),
        }
        for problem, gap in gaps.items():
            if gap > _ROUNDING:
                return (
                    f"{self.name} can be scored, but has no usable sites: {problem} (relative gap "
                    f"{gap:.2g}). Correct its row in gardenpath/models/architectures.py."
                )
        return ""

    def _check_causal(self, ids: Tensor) -> None:
        """transformers also loads BERT and its kin as causal models, though they read ahead."""
        changed = torch.cat([ids[:, :-1], ids[:, :1]], dim=1)
        difference = (self._own_logits(ids) - self._own_logits(changed))[0]  # [tokens, vocabulary]
        if difference[:-1].norm() > _ROUNDING * difference[-1].norm():
            raise InputError(
                f"{self.name} sees later words while it predicts earlier ones, so it has no "
                "next-word probabilities. Choose a causal language model, such as gpt2."
            )


def require_finite(values: Tensor, site: str) -> None:
    if not values.detach().sum().isfinite():
        raise InputError(
            f"NaN or infinite values at {site}. The "
            "model's or the dictionary's weights are damaged."
        )

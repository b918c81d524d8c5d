"""A loaded model, behind the one vocabulary that every experiment uses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from gardenpath.models.architectures import Site, architecture_of, sites_of, writers_of
from gardenpath.models.devices import total_memory
from gardenpath.models.products import speed_up
from gardenpath.models.tokens import Vocabulary
from gardenpath.models.tracing import Edit, Tracer
from gardenpath.runs.errors import InputError
from gardenpath.runs.site_names import site_order


@dataclass(eq=False)
class LanguageModel:
    name: str
    revision: str
    network: Any  # the transformers model, frozen
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        self.network.eval().requires_grad_(False)
        speed_up(self.network)
        config = self.network.config
        self.n_layers: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self.device: torch.device = self.network.device
        self.sites: dict[str, Site] = sites_of(self.network.base_model)
        self.tracer = Tracer(self.network.base_model)
        cap_field = architecture_of(config.model_type).soft_cap
        self.soft_cap: float | None = getattr(config, cap_field) if cap_field else None
        self._check_writers()

    @property
    def key(self) -> dict[str, str]:
        """The model's part of every cache key."""
        dtype = str(self.network.dtype).removeprefix("torch.")
        return {"revision": self.revision, "dtype": dtype, "device": self.device.type}

    @cached_property
    def batch_tokens(self) -> int:
        """Tokens per pass, such that a backward pass takes at most an eighth of the memory."""
        per_token = 4 * 40 * self.width * self.n_layers
        most = 2_048 if self.device.type == "cpu" else 16_384
        return max(256, min(most, total_memory(self.device) // 8 // per_token))

    def run(self, ids: Tensor, edits: Mapping[str, Edit] | None = None, **options: Any) -> Tensor:
        """Final hidden states under edits by site name. `Tracer.run` explains the options."""
        edits = edits or {}
        ordered = [(self.sites[name], edits[name]) for name in sorted(edits, key=site_order)]
        return self.tracer.run(ids, ordered, **options)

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
        head = self.network.get_output_embeddings()
        weights = None if tokens is None else head.weight[tokens].float()
        return self.capped(
            head(hidden).float() if weights is None else (hidden.float() * weights).sum(-1)
        )

    def capped(self, logits: Tensor) -> Tensor:
        return self.soft_cap * torch.tanh(logits / self.soft_cap) if self.soft_cap else logits

    def direct_logits(self, direction: Tensor) -> Tensor:
        """[vocabulary]: what a residual direction [width] says through the final norm alone."""
        base, vector = self.network.base_model, direction.to(self.network.dtype)[None]
        norm = base.get_submodule(architecture_of(base.config.model_type).final_norm)
        # The difference cancels the norm's bias.
        return self.logits(norm(vector) - norm(-vector))[0]

    def _check_writers(self) -> None:
        ids = torch.arange(1, 5, device=self.device)[None]
        last = self.sites[f"resid_{self.n_layers - 1}"]
        self.record(ids, self.sites)  # names the first site that holds a NaN
        parts: list[Tensor] = []
        sites = [self.sites["embed"], *writers_of(self.network.config), last]
        self.tracer.run(ids, [(site, parts.append) for site in sites], stop=True)
        *written, stream = parts
        gap = (torch.stack(written).sum(0) - stream).norm() / torch.stack(written).norm()
        if gap > max(1e-4, 8 * torch.finfo(self.network.dtype).eps):
            raise InputError(
                f"In {self.name}, the modules listed as writers do not sum to the residual stream "
                f"(relative gap {gap:.2g}). Correct its row in gardenpath/models/architectures.py."
            )


def require_finite(values: Tensor, site: str) -> None:
    if not values.detach().sum().isfinite():
        raise InputError(
            f"NaN or infinite values at {site}. Try -p dtype float32; if they remain, the "
            "model's or the dictionary's weights are damaged."
        )

"""One traced forward pass that reads and edits activations. The only user of nnsight."""

from collections.abc import Callable, Sequence
from typing import Any

import nnsight
import torch
from torch import Tensor

from gardenpath.models.architectures import Site, architecture_of

# Receives a float32 activation [rows, tokens, width]; returns its replacement, or None to keep it.
Edit = Callable[[Tensor], Tensor | None]


class Tracer:
    def __init__(self, base_model: Any) -> None:
        self._model = base_model
        self._traced = nnsight.NNsight(base_model)
        self._blocks = architecture_of(base_model.config.model_type).blocks

    def run(
        self,
        ids: Tensor,  # [rows, tokens], padded on the right, which causal attention never sees
        edits: Sequence[tuple[Site, Edit]],  # in execution order
        resume: tuple[int, Tensor] | None = None,
        shared: int = 0,
        stop: bool = False,
        cache: Any = None,
        **inputs: Tensor,
    ) -> Tensor:
        """Return the final hidden states [rows, tokens - shared, width].

        `resume` is a layer and the residual stream that enters it; lower layers are skipped.
        The first `shared` tokens run once per distinct row, and edits never see them.
        `stop` ends the pass after the last edit, and the result is then empty.
        An empty `cache` is filled with the edited pass's keys and values, to sample from.
        Other `inputs`, such as a mask, go to the model as they are.
        """
        if shared:
            distinct, origin = ids[:, :shared].unique(dim=0, return_inverse=True)
            cache = self._model(distinct, use_cache=True).cache
            cache.batch_select_indices(origin)
        hidden = [torch.empty(0)]
        with self._traced.trace(
            input_ids=ids[:, shared:], cache=cache, use_cache=cache is not None, **inputs
        ) as tracer:
            if resume:
                self._resume(*resume)
            for site, edit in edits:
                self._apply(site, edit)
            if stop:
                tracer.stop()
            hidden.append(self._traced.output.last_hidden_state)
        return hidden[-1]

    def _resume(self, layer: int, state: Tensor) -> None:
        state = state.to(self._model.dtype)
        if layer == 0:
            self._traced.get(f"{self._blocks}.0").input = state
        for skipped in range(layer):
            self._traced.get(f"{self._blocks}.{skipped}").skip(state)

    def _apply(self, site: Site, edit: Edit) -> None:
        module = self._traced.get(site.module)
        value = getattr(module, site.side)
        activation = value[0] if isinstance(value, tuple) else value
        edited = edit(activation.float())
        if edited is not None:
            edited = edited.to(activation.dtype)
            setattr(module, site.side, (edited, *value[1:]) if isinstance(value, tuple) else edited)

"""A chapter's frame: its finding at the top, its verdicts and result files at the end."""

from collections.abc import Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display

from gardenpath.data.stimuli import load_stimuli
from gardenpath.report.claims import Part, claims_table, noted, untestable
from gardenpath.report.inputs import Inputs
from gardenpath.report.page import html_bundle
from gardenpath.report.verdict_table import chapter_verdicts, markup
from gardenpath.runs.progress import notice
from gardenpath.runs.run import Run
from gardenpath.saes.corpus import packed_rows
from gardenpath.saes.quality import POOR_LOSS, POOR_VARIANCE, loss_recovered, reconstruction
from gardenpath.saes.store import Dictionaries

_SOURCES = ("stimuli", "dictionaries", "corpus", "labels", "treebank", "questions", "probes")


class Chapter(Inputs):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        if run["scale"] == "smoke":
            self.remarks.append(
                "This is a smoke run: it tests the code, and its numbers mean nothing."
            )
        self._top = display(
            html_bundle("<p>The finding will appear here.</p>", ""), raw=True, display_id=True
        )

    @cached_property
    def saes(self) -> Dictionaries:
        """The dictionaries, with a warning if they fit this model's activations poorly."""
        saes = super().saes
        fit = reconstruction(self.lm, saes, self._check_text)
        if poor := list(fit.loc[fit["variance_explained"] < POOR_VARIANCE, "site"]):
            warning = (
                f"The dictionaries explain under {POOR_VARIANCE:.0%} of the variance on a short "
                f"check text at {', '.join(poor)}."
            )
            notice(warning)
            self.remarks.append(warning)
        return saes

    @cached_property
    def _check_text(self) -> Any:
        sentences = load_stimuli()["sentence_control"].sample(frac=1, random_state=0)
        return packed_rows(self.lm, list(sentences), min(384, self.run.scale.unseen_tokens // 3))

    def with_dictionaries(self, parts: Sequence[Part]) -> list[Part]:
        """Mark claims that rest on our own dictionaries, and withdraw any that rest on bad ones."""
        sites = [site for site in self.saes.sites if site.startswith("resid")] or self.saes.sites
        sampled = sites[:: -(-len(sites) // 6)]
        table = loss_recovered(self.lm, self.saes, self._check_text, sampled)
        if not (recovered := table["loss_recovered"].fillna(0).median()) >= POOR_LOSS:
            return untestable(parts, f"The dictionaries recover only {recovered:.0%} of the loss.")
        if self.saes.source == "published":
            return list(parts)
        return noted(parts, "An analogue of the paper's test, with other dictionaries.")

    def finish(self, summary: list[str], parts: Sequence[Part], **tables: pd.DataFrame) -> None:
        """Write the results, show the verdicts, and put the finding at the top of the page."""
        claims = claims_table(parts)
        smoke = [remark for remark in self.remarks if "smoke" in remark]
        record = self.run.write({**tables, "claims": claims}, smoke + summary)
        finding = "".join(f"<li>{markup(line)}</li>" for line in summary)
        remarks = "".join(f"<br>{markup(remark)}" for remark in self.remarks)
        top = (
            f'<div class="gp-finding"><b>Finding</b><ul>{finding}</ul></div>'
            f"<p><small>{markup(self._provenance())}{remarks}</small></p>"
            f"<pre>{escape(self.run.command)}</pre>"
        )
        if self._top:
            self._top.update(html_bundle(top, "\n".join(summary)), raw=True)
        # `gardenpath publish` pairs an executed notebook with its tables by this stamp.
        stamp = {"gardenpath": {"name": record["name"], "started": record["started"]}}
        display(html_bundle(chapter_verdicts(claims), "Verdicts"), raw=True, metadata=stamp)

    def _provenance(self) -> str:
        if "model" not in self.run.parameters:
            return ""
        used = {name: self.run[name] for name in _SOURCES if name in self.run.parameters}
        if used.get("dictionaries", "local") != "local":
            used.pop("corpus", None)
        sources = ", ".join(f"{name} `{Path(value).name}`" for name, value in used.items())
        start = "with" if self.lm.vocabulary.bos else "without"
        return (
            f"Model `{self.lm.name}` in {self.lm.key['dtype']} on {self.lm.device.type}, {start} "
            f"a start token; {sources}."
        )

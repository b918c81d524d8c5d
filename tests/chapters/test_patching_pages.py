import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from gardenpath.cli import publish
from gardenpath.cli.main import main
from gardenpath.cli.run import Outcome
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.run import OUTPUTS
from gardenpath.runs.stored import StoredRun, why_stale
from running import ROOT, in_process


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_folder):
    """By variant and notebook: a user's pairs, the garden paths, and the page that gathers them."""
    folder, given = tmp_path_factory.mktemp("patching"), {"model": tiny_folder, "scale": "smoke"}
    rows = [
        (n, f"The {w} saw", "him", "them", f"The old {w} saw") for n, w in enumerate(["dog", "fox"])
    ]
    rows += [
        (w, f"So the {w}", "was", "the", f"So the {w}s") for w in ("dog", "fox", "gate", "deer")
    ]
    columns = ["item", "prefix", "good", "bad", "counterfactual"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "own.csv", index=False)
    jobs = [["patching", given | {"stimuli": "own.csv"}], ["patching", given]]
    in_process(folder, [*jobs, ["across_models", {"scale": "smoke", "compare": "book"}]])
    return {(run.notebook, run["stimuli"]): run for run in StoredRun.under(folder / "results")}


def test_a_users_pairs_get_the_promised_table_and_no_garden_path_words(finished):
    run = finished["patching", "own.csv"]
    patches = run.table("patches")
    assert {"condition", "item", "site", "role", "moved", "gap"} <= set(patches)
    assert {"resid_1", "attn_1", "mlp_1", "head_1_3"} <= set(patches["site"])
    assert not patches.duplicated(["condition", "item", "site", "role"]).any()
    last = patches.query("site == 'resid_2' and role == 'changed'")
    assert len(last) == 4 and list(last["moved"]) == pytest.approx(list(last["gap"]), abs=1e-3)
    shown = (run.folder / OUTPUTS).read_text("utf-8")
    assert "2 of the 6 items" in shown and not re.search(r"[Gg]arden.path|\bGP\b|\bnoun\b", shown)


def test_every_item_is_held_out_once_for_each_set(finished):
    sets = finished["patching", "builtin"].table("sets")
    assert (
        sets.groupby(["condition", "kind", "choice", "size"])["item"]
        .agg(["size", "nunique"])
        .eq(6)
        .all(axis=None)
    )


def test_the_gathering_page_goes_stale_with_its_runs_and_makes_them_again(
    finished, tmp_path, monkeypatch
):
    page, source = finished["across_models", "builtin"], finished["patching", "builtin"]
    assert set(page.table("sets")["model"]) == {source.model} and not why_stale(page)
    with monkeypatch.context() as changed:
        changed.setitem(METHOD_VERSIONS, "patch", 99)
        assert why_stale(page) == ["the patch method"]
    monkeypatch.setitem(CHAPTERS, "patching", replace(CHAPTERS["patching"], version=99))
    assert why_stale(page) == ["the patching chapter method"]

    shutil.copytree(page.folder, tmp_path / "book/runs" / page.name)
    (tmp_path / "_toc.yml").touch()
    ran, published = [], []

    def sweep(jobs, *_, **__):
        ran.extend(job.run.name.as_posix() for job in jobs)
        return [Outcome("ran", 0, "")] * len(jobs)

    monkeypatch.setattr(publish, "sweep", sweep)
    monkeypatch.setattr(publish, "publish_runs", lambda folders, _: published.extend(folders))
    assert main(["regenerate", "--book", str(tmp_path)]) == 0
    assert ran == [source.name, page.name]
    assert [folder.parts[-2] for folder in published] == ["across_models"]


def test_the_guides_example_runs(tiny_folder, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "book/guide/causal-tests.md").read_text("utf-8")
    code, _ = re.findall(r"```python\n(.*?)```", text, re.S)
    assert len(code.splitlines()) <= 10
    exec(code.replace('"gpt2"', json.dumps(tiny_folder)), names := {})
    assert (
        len(names["shares"]) == 3 * 5
        and len(names["heads"]) == 24 * 12
        and len(names["both"]) == 24
    )


def test_the_comparisons_command_remakes_it_whatever_else_has_been_run(finished):
    assert " -p compare book" in finished["across_models", "builtin"].record["command"]

"""A Hugging Face cache and a data mirror that stand in for Gemma's, with random weights."""

import numpy as np
import pandas as pd
import tiny
from gardenpath.data.stimuli import COLUMNS, load_stimuli
from gardenpath.runs.files import file_hash
from gardenpath.saes.published import gemma_scope_file
from gardenpath.sites import KINDS, all_sites, kind_of

COMMIT = "0" * 40


def snapshot(hub, repo, kind="model", branch="main", commit=COMMIT):
    root = hub / f"{kind}s--{repo.replace('/', '--')}"
    (root / "refs").mkdir(parents=True, exist_ok=True)
    (root / "refs" / branch).write_text(commit)
    folder = root / "snapshots" / commit
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def gemma_scope(hub, width, heads_width, features, thresholds):
    """All 78 files under their real names; files of one kind are links to one copy."""
    generator = np.random.default_rng(0)
    for site in all_sites(26)[1:]:
        kind = kind_of(site)
        d = heads_width if kind == "attn" else width
        shared = hub / f"params-{kind}.npz"
        if not shared.exists():
            w_dec = generator.standard_normal((features, d), np.float32) / np.float32(d**0.5)
            zeros = np.zeros(features, np.float32)
            np.savez(
                shared,
                W_enc=w_dec.T.copy(),
                W_dec=w_dec,
                b_enc=zeros,
                threshold=zeros + thresholds[kind],
                b_dec=np.zeros(d, np.float32),
            )
        repo, name = gemma_scope_file(site)
        path = snapshot(hub, repo) / name
        path.parent.mkdir(parents=True)
        path.symlink_to(shared)


def mirror(folder):
    """Invented labels and the project's own items, under the authors' file names."""
    items = load_stimuli().query("after_verb == 2").groupby("condition").head(12)
    questions = items.assign(
        ambiguous=True,
        Sentence=items.sentence_full,
        Comp_Question_No=items.question_no,
        Comp_Question_Yes=items.question_yes,
    )
    sap = items.assign(
        ambiguous=items.sentence_full,
        unambiguous=items.sentence_control,
        disambPositionAmb=items.text.str.split().str.len() + 1,
        disambPositionUnamb=7,
    )
    columns = ["Position", "Feature", "Annotation", "Category"]
    npz = [
        (1, "resid_0/3", "a word", "word detctor"),
        (4, "resid_4/5", "ends", "end of clause detector"),
        (6, "resid_9/6", "ends", "end-clause detector"),
        (6, "attn_17/7", "subjects", "subject detector"),
        (5, "resid_20/8", "subjects", "subject detector"),
        (6, "resid_25/9", "objects", "object detector"),
    ]
    nps = [
        (0, "resid_3/1", "?", "(unclear)"),
        (3, "resid_16/2", "verbs", "CP verb detector"),
        (5, "mlp_18/3", "subjects", "subject detector"),
        (5, "resid_20/4", "objects", "object detector"),
        (5, "resid_25/5", "ends", "end of sentence detector"),
    ]
    files = {
        "gp-mechanisms/data_csv/gp_same_len.csv": items[list(COLUMNS)],
        "gp-mechanisms/data_csv/garden_path_readingcomp.csv": questions,
        "gp-mechanisms/data_csv/garden_path_samelen_readingcomp_contrastive.csv": questions,
        "sapbenchmark/Surprisals/data/items_ClassicGP.csv": sap,
        "gp-mechanisms/results/gemma-2-2b/npz_features.csv": pd.DataFrame(npz, columns=columns),
        "gp-mechanisms/results/gemma-2-2b/nps_features.csv": pd.DataFrame(nps, columns=columns),
    }
    for name, table in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / name, index=False)
    checksums = pd.DataFrame(
        {"path": list(files), "sha256": [file_hash(folder / f) for f in files]}
    )
    checksums.to_csv(folder / "checksums.csv", index=False)


def narrow_gemma(folder):
    """The environment in which `-p model gemma-2-2b` finds 26 narrow layers."""
    hub = folder / "hub"
    tiny.save_model(snapshot(hub, "google/gemma-2-2b"), "gemma2", num_hidden_layers=26, words=2000)
    gemma_scope(hub, 16, 24, 64, dict.fromkeys(KINDS, 1.0))
    mirror(folder / "mirror")
    return {
        "HF_HUB_CACHE": str(hub),
        "HF_HUB_OFFLINE": "1",
        "GARDENPATH_DATA": str(folder / "mirror"),
    }

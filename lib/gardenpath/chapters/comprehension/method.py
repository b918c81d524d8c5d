"""Tasks that show whether a model can answer questions at all."""

import pandas as pd
from huggingface_hub import hf_hub_download

from gardenpath.data.hub import explaining_refusals
from gardenpath.messages import InputError, notice
from gardenpath.runs.files import shipped

BOOLQ = "google/boolq", "data/validation-00000-of-00001.parquet"
_BOOLQ_WORDS = 120  # longer passages would dominate the run's time


def multiple_choice() -> pd.DataFrame:
    """Each question twice, with the right option first and second, so a fixed letter gets half."""
    rows = []
    table = pd.read_csv(shipped("data_csv") / "multiple_choice.csv")
    for number, question, right, wrong in table.itertuples():
        for gold, (a, b) in (("A", (right, wrong)), ("B", (wrong, right))):
            text = f"Question: {question}\nA. {a}\nB. {b}\nAnswer:"
            rows.append((f"{number + 1} {gold}", number, text, gold, ("A", "B")))
    table = pd.DataFrame(rows, columns=["item", "cluster", "question", "gold", "options"])
    return table.assign(condition="MCQA", version="task", sentence="")


def boolq(count: int) -> pd.DataFrame | None:
    """A fixed sample of BoolQ's shorter validation passages, or None if the hub will not serve it."""
    try:
        with explaining_refusals(f"datasets/{BOOLQ[0]}"):
            table = pd.read_parquet(hf_hub_download(*BOOLQ, repo_type="dataset"))
    except InputError as error:
        notice(f"going on without BoolQ. {error}")
        return None
    short = table[table["passage"].str.split().str.len() <= _BOOLQ_WORDS]
    chosen = short.sample(min(count, len(short)), random_state=0)
    columns = {
        "item": chosen.index.astype("str"),
        "cluster": chosen.index,
        "sentence": chosen["passage"],
        "question": chosen["question"].str.capitalize() + "?",
        "gold": chosen["answer"].map({True: "Yes", False: "No"}),
    }
    return pd.DataFrame(columns).assign(condition="BoolQ", version="task")

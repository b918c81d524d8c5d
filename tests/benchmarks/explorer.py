"""How quickly the explorer opens and answers, from an action to its page's HTML.

Run it twice: the cache must be warm.
"""

import statistics
import tempfile
import time


def main():
    started = time.perf_counter()
    from gardenpath import inputs
    from gardenpath.explorer.atlas import Atlas
    from gardenpath.explorer.notebook import Explorer
    from gardenpath.runs.run import Run

    with tempfile.TemporaryDirectory() as folder:
        run = Run.of("explore", {"annotations": f"{folder}/labels.csv"})
        lm = inputs.model(run)
        explorer = Explorer(Atlas(run, lm, inputs.dictionaries(run, lm)[0], inputs.items(run)))
        print(f"open, imports included: {time.perf_counter() - started:.1f} s")
        word, items = explorer.session.state.word, explorer.atlas.items
        features = explorer.session.queue()[["site", "feature"]][1:9].to_numpy().tolist()
        # No action repeats another, so none is answered from memory.
        for name, actions in {
            "slider": [("slide", "subject detector", word, 0.25 * n) for n in range(1, 9)],
            "sentence": [("read", text, ",", "was") for text in items["text"][1:9]],
            "card": [("open_card", feature) for feature in features],
            "label": [("relabel", feature, "irrelevant") for feature in features],
        }.items():
            seconds = []
            for action in actions:
                started = time.perf_counter()
                explorer.do(*action)
                seconds.append(time.perf_counter() - started)
                assert not explorer.session.state.problems
            print(
                f"{name}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
            )


main()

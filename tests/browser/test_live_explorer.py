import pandas as pd
import pytest
from gardenpath.circuits.clamps import clamp
from gardenpath.circuits.label_files import load_labels
from gardenpath.circuits.labels import label_features
from gardenpath.circuits.steering import typed_item
from gardenpath.data.treebank import load_treebank
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from gardenpath.runs.errors import InputError
from gardenpath.saes.loading import load_dictionaries
from lab import run_all, serving, slide, type_in
from playwright.sync_api import expect
from running import papermill, result_folder

expect.set_options(timeout=60_000)
SETTINGS = {"scale": "smoke", "sites": "resid_3-4"}


def test_type_pick_slide_label_and_reopen(browser, tmp_path):
    lm = load_model("pythia-70m-deduped")
    saes = load_dictionaries(lm, **SETTINGS)
    item = typed_item(lm.vocabulary, "After the dog bit the mailman", [",", "was"])
    high = label_features(lm, saes, load_treebank(sentences=80).train).set_index(
        ["site", "feature"]
    )["high"]

    def shown(scores):
        return [f"{scores[column][0]:.3f}" for column in ("p_gp", "p_non_gp")]

    page = browser.new_page(viewport={"width": 1300, "height": 4000})
    with serving(tmp_path, **SETTINGS) as address:
        run_all(page, address)
        numbers, unclamped = page.locator(".gpx-result .gpx-bars b"), shown(score(lm, item))
        type_in(page, "sentence", item["text"][0])
        expect(numbers).to_have_text(unclamped * 2)
        expect(page.locator(".gpx-explorer .vega-embed").first).to_be_visible()

        page.get_by_role("button", name="Attribute").click()
        expect(page.locator(".gpx-picker option")).not_to_have_count(40)
        page.locator(".gpx-picker select").select_option(index=2)
        name = page.locator(".gpx-picker option").nth(2).inner_text().split()[0]
        expect(page.locator(".gpx-card")).to_contain_text(f"{name}:")

        page.get_by_role("button", name="Add its slider").click()
        slide(page, name, 2)
        site, feature = name.split("/")
        plan = pd.DataFrame(
            [
                {
                    "site": site,
                    "role": "word 6",
                    "feature": int(feature),
                    "value": 2 * high[site, int(feature)],
                }
            ]
        )
        steered = shown(clamp(lm, saes, item, {0: plan}))
        assert steered != unclamped
        expect(numbers).to_have_text(unclamped + steered)
        page.get_by_role("button", name="Reset").click()
        expect(numbers).to_have_text(unclamped * 2)

        type_in(page, "sentence", "")
        expect(page.get_by_role("alert").filter(has_text="Type the beginning")).to_be_visible()

        page.get_by_role("tab", name="Annotate").click()
        page.locator(".gpx-label select").select_option(label="irrelevant")
        expect(page.locator(".gpx-progress")).to_contain_text("1 reviewed")
        page.locator(".gpx-label select").select_option(label="subject detector")
        type_in(page, "note", "<script>mine</script>")
        page.get_by_role("button", name="Accept and next").click()
        expect(page.locator(".gpx-progress")).to_contain_text("Feature 2 of")

    with serving(tmp_path, **SETTINGS) as address:
        run_all(page, address)
        page.get_by_role("tab", name="Annotate").click()
        expect(page.locator(".gpx-progress")).to_contain_text("Feature 2 of")
        page.get_by_role("button", name="Previous").click()
        expect(page.locator(".gpx-note input")).to_have_value("<script>mine</script>")

    mine = pd.read_csv(tmp_path / "labels.csv").query("Reviewed == 'yes'")["Feature"].iloc[0]
    papermill("causal", tmp_path, labels="labels.csv", **SETTINGS)
    features = pd.read_csv(result_folder(tmp_path, "causal") / "features.csv")
    assert set(
        features.loc[features["site"] + "/" + features["feature"].astype(str) == mine, "label"]
    ) == {"subject detector"}
    with pytest.raises(InputError, match="would mean nothing"):
        load_labels(tmp_path / "labels.csv", dict.fromkeys(saes.key, "retrained"), published=False)

"""Training, and the model's page."""

import pytest
import yaml
from harness.daemon import ROOT
from harness.drawing import gallery

RATES = ("known_named", "strangers_named")
# Answers the next preview in the server's place.
ANSWER_PREVIEW = """
const real = fetch, preview = arguments[0];
window.fetch = async (address, options) => {
  if (!address.endsWith('/preview')) return real(address, options);
  window.fetch = real;
  return Response.json(preview);
};
"""


def confirm(page):
    page.sees("Replace the model?", "dialog")
    page.click(page.texts("dialog button")[-1])


def test_training_a_chosen_method_shows_its_bases(page, client, staff):
    page.open(client, "collections/staff/model")
    page.review("model")
    page.choose("Method", "PCA (eigenfaces)")
    page.type("Features", "20")
    page.choose("Descriptor", "Pixels")
    page.click("Compare")
    confirm(page)
    page.sees("112 × 92 → 20")
    model = staff.model()
    assert (model["method"], model["dims"], model["descriptor"]) == ("pca", 20, "pixels")
    page.sees(f"Version {model['model']} is serving")
    page.sees(model["calibration"]["status"].title(), ".badge")
    page.until(lambda: page.pictures(".bases") == [[92, 112]] * 16)
    page.review("model-trained")

    page.type("Features", "500")
    page.expect_refusal(422)
    page.click("Compare")
    choice = {"method": "pca", "dims": 500, "descriptor": "pixels"}
    page.sees(staff.request("POST", "/preview", choice).message, "[role=alert]")
    assert page.texts("dialog") == [] and staff.model() == model

    staff.request("POST", "/train", choice).expect(202)
    page.until(lambda: staff.model()["training"]["state"] == "failed")
    page.sees(staff.model()["training"]["error"]["message"], ".card > .slot [role=alert]")
    page.review("model-failed")


def test_a_choice_is_compared_and_replaces_nothing_until_it_is_confirmed(page, client, staff):
    before = staff.model()
    preview = staff.request("POST", "/preview", {"method": "pca", "dims": 1}).expect(200)
    page.open(client, "collections/staff/model")
    page.choose("Method", "PCA (eigenfaces)")
    page.type("Features", "1")
    page.click("Compare")
    page.sees("36 faces of 12 people", "dialog")
    page.sees("Your choice is worse: it would name fewer known faces", "dialog")
    shown = [float(text.rstrip("%")) for text in page.texts(".comparison th + td, td + td")]
    assert shown == pytest.approx(
        [100 * preview[side][rate] for rate in RATES for side in ("serving", "proposed")], abs=0.051
    )
    page.review("model-worse")
    page.click("Cancel")
    page.lists("dialog", [])
    assert staff.model() == before

    page.click("Compare")
    page.click("Replace anyway")
    page.until(lambda: staff.model()["dims"] == 1)


def test_only_a_worse_choice_draws_a_warning(page, client, staff):
    page.open(client, "collections/staff/model")
    for serving, proposed, warning in [
        ((0.9, 0), (0.9, 0), None),
        ((0.9, 0.01), (0.95, 0), None),
        ((0.9, None), (0.8999, 0.5), None),
        (None, (0.5, None), None),
        (None, (0, None), "named none of the known faces"),
        ((0.9, 0), (1, 0.02), "would name more strangers."),
        ((0.9, 0), (0.5, 0.02), "would name fewer known faces and more strangers."),
    ]:
        sides = {"serving": serving, "proposed": proposed}
        rates = {k: v and dict(zip(RATES, v, strict=True)) for k, v in sides.items()}
        page.run(ANSWER_PREVIEW, {"faces": 36, "identities": 12, **rates})
        page.click("Compare")
        page.find("button", "Replace anyway" if warning else "Replace")
        assert [warning in text for text in page.texts("dialog .notice")] == [True] * bool(warning)
        assert ("Not measured" in page.texts("dialog")[0]) == (not serving or None in serving)
        page.click("Cancel")


def test_a_choice_that_cannot_be_measured_may_still_be_trained(page, client):
    singles = client.create("singles", input="crop", auto_train=False)
    singles.enrol_all(gallery(6, 1))
    page.open(client, "collections/singles/model")
    page.expect_refusal(422)
    page.choose("Method", "PCA (eigenfaces)")
    page.click("Compare")
    page.sees("too few faces to tell", "dialog")
    page.review("model-unmeasured")
    page.click("Replace anyway")
    page.sees("Version 1 is serving")
    assert singles.model()["method"] == "pca"


def test_progress_is_shown(page, client, staff):
    page.open(client, "collections/staff/model")
    page.choose("Method", "2DLDA, iterative")
    page.type("Rows", "10")
    page.click("Compare")
    page.sees("Give both rows and columns")
    page.type("Columns", "8")
    page.type("Iterations", "1000")
    page.choose("Descriptor", "Pixels")
    # A real preview would run those iterations five times over.
    rates = dict.fromkeys(RATES, 1)
    page.run(ANSWER_PREVIEW, {"faces": 36, "identities": 12, "serving": rates, "proposed": rates})
    page.click("Compare")
    confirm(page)
    page.until(lambda: page.run("return document.querySelector('progress:not([hidden])')?.value"))
    page.review("model-training")


def test_every_method_of_the_api_is_offered_with_options_that_it_takes(page, client, staff):
    schemas = yaml.safe_load((ROOT / "schema/openapi.yaml").read_text())["components"]["schemas"]
    page.open(client, "collections/staff/model")
    methods = page.run("return import('./console/methods.js').then(({ METHODS }) => METHODS)")
    assert set(methods) == set(schemas["Training"]["properties"]["method"]["enum"])
    values = {"ridge": 0.01, "pca_dims": 9, "iterations": 2, "unmixing": "fcls", "pca": True}
    for name, method in methods.items():
        options = {option: values[option] for option in method["options"] if option != "alpha"}
        dims = [4, 3] if method["keeps"] == "both" else 4
        assert staff.train(method=name, dims=dims, **options)["method"] == name

"""Training, and the model's page."""

import yaml
from harness.daemon import ROOT


def test_training_a_chosen_method_shows_its_bases(page, client, staff):
    page.open(client, "collections/staff/model")
    page.review("model")
    page.choose("Method", "PCA (eigenfaces)")
    page.type("Features", "20")
    page.choose("Descriptor", "Pixels")
    page.click("Train")
    page.sees("112 × 92 → 20")
    model = staff.model()
    assert (model["method"], model["dims"], model["descriptor"]) == ("pca", 20, "pixels")
    page.sees(f"Version {model['model']} is serving")
    page.sees(model["calibration"]["status"].title(), ".badge")
    page.until(lambda: page.pictures(".bases") == [[92, 112]] * 16)
    page.review("model-trained")

    page.type("Features", "500")
    page.click("Train")
    page.until(lambda: staff.model()["training"]["state"] == "failed")
    page.sees(staff.model()["training"]["error"]["message"], "[role=alert]")
    page.review("model-failed")


def test_progress_is_shown(page, client, staff):
    page.open(client, "collections/staff/model")
    page.choose("Method", "2DLDA, iterative")
    page.type("Rows", "10")
    page.click("Train")
    page.sees("Give both rows and columns")
    page.type("Columns", "8")
    page.type("Iterations", "1000")
    page.choose("Descriptor", "Pixels")
    page.click("Train")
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

"""New rows as they come: blanks, new levels and far values; and probabilities for every model."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import log_loss, recall_score
from support import notes_of, patients, run_quick

import pcabench
from pcabench.models import models_for

pytestmark = pytest.mark.usefixtures("no_report", "few_trees")
ONCE = {"folds": 2, "repeats": 1}
PLAIN = {"scaling": "column", "baselines": False, **ONCE}
GENES = np.resize(["AA", "Aa", "Aa", "bb"], 150)
TRAIN = patients().drop(columns="days").assign(gene=GENES)
NEW = patients(seed=1).drop(columns="days").assign(gene=GENES)


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    """A saved linear model of `days`, and its fitted pipeline.py."""
    out, table = tmp_path_factory.mktemp("linear"), patients().drop(columns="ill")
    table = table.assign(gene=GENES, days=table["days"] + 3 * (GENES == "AA"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcabench.store.save.draw_figures", lambda *_: [])
        run_quick(table, target="days", components=8, out=out, **PLAIN)
    pipeline = runpy.run_path(out / "pipeline.py")["pipeline"]
    return pcabench.load_model(out), pipeline.fit(table, table["days"])


def predicted(model, table):
    return model.predict(table)["prediction"].to_numpy()


@pytest.mark.parametrize(
    ("column", "cell"), [("ward", None), ("ward", "south"), ("gene", "aa"), ("sex", "?")]
)
def test_a_blank_or_new_level_predicts_the_mean_over_the_training_levels(linear, column, cell):
    model, shares = linear[0], TRAIN[column].value_counts(normalize=True)
    mean = sum(share * predicted(model, NEW.assign(**{column: x})) for x, share in shares.items())
    np.testing.assert_allclose(predicted(model, NEW.assign(**{column: cell})), mean)


def test_case_counts_only_where_training_tells_levels_apart_by_it(linear):
    model, shouted = linear[0], NEW.assign(ward=NEW["ward"].str.upper())
    np.testing.assert_array_equal(predicted(model, shouted), predicted(model, NEW))
    assert not any("never saw" in note for note in model.predict(shouted).attrs["notes"])
    apart = predicted(model, NEW.assign(gene="AA")) - predicted(model, NEW.assign(gene="Aa"))
    np.testing.assert_allclose(apart, 3, atol=0.4)


ROWS = st.fixed_dictionaries(
    {
        "dose": st.none() | st.floats(-50, 50, width=16),
        "pulse": st.none() | st.integers(0, 200),
        "weight": st.none() | st.just(7000.5),
        "ward": st.sampled_from(["east", "WEST", " north ", "south", "7", "", "NA", None]),
        "sex": st.sampled_from(["f", "M", "x", None]),
        "gene": st.sampled_from(["AA", "Aa", "aa", "BB", None]),
    }
)


@settings(max_examples=30)
@given(st.lists(ROWS, min_size=1, max_size=4))
def test_every_row_gets_the_prediction_of_pipeline_py(linear, rows):
    model, pipeline = linear
    table = pd.DataFrame(rows).astype(dict.fromkeys(["dose", "pulse", "weight"], float))
    np.testing.assert_allclose(predicted(model, table), pipeline.predict(table), atol=1e-8)


@pytest.mark.parametrize(("every", "is_level"), [(6, False), (5, True)])
def test_a_blank_is_a_level_where_a_fifth_of_the_column_is_blank(every, is_level):
    table = TRAIN.assign(ward=TRAIN["ward"].where(TRAIN.index % every > 0))
    result = run_quick(table, target="ill", model="lda", components=4, **PLAIN)
    assert ([""] in result.to_dict()["data"]["levels"]["ward"]) == is_level
    chances = result.model.predict(table, probabilities=True).filter(like="p_")
    plain = result.pipeline().fit(table, table["ill"])
    np.testing.assert_allclose(chances, plain.predict_proba(table), atol=0.01)


def test_the_default_model_survives_blanks_and_flags_far_rows():
    table, new = (each.assign(year=np.resize([2007, 2008, 2009], 150)) for each in (TRAIN, NEW))
    table, new = (
        each.assign(dose=each["dose"] + (each["ill"] == "yes") * 3) for each in (table, new)
    )
    model = pcabench.run(table, target="ill", **ONCE).model
    for change in ({}, {"sex": None}, {"ward": "south"}, {"weight": None}, {"year": 2015}):
        found = model.predict(new.assign(**change))
        assert (found["prediction"] == new["ill"]).mean() >= 0.9, change
        assert found["outlier"].mean() > 0.9 if "year" in change else found["outlier"].mean() < 0.1


@pytest.mark.parametrize("model", ["svc", "pls"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_model_without_probabilities_is_calibrated(model, classes, tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=2400)
    rows = random.normal(size=(2400, 3)) + 1.5 * np.eye(3)[labels]
    train, new = (rows[:400], labels[:400]), rows[400:]
    result = run_quick(*train, model=model, components=2, sweep=2, out=tmp_path, **PLAIN)
    found = pcabench.load_model(tmp_path).predict(new, probabilities=True)
    chances, said = found.filter(like="p_").to_numpy(), found["prediction"].astype(int)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    # The SVC's vote may go in a circle, where no class wins all its duels.
    assert np.mean(chances.argmax(axis=1) == said) >= (
        0.995 if (model, classes) == ("svc", 3) else 1
    )
    right, sure = (said == labels[400:]).to_numpy(), chances.max(axis=1)
    for part in np.array_split(sure.argsort(), 3):
        assert sure[part].mean() == pytest.approx(right[part].mean(), abs=0.07)
    if model == "svc":
        theirs = CalibratedClassifierCV(result.pipeline()).fit(*train).predict_proba(new)
        assert log_loss(labels[400:], chances) < log_loss(labels[400:], theirs) + 0.02


def test_a_users_estimator_without_probabilities_is_calibrated():
    result = run_quick(TRAIN, target="ill", model=RidgeClassifier(), components=5, **PLAIN)
    found = result.model.predict(NEW, probabilities=True)
    assert ((found["p_yes"] > 0.5) == (found["prediction"] == "yes")).all()
    np.testing.assert_allclose(found["p_yes"] + found["p_no"], 1)


@pytest.mark.parametrize("model", list(models_for("classify")))
def test_class_weights_find_more_of_a_rare_class_or_are_refused(model):
    labels = np.arange(1200) % 8 == 0
    rows = np.random.default_rng(0).normal(size=(1200, 2)) + labels[:, None]
    train, options = (rows[:200], labels[:200] * 1), {"model": model, **PLAIN}
    options |= {} if model == "forest" else {"components": 2, "sweep": 2}
    if model in ("knn", "pls"):
        with pytest.raises(pcabench.InputError, match=f"{model} takes no --class-weight"):
            run_quick(*train, class_weight="balanced", **options)
        return
    plain, weighted = (run_quick(*train, class_weight=x, **options) for x in (None, "balanced"))
    before, after = (predicted(x.model, rows[200:]).astype(int) for x in (plain, weighted))
    assert np.mean(after == weighted.pipeline().fit(*train).predict(rows[200:])) > 0.995
    assert recall_score(labels[200:], after) > recall_score(labels[200:], before)


def test_a_search_leaves_out_the_models_that_take_no_class_weights():
    options = {"auto": True, "class_weight": "balanced", "sweep": 2, **ONCE}
    result = pcabench.run(TRAIN, target="ill", **options)
    assert set(result.candidates["model"]) == {"svc", "lda", "logistic", "forest"}
    assert notes_of(result)["model-skipped"].count("takes no --class-weight") == 2
    with pytest.raises(pcabench.InputError, match="takes no --class-weight"):
        pcabench.run(TRAIN, target="ill", model=RidgeClassifier(), **options)

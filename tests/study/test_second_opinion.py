import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from support import QUICK, notes_of, run_quick

from pcabench.search import run

WINE = load_wine(return_X_y=True)


def effect(result):
    return result.to_dict()["second_opinion"]["pca"]


def test_the_baselines_are_the_promised_ones_and_never_change_the_choice():
    result = run_quick(*WINE, scaling="row", components=3, sweep=3, **QUICK)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
    found = set()
    for row in result.to_dict()["baselines"]:
        pipeline = make_pipeline(
            {"row": Normalizer("l1"), "column": StandardScaler()}[row["scaling"]],
            PCA(3, whiten=row["whiten"]) if row["k"] else "passthrough",
            SVC(**row["params"]) if row["model"] == "svc" else LinearDiscriminantAnalysis(),
        )
        assert row["score"] == pytest.approx(cross_val_score(pipeline, *WINE, cv=folds).mean())
        assert row["difference"] == pytest.approx(row["score"] - result.choice.score)
        found.add((row["scaling"], row["k"], row["params"].get("C"), row["whiten"]))
    assert found == {
        *(
            (scaling, None, cost, False)
            for scaling in ("row", "column")
            for cost in (1, 10, 100, None)
        ),
        ("row", 3, None, True),
    }
    alone = run_quick(*WINE, scaling="row", components=3, sweep=3, baselines=False, **QUICK)
    assert (alone.choice, alone.baselines.empty) == (result.choice, True)
    assert alone.comparisons.equals(result.comparisons)


def test_pca_hurts_where_the_class_lies_in_a_small_direction():
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    table = random.normal(size=(200, 1)) * 10 + random.normal(0, 0.1, (200, 4))
    table[:, 0] += labels
    result = run_quick(table, labels, scaling="column", criterion="kaiser")
    lines = result.verdict.splitlines()
    assert effect(result) == "hurts"
    assert lines[0].startswith("This choice does not clearly beat guessing")
    assert "a linear model, scores 100.0%. Try --auto alone." in lines[3]


def test_pca_helps_where_the_other_directions_are_noise():
    random = np.random.default_rng(0)
    factors = random.normal(size=(300, 2))
    table = factors @ random.normal(size=(2, 150)) + 3 * random.normal(size=(300, 150))
    labels = np.hypot(*factors.T) > 1.18
    result = run_quick(table, labels, scaling="column", sweep="1-3")
    assert effect(result) == "helps"
    assert "PCA helps" in result.verdict


def test_a_better_model_is_named_with_flags_that_work():
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    table = random.normal(size=(90, 3)) + 4 * np.eye(3)[labels]
    options = {"scaling": "column", "components": 3, "sweep": 3, "gamma": 300}
    result = run_quick(table, labels, **options)
    assert effect(result) == "model-matters"
    assert "scores 100.0%, a real gain. Try --auto alone." in result.verdict
    assert run_quick(table, labels, auto=True, **QUICK).choice.score >= 0.99
    promised = result.baselines.query("model == 'lda' and k == 3")["score"].item()
    assert run_quick(table, labels, model="lda", **options).choice.score == promised


def test_the_rivals_are_rows_of_the_one_search(monkeypatch):
    tables, evaluate = [], run.evaluate
    monkeypatch.setattr(run, "evaluate", lambda *each: tables.append(evaluate(*each)) or tables[0])
    result = run_quick(*WINE, scaling="row", sweep="1-2", **QUICK)
    [table] = tables
    assert set(table.column("role")) == {
        "swept",
        "unreduced",
        "rule",
        "without-pca",
        "on-components",
    }
    assert set(result.baselines["score"]) <= set(table.column("score"))
    # A yardstick is far ahead, and still no choice.
    assert result.baselines["score"].max() > result.choice.score + 0.1
    assert result.choice.score in table.where(role="swept").column("score")


def test_the_second_opinion_says_that_it_trains_on_a_sample():
    result = run_quick(*WINE, scaling="column", sweep=2, max_train_rows=60, **QUICK)
    assert "SVC and LDA on a stratified sample of 60" in notes_of(result)["sampled"]


def test_what_a_large_table_skips_is_said():
    labels = np.arange(26_000) % 2
    table = np.random.default_rng(0).normal(size=(26_000, 2)) + labels[:, None]
    result = run_quick(table, labels, model="lda", scaling="column", max_train_rows=0)
    assert "20,800 rows make it slow" in notes_of(result)["sweep-capped"]
    assert set(result.baselines["model"]) == {"lda"}


def test_on_noise_the_luckiest_of_the_sweep_is_not_called_better_than_its_rivals():
    random = np.random.default_rng(2)
    table, labels = random.normal(size=(300, 20)), np.arange(300) % 2
    result = run_quick(table[:100], labels[:100], test=(table[100:], labels[100:]))
    assert not result.to_dict()["evaluation"]["beats_guessing"]
    # By itself, such a difference on 200 rows would count.
    assert result.baselines["difference"].min() < -0.12
    assert set(result.baselines["verdict"]) <= {"unclear", "equivalent"}

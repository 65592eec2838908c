import re

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from support import QUICK, notes_of

import pcabench

WINE = load_wine(return_X_y=True)


def effect(result):
    return result.to_dict()["second_opinion"]["pca"]


def test_the_baselines_are_the_promised_ones_and_never_change_the_choice():
    result = pcabench.run(*WINE, scaling="row", components=3, sweep=3, **QUICK)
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
        *(("row", 3, cost, True) for cost in (10, 100, None)),
        ("row", 3, 1, False),
    }
    alone = pcabench.run(*WINE, scaling="row", components=3, sweep=3, baselines=False, **QUICK)
    assert (alone.choice, alone.baselines.empty) == (result.choice, True)
    assert alone.comparisons.equals(result.comparisons)


def test_pca_hurts_where_the_class_lies_in_a_small_direction():
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    table = random.normal(size=(200, 1)) * 10 + random.normal(0, 0.1, (200, 4))
    table[:, 0] += labels
    result = pcabench.run(table, labels, scaling="column", criterion="kaiser")
    lines = result.verdict.splitlines()
    assert effect(result) == "hurts"
    assert lines[0].startswith("This choice does not clearly beat guessing")
    assert "without PCA scores 100.0%, a real gain. Try --auto." in lines[3]


def test_pca_helps_where_the_other_directions_are_noise():
    random = np.random.default_rng(0)
    factors = random.normal(size=(300, 2))
    table = factors @ random.normal(size=(2, 150)) + 3 * random.normal(size=(300, 150))
    labels = np.hypot(*factors.T) > 1.18
    result = pcabench.run(table, labels, scaling="column", sweep="1-3")
    assert effect(result) == "helps"
    assert "PCA helps" in result.verdict


def test_a_better_model_is_named_with_flags_that_work():
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    table = random.normal(size=(90, 3)) + 4 * np.eye(3)[labels]
    options = {"scaling": "column", "components": 3, "sweep": 3, "gamma": 300}
    result = pcabench.run(table, labels, **options)
    assert effect(result) == "model-matters"
    assert "scores 100.0%, a real gain. Try --auto alone." in result.verdict
    assert pcabench.run(table, labels, auto=True, **QUICK).choice.score >= 0.99
    promised = result.baselines.query("model == 'lda' and k == 3")["score"].item()
    assert pcabench.run(table, labels, model="lda", **options).choice.score == promised


def test_a_ranking_that_depends_on_whitening_is_said():
    printed = str(pcabench.run(*WINE, scaling="none,column", details=True))
    assert "The scaling hardly matters" in printed
    assert re.search(r"Without whitening: column \S+, none \S+; column really wins", printed)


def test_the_second_opinion_says_that_it_trains_on_a_sample():
    result = pcabench.run(*WINE, scaling="column", sweep=2, max_train_rows=60, **QUICK)
    assert "the second opinion on a stratified sample of 60" in notes_of(result)["subsampled"]
    assert "baselines-skipped" not in notes_of(result)


def test_what_a_large_table_skips_is_said():
    labels = np.arange(26_000) % 2
    table = np.random.default_rng(0).normal(size=(26_000, 2)) + labels[:, None]
    result = pcabench.run(table, labels, model="lda", scaling="column", max_train_rows=0)
    assert "20,800 rows make them slow" in notes_of(result)["baselines-skipped"]
    assert set(result.baselines["model"]) == {"lda"}


def test_on_noise_the_luckiest_of_the_sweep_is_not_called_better_than_its_rivals():
    random = np.random.default_rng(2)
    table, labels = random.normal(size=(300, 20)), np.arange(300) % 2
    result = pcabench.run(table[:100], labels[:100], test=(table[100:], labels[100:]))
    assert not result.to_dict()["evaluation"]["beats_guessing"]
    # By itself, such a gap on 200 rows would count.
    assert result.baselines["difference"].min() < -0.12
    assert set(result.baselines["verdict"]) <= {"unclear", "equivalent"}

"""Runs without a target: hidden cells, neighbours, and what each component tracks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ranks import KINDS, hits
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from support import DIGITS, IRIS, QUICK, X, cli, cli_json, notes_of, run_quick

import pcabench
from pcabench.pca.decomposition import decompose
from pcabench.search.evidence import hidden_cell_losses

IMAGES = DIGITS[:400, :64] + np.random.default_rng(0).normal(0, 0.01, (400, 64))


def factors(rows, columns, rank, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
    return signal + random.normal(size=(rows, columns))


def curve(result, key, scaling="none"):
    return pd.DataFrame(result.to_dict()["scalings"][scaling][key]).set_index("k")


def hidden_cell_error(train, test, k):
    """Each cell's conditional mean under scikit-learn's probabilistic PCA, by brute force."""
    pca = PCA(svd_solver="full").fit(train)
    noise = pca.explained_variance_[k:].sum() / (train.shape[1] - k)
    axes, centred = pca.components_[:k], test - pca.mean_
    covariance = axes.T * (pca.explained_variance_[:k] - noise) @ axes + noise * np.eye(len(axes.T))
    errors = []
    for hidden in range(train.shape[1]):
        seen = np.arange(train.shape[1]) != hidden
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, hidden])
        errors.append(centred[:, hidden] - centred[:, seen] @ slopes)
    return np.square(errors).mean(axis=0)


def test_a_table_with_no_label_runs_and_speaks_of_none(saved):
    table = pd.DataFrame(X, columns=[*"abcd"]).rename_axis("id").reset_index()
    printed = cli("run", saved(table), "--details").stdout
    assert "PCA runs alone" in printed
    assert "label" not in printed
    assert "new rows are described best by 3" in printed.split("\n\n")[1]
    alone = run_quick(X).to_dict()
    assert (alone["evaluation"], alone["experiment"]["classify"]) == (None, False)
    assert alone["scalings"] == run_quick(X, no_target=True).to_dict()["scalings"]
    assert "hidden cell" in printed
    assert "hidden cell" not in str(run_quick(X))


def test_no_target_is_a_flag_a_key_and_the_way_out_of_a_doubt(saved):
    path = saved(
        IRIS.assign(site=np.arange(150) % 2, plot=np.arange(150) % 3).iloc[:, [0, 5, 1, 6, 2]]
    )
    assert "--no-target" in cli("run", path).stderr
    experiment = saved('data = "table.csv"\nno-target = true', "study.toml")
    expected = cli_json("run", path, "--no-classify")
    assert cli_json("run", path, "--no-target", "-q") == cli_json("run", experiment) == expected


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (X, {"fail_under": 0.9}, "--fail-under needs a column to predict"),
        (X, {"criterion": "best"}, "--criterion best needs a column to predict"),
        (X, {"criterion": "best", "no_target": True}, "needs a target.*held-out"),
        (X[:, :1], {"criterion": "held-out"}, "needs 2 columns"),
        (X[:9], {"criterion": "neighbors"}, "10 neighbours among 7 training rows.*--neighbors 6"),
        (X, {"criterion": "neighbours", "neighbors": [3, 5]}, "one value"),
        (X, {"criterion": "neighbours", "threshold": 10}, "a share up to 1"),
    ],
)
def test_a_criterion_that_cannot_apply_is_refused(table, options, message):
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(table, **options)


def test_below_ten_rows_outliers_are_said_to_be_unchecked():
    assert "Outliers were not checked" in str(run_quick(X[::20]))
    assert "not checked" not in str(run_quick(X[::15]))


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([(40, 6), (12, 20)]))
def test_hidden_cells_equal_the_conditional_means_on_a_test_file(seed, shape):
    table = factors(shape[0] + 15, shape[1], 2, seed)
    train, test = table[:-15], table[-15:]
    result = run_quick(train, test=test, scaling="none")
    ks = range(min(shape[1], shape[0] - 1))
    losses = np.array([hidden_cell_error(train, test, k) for k in ks])
    means = losses.mean(axis=1)
    np.testing.assert_allclose(
        curve(result, "held_out")["explained"][: ks[-1]], 1 - means[1:] / means[0]
    )
    if shape[0] > shape[1]:
        errors = (losses - losses[means.argmin()]).std(axis=1) / np.sqrt(15)
        enough = np.argmax(means <= means.min() + errors)
        assert result.to_dict()["scalings"]["none"]["criteria"]["held-out"] == enough


def test_hidden_cells_are_cross_validated_and_choose_the_rank():
    table = factors(100, 10, 3)
    result = run_quick(table, scaling="none", criterion="held-out")
    splits = list(KFold(5, shuffle=True, random_state=0).split(table))
    lost, total = (
        sum(hidden_cell_error(table[a], table[b], k).sum() for a, b in splits) for k in (3, 0)
    )
    assert result.choice.k == 3
    assert curve(result, "held_out")["explained"][3] == pytest.approx(1 - lost / total)
    assert f"{1 - lost / total:.2%}*+" in str(result)
    assert "no other number describes them clearly better" in result.verdict
    too_few = run_quick(table, scaling="none", components=1, details=True)
    assert "real too: new rows are described best by 3" in str(too_few)
    assert "just 3" in run_quick(table, scaling="none", components=8).verdict


def test_replicates_do_not_pass_for_components_when_they_are_grouped():
    random, groups = np.random.default_rng(0), np.arange(15).repeat(4)
    table = random.normal(size=(15, 60))[groups] + random.normal(0, 0.1, (60, 60))
    options = {"scaling": "none", "criterion": "held-out", "no_target": True}
    assert run_quick(table, **options).choice.k > 10
    grouped = run_quick(table, group=groups, **options)
    assert "no component clearly helps to predict" in grouped.verdict


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "wide" not in kind])
def test_the_rank_of_a_made_up_table_is_found(kind):
    assert hits(0, kind)["held-out"]


def test_with_a_target_either_score_fixes_k():
    for criterion in ("held-out", "neighbours"):
        result = run_quick(IRIS, criterion=criterion, scaling="none", **QUICK)
        assert result.choice.k == result.to_dict()["scalings"]["none"]["criteria"][criterion]
        assert result.choice.score > 0.85


def test_recall_equals_scikit_learns_search():
    train, test = IMAGES[:300], IMAGES[300:]
    result = run_quick(train, test=test, criterion="neighbours", sweep="2,8,30,45", threshold=0.8)
    true = NearestNeighbors(n_neighbors=10).fit(train).kneighbors(test)[1]
    found = curve(result, "recall")
    for k in found.index:
        pca = PCA(k, svd_solver="full").fit(train)
        near = (
            NearestNeighbors(n_neighbors=10)
            .fit(pca.transform(train))
            .kneighbors(pca.transform(test))[1]
        )
        kept = [len({*a} & {*b}) / 10 for a, b in zip(near, true, strict=True)]
        assert found["recall"][k] == pytest.approx(np.mean(kept))
        assert found["standard_error"][k] == pytest.approx(np.std(kept) / 10)
    assert (result.choice.scaling, result.choice.k) == ("none", 30)
    assert "from 64 numbers to 30, which saves 53.1%" in result.verdict
    assert max(map(len, result.verdict.splitlines())) <= 80


@pytest.mark.usefixtures("no_figures")
def test_recall_reruns_and_loads_alike_and_says_when_the_sweep_falls_short(saved, tmp_path):
    np.save(path := tmp_path / "vectors.npy", IMAGES[:80, 16:40])
    found = cli_json(
        "run", path, "--no-target", "--criterion", "neighbours", "-o", tmp_path / "out"
    )
    recall = {each["k"]: each["recall"] for each in found["scalings"]["none"]["recall"]}
    assert found["choice"]["k"] == min(k for k in recall if recall[k] >= 0.9)
    assert cli_json("run", tmp_path / "out/experiment.toml", "-o", tmp_path / "out") == found
    assert pcabench.load(tmp_path / "out").to_dict() == found
    short = run_quick(IMAGES[:150], criterion="neighbours", sweep="1-3")
    assert short.verdict.startswith("Even 3 components keep only")
    assert "widen --sweep" in notes_of(short)["sweep-capped"]


def described(rows=60):
    random = np.random.default_rng(0)
    sex, day = np.arange(rows) % 2, np.arange(rows) // 2 % 5 * 1.5
    table = np.outer(sex, [4, 4, 4, 0, 0, 0]) + np.outer(day, [0, 0, 0, 0.5, 0.5, 0.5])
    table = pd.DataFrame(table + random.normal(0, 0.5, table.shape), columns=[*"abcdef"])
    names, cage = [f"m{at}" for at in range(rows)], random.choice([*"xyz"], rows)
    return table.assign(name=names, sex=np.array(["F", "M"])[sex], day=day, cage=cage, strain="B6")


@pytest.mark.usefixtures("all_draws")
def test_each_component_is_set_against_every_sample_variable():
    table = described()
    table.loc[3, "day"] = np.nan
    result = run_quick(table, no_target=True, features="a-f", scaling="none", components=2)
    found, scores = (
        {each["variable"]: each for each in result.to_dict()["associations"]},
        result.scores,
    )
    assert list(found) == list(scores.columns[-3:]) == ["sex", "day", "cage"]
    assert scores["cage"].equals(table["cage"])
    line = stats.linregress(scores.dropna()["day"], scores.dropna()["PC2"])
    assert found["day"]["r2"][1] == pytest.approx(line.rvalue**2)
    within = scores.groupby("cage")[["PC1", "PC2"]].transform("mean").var()
    assert found["cage"]["share"] == pytest.approx(
        within.sum() / scores[["PC1", "PC2"]].var().sum()
    )
    assert (found["sex"]["p"], found["sex"]["p_adjusted"]) == (0.001, 0.003)
    assert found["cage"]["p"] > 0.05
    said = f"PC1 tracks sex (R2 {found['sex']['r2'][0]:.2f}) and PC2 day ({line.rvalue**2:.2f})."
    assert said in result.verdict


def test_the_p_of_one_component_is_that_of_the_f_test():
    table = described().assign(
        cage=lambda t: np.where((t.index % 7 < 2) & (t["a"] > 2) | (t.index % 5 == 0), "x", "y")
    )
    result = run_quick(table, no_target=True, features="a-f", scaling="none", components=1)
    parts = [part for _, part in result.scores.groupby("cage")["PC1"]]
    assert result.to_dict()["associations"][-1]["p"] == pytest.approx(
        stats.f_oneway(*parts).pvalue, abs=0.03
    )


@pytest.mark.usefixtures("all_draws")
def test_groups_are_shuffled_whole():
    random, animal = np.random.default_rng(1), np.arange(6).repeat(10)
    table = pd.DataFrame(
        random.normal(size=(6, 4))[animal] + random.normal(0, 0.1, (60, 4)), columns=[*"abcd"]
    )
    table = table.assign(animal=animal, diet=np.where(animal < 3, "lean", "rich"))
    options = {"no_target": True, "scaling": "none", "components": 2}
    [apart] = run_quick(table.drop(columns="animal"), **options).to_dict()["associations"]
    [whole] = run_quick(table, group="animal", **options).to_dict()["associations"]
    # Six animals can be halved in only ten ways.
    assert (apart["p"], whole["p"] > 0.07) == (0.001, True)


def test_a_batch_is_named_beside_a_target():
    table = described().assign(y=lambda t: np.where(t["day"] > 3, "late", "early"))
    options = {"categories": "drop", "scaling": "none", "details": True, **QUICK}
    result = run_quick(table, target="y", features="a-f", **options)
    assert "PC1 tracks sex" in result.verdict
    assert "What each component tracks" in str(result)


def test_classes_that_accuracy_cannot_tell_apart_are_said_to_differ():
    random, labels = np.random.default_rng(0), np.arange(400) % 20 == 0
    table = random.normal(size=(400, 1)) + random.normal(size=(400, 4))
    verdict = run_quick(table + 1.2 * labels[:, None], labels, as_is=True, **QUICK).verdict
    assert "clearly beats guessing" in verdict
    assert "the classes do differ" in verdict
    assert verdict.count("--metric auc") == 1
    assert "do differ" not in run_quick(table, labels, as_is=True, **QUICK).verdict


def test_a_hidden_category_takes_all_its_levels_with_it():
    random = np.random.default_rng(0)
    levels = np.eye(3)[random.integers(3, size=70)]
    train, test = np.split(np.hstack([factors(70, 4, 2) + levels[:, :1], levels]), [60])
    pca, owners = PCA(svd_solver="full").fit(train), np.array([0, 1, 2, 3, 4, 4, 4])
    axes, noise = pca.components_[:2], pca.explained_variance_[2:].mean()
    covariance = axes.T * (pca.explained_variance_[:2] - noise) @ axes + noise * np.eye(7)
    errors = centred = test - pca.mean_
    for hidden in (owners == each for each in range(5)):
        slopes = np.linalg.solve(covariance[~hidden][:, ~hidden], covariance[~hidden][:, hidden])
        errors = errors - centred[:, ~hidden] @ slopes @ np.eye(7)[hidden]
    found = hidden_cell_losses(decompose(train), test, [0, 2], owners)
    np.testing.assert_allclose(found[1], np.square(errors).mean(axis=1))


def test_a_hub_row_widens_the_interval_of_recall():
    """An empty vector is near every query, but only in the splits that train on it."""
    vectors = np.random.default_rng(0).normal(size=(1500, 200)) / np.arange(1, 201) ** 0.3
    options = {"criterion": "neighbours", "scaling": "l2", "sweep": "64,200", "neighbors": 3}
    plain, hub = (
        curve(run_quick(each, no_target=True, **options), "recall", "l2").loc[64]
        for each in (vectors, vectors * (np.arange(1500) > 0)[:, None])
    )
    assert hub["standard_error"] > 2 * plain["standard_error"]


@pytest.mark.parametrize("levels", [3, 60])
def test_a_variable_of_many_levels_explains_what_its_group_means_do(levels):
    random = np.random.default_rng(0)
    batch, coin = random.integers(levels, size=(2, 700))
    values = random.normal(size=(levels, 3))[batch] + random.normal(size=(700, 3))
    names = {"batch": [f"b{at}" for at in batch], "coin": [f"c{at}" for at in coin]}
    table = pd.DataFrame(values).add_prefix("x").assign(**names)
    result = run_quick(table, classify=False, scaling="none", components=2)
    found = {each["variable"]: each for each in result.to_dict()["associations"]}
    scores = result.scores[["PC1", "PC2"]]
    for name, cells in names.items():
        means = scores.groupby(np.array(cells)).transform("mean")
        assert found[name]["r2"] == pytest.approx(list(means.var() / scores.var()))
    assert found["batch"]["p"] < 0.01 < found["coin"]["p"]

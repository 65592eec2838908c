"""Scores that are not what they seem, where --as-is leaves them so."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from support import DIGITS, QUICK, X, Y, notes_of, one_line, run_quick, spectra

CODES = {
    "repeated-id",
    "target-in-features",
    "near-duplicates",
    "drift",
    "class-never-found",
    "classes-are-groups",
}
AS_IS = {"scaling": "column", "baselines": False, "as_is": True, **QUICK}
LABELS = np.arange(120) // 40


def noise(rows=120, columns=6, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def study(table, labels=LABELS, **options):
    return run_quick(table, labels, **AS_IS | options)


def doubts(result):
    return notes_of(result).keys() & CODES


def bias_corrected(result):
    """The line that gives the score to expect, and the doubt that stands above it."""
    return re.search(r".*\nOn new data expect.*", result.verdict)[0]


@pytest.mark.parametrize(
    "data",
    [
        (X, Y),
        (DIGITS[:, :64], DIGITS[:, 64]),
        load_wine(return_X_y=True),
        load_breast_cancer(return_X_y=True),
        (load_diabetes().data, load_diabetes().target + 0.5),
        spectra(),
    ],
    ids=["iris", "digits", "wine", "cancer", "diabetes", "spectra"],
)
def test_none_fires_on_clean_data(data):
    assert doubts(study(*data, sweep=4)) == set()


@pytest.mark.parametrize("columns", [1, 2, 5, 60])
@pytest.mark.parametrize("rows", [9, 30, 200])
def test_no_leak_is_seen_in_independent_rows_even_if_sorted_or_discrete(rows, columns):
    random, labels = np.random.default_rng(rows + columns), np.arange(rows) % 3
    shared = random.normal(size=(rows, 1)) + labels[:, None]
    table = (shared + random.normal(0, 0.3, (rows, columns)))[order := np.argsort(shared[:, 0])]
    by_first = np.argsort(table[:, 0])
    for data in (
        (table[by_first], labels[order][by_first]),
        (random.poisson(1, (rows, columns)) + 0.5, labels),
        (random.lognormal(0, 2, (rows, columns)), labels),
    ):
        assert doubts(study(*data, sweep=1)) <= {"class-never-found"}


@pytest.mark.parametrize("target", [LABELS, np.sqrt(np.arange(120) // 4 * 7 % 30 + 0.5)])
def test_a_repeating_identifier_is_named_until_it_is_the_group(target):
    table = noise().assign(patient_id=np.arange(120) // 4 + 101)
    result = study(table, target)
    assert "--group 'patient_id'" in notes_of(result)["repeated-id"]
    assert "at best" in bias_corrected(result)
    assert "Use" not in result.verdict
    assert "repeated-id" not in doubts(study(table, target, group="patient_id"))
    assert "repeated-id" not in doubts(study(table.assign(patient_id=np.arange(120) % 30), target))


@pytest.mark.parametrize(
    ("leak", "target"),
    [
        (np.array([7.5, -1, 3])[LABELS], LABELS),
        (np.log(spectra(120)[1]), spectra(120)[1]),
    ],
)
def test_the_target_among_the_features_is_named(leak, target):
    result = study(noise().assign(leak=leak), target)
    assert "'leak'" in notes_of(result)["target-in-features"]
    assert "--ignore" in bias_corrected(result)


@pytest.mark.parametrize(("twins", "blur"), [(60, 0.2), (25, 0.01)])
def test_near_duplicates_are_found_in_any_order(twins, blur):
    originals = noise(120, 20)
    table = pd.concat([originals, originals[:twins] + blur * noise(twins, 20, seed=1)])
    order = np.random.default_rng(0).permutation(len(table))
    units = np.append(np.arange(120), np.arange(twins))[order]
    table, labels = table.to_numpy()[order], units % 2
    assert "near-duplicate" in bias_corrected(study(table, labels))
    assert "near-duplicates" not in doubts(study(table, labels, group=units))


def test_drift_is_found_but_not_after_a_shuffle():
    walk, order = noise().cumsum().to_numpy(), np.random.default_rng(0).permutation(120)
    assert "drift" in bias_corrected(study(walk))
    assert "drift" not in doubts(study(walk[order], LABELS[order]))


def test_a_guesser_is_never_recommended():
    result = study(noise(600), np.where(np.arange(600) % 100, "healthy", "ill"))
    assert "Use" not in result.verdict
    assert "never finds the class 'ill'. Try --metric auc" in bias_corrected(result)
    assert "--metric auc" in notes_of(result)["class-never-found"]


def test_classes_that_are_groups_are_explained():
    result = study(X, Y, group=np.arange(150) // 50)
    assert result.choice.accuracy == 0
    assert doubts(result) == {"classes-are-groups"}
    assert "never trained on" in bias_corrected(result)


@pytest.mark.parametrize("options", [{"solver": "sklearn"}, {"group": np.arange(60) % 31}])
def test_many_tiny_classes_raise_no_library_warning(options):
    result = study(noise(60), np.arange(60) // 2, task="classify", folds=None, **options)
    assert "by 2-fold cross-validation" in one_line(str(result))


def test_an_identifier_that_the_test_file_shares_is_named():
    table = noise().assign(patient_id=np.arange(120) // 4 + 101, label=LABELS)
    mixed = table.sample(frac=1, random_state=0)
    assert (
        "30 of the 30"
        in notes_of(run_quick(mixed[:90], test=mixed[90:], as_is=True))["shared-groups"]
    )
    apart = table["patient_id"] % 5 == 0
    assert "shared-groups" not in notes_of(run_quick(table[~apart], test=table[apart]))


def test_many_replicates_of_few_specimens_are_near_duplicates():
    units = np.random.default_rng(0).permutation(np.arange(10).repeat(20))
    table = noise(10).to_numpy()[units] + 0.02 * noise(200, seed=1)
    assert "near-duplicates" in doubts(study(table, units % 2))


def test_drift_in_a_minority_of_the_columns_is_found():
    assert "drift" in doubts(study(np.hstack([noise(120, 3).cumsum(), noise(120, 4, 1)])))


def test_rounding_or_a_typo_does_not_hide_the_target():
    kilograms = np.random.default_rng(0).normal(70, 10, 120)
    pounds = noise().assign(pounds=(2.2046 * kilograms).round(1))
    assert "target-in-features" in doubts(study(pounds, kilograms.round(1)))
    coded = noise().assign(code=np.where(np.arange(120) == 7, 2, LABELS) + 0.5)
    assert "target-in-features" in doubts(study(coded))


def test_copies_that_chance_explains_cast_no_doubt():
    table = np.random.default_rng(0).integers(2, size=(200, 6)) + 0.5
    assert "at best" not in bias_corrected(study(table, table[:, :3].sum(axis=1) > 3))


def test_too_few_groups_get_no_interval():
    result = study(*spectra(), group=np.arange(60) % 2, folds=None)
    assert "too few groups" in bias_corrected(result)
    assert "Use" not in result.verdict


def test_a_row_that_makes_most_of_the_error_is_named():
    table, target = spectra()
    target[5] *= 10
    assert notes_of(study(table, target))["dominant-row"].startswith("Row 6 alone")


def test_whole_measurements_taken_as_classes_point_to_the_task():
    table = noise(300)
    ages = 18 + table["x0"].rank().to_numpy(int) * 40 // 301
    assert "Try --task regress" in bias_corrected(study(table, ages, sweep=1))


def test_a_measurement_is_no_identifier_and_one_doubt_hides_no_other():
    walk, units = np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0), np.arange(600) // 3
    table = pd.DataFrame(walk, columns=list("abc"))
    found = doubts(study(table.assign(light=units + 0.5), units // 100, ignore="light"))
    assert found == {"drift"}
    mended = study(table.assign(patient_id=units), units // 100, as_is=False)
    assert doubts(mended) == {"drift", "repeated-id"}


def test_columns_of_wildly_different_sizes_are_standardised():
    table = np.random.default_rng(0).normal(3, 1, (120, 3)) * [1e99, 1e99, 1e-99]
    result = run_quick(table, scaling="row+column", no_target=True)
    assert sum(result.to_dict()["scalings"]["row+column"]["eigenvalues"]) == pytest.approx(3)

"""The verdict is short, and no line of it contradicts another or the record."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from support import IRIS, QUICK, cli, eigenvalues, one_line, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("few_trees")
WINE = load_wine(return_X_y=True)


def random_study(seed, has_classes, criterion, several_models, baselines):
    random = np.random.default_rng(seed)
    rows, columns = int(random.choice([24, 60, 120])), int(random.integers(2, 7))
    hidden = random.normal(size=(rows, columns))
    signal = random.choice([0, 1, 8]) * hidden[:, random.integers(columns)] ** random.choice([1, 2])
    target = signal + random.normal(size=rows)
    if has_classes:
        target = target > np.quantile(target, random.choice([0.5, 0.85]))
    table = 9 + hidden * np.logspace(0, -random.choice([0, 3]), columns) @ random.normal(
        size=(columns,) * 2
    )
    models = ("svc,lda" if has_classes else "linear,knn") if several_models else None
    options = {"criterion": criterion, "model": models, "baselines": baselines, "repeats": 1}
    return run_quick(table, target, C=random.choice([0.1, 1]), **options)


@settings(max_examples=20)
@given(
    st.integers(0, 2**32 - 1),
    st.booleans(),
    st.sampled_from(["accuracy", "accuracy", "best", "one-se", "kaiser"]),
    st.booleans(),
    st.sampled_from([True, True, True, False]),
)
def test_the_verdict_is_consistent(seed, has_classes, criterion, several_models, baselines):
    result = random_study(seed, has_classes, criterion, several_models, baselines)
    stored, text, lines = result.to_dict(), result.verdict, result.verdict.splitlines()
    evaluation, choice, sign = stored["evaluation"], stored["choice"], 1 if has_classes else -1
    doubts = [note for note in result.notes if note.doubt]
    assert len(lines) <= 7 + len(doubts)
    assert max(map(len, lines)) <= 80
    wordy = "The model is", "It never finds", "No one column", "No component is firm"
    claims = [line for line in lines if not line.startswith(wordy)]
    assert sum(not re.search(r"\d", line) for line in claims) == len(doubts)
    assert sum(line.startswith("On new data expect") for line in lines) == 1
    assert choice["interval"][0] <= choice["corrected_score"] <= choice["interval"][1]

    advises = any(line.startswith("Use ") for line in lines)
    assert ("guessing" in text) == (not evaluation["choice_beats_guessing"])
    assert not (advises and "guessing" in text)
    if not evaluation["beats_guessing"]:
        assert not any(line.startswith(("PCA helps", "Best by")) for line in lines)

    # Whatever is really better comes with a way to get it, and a large gain ends the advice.
    tolerance = 0.01 if has_classes else 0.05 * stored["best"]["score"]
    rivals = [each for each in stored["baselines"] if each["converged"]]
    better = [each for each in rivals if each["verdict"] == "better"]
    assert not better or "Try --" in text or "--auto" in text
    assert not advises or all(abs(each["difference"]) <= 1.001 * tolerance for each in better[:1])
    tests = stored["comparisons"] + rivals
    assert "real gain" not in text or any(each["verdict"] in ("better", "worse") for each in tests)

    plain = [each for each in rivals if each["role"] == "without-pca"]
    if "PCA helps" in text or "No model without PCA did better" in text:
        assert all(sign * each["difference"] <= 0 for each in plain)
    if "PCA costs nothing" in text:
        assert all(sign * each["difference"] <= tolerance for each in plain)


@pytest.mark.usefixtures("all_draws")
def test_a_real_gap_within_the_tolerance_is_explained(fit_cache):
    printed = cli("digits", "--scaling", "row", "--sweep", "1-32", "--cache", fit_cache).stdout
    assert printed.partition("\n\n")[0].splitlines() == [
        "Use row scaling and 16 components: 98.0% accuracy, 85.8% of variance kept.",
        "PCA costs nothing: the best model without it, SVC with C=10, scores 97.8%.",
        "It is the fewest within 1 point of the best: 24 score 98.7%, a small real gain.",
        "On new data expect 97.8% (95% sure: 96.5% to 98.9%).",
        "11 of the 16 components are firm: another sample would agree.",
        "What matters most: r3c1 to r3c8 (-12.3 points), r6c1 to r6c8 (-11.2).",
    ]
    assert "Note:" not in printed


@pytest.mark.parametrize("criterion", ["accuracy", "kaiser", "gavish-donoho"])
def test_the_verdict_keeps_to_seven_lines_of_80_and_details_has_the_rest(criterion):
    options = {"criterion": criterion, "metric": "balanced", "model": "svc,logistic", **QUICK}
    result = run_quick(*WINE, C="1,10", sweep="1-4", details=True, **options)
    short, more = (part.splitlines() for part in str(result).split("\n\n")[:2])
    assert short == result.verdict.splitlines()
    assert len(short) == 7
    assert max(map(len, short)) <= 80
    assert more[-1].startswith("90% of resamples")
    assert not {*short} & {*more}


def test_kaisers_line_is_given_where_it_is_not_1():
    result = run_quick(IRIS, scaling="row", criterion="kaiser", **QUICK)
    average = eigenvalues(result, "row").sum() / 4
    assert f"their average, which is {average:.3g} here" in result.verdict
    assert "average" not in run_quick(IRIS, scaling="column", criterion="kaiser").verdict


def test_the_table_names_its_model_and_the_one_that_the_verdict_quotes():
    printed = one_line(cli("iris", "--criterion", "kaiser").stdout)
    assert "Another model without PCA, a linear model, scores 98.0%" in printed
    assert "The model is a support vector machine (SVC)." in printed
    assert "98.00%" not in printed
    details = cli("iris", "--criterion", "kaiser", "--details").stdout
    assert all(f"{rule}: " in details for rule in ("one-se", "mle", "map"))


def test_advice_is_given_once_and_delivers_the_promised_score():
    verdict = run_quick(IRIS, scaling="column", sweep=2).verdict
    assert (verdict.count("--"), verdict.count("scores 98.0%")) == (1, 1)
    followed = run_quick(IRIS, scaling="column", auto=True)
    assert followed.best.score >= 0.98 - 1e-9
    assert "--" not in followed.verdict


def test_pls_is_advised_by_a_flag_that_delivers_its_error():
    options = {"scaling": "none", "sweep": 3, **QUICK}
    result = run_quick(*spectra(seed=3), **options)
    pls = result.baselines.query("model == 'pls'")["score"].min()
    assert result.verdict.count(f"errs by {pls:.3f}") == 1
    assert "Try --model pls." in result.verdict
    assert run_quick(*spectra(seed=3), model="pls", **options).choice.score == pytest.approx(pls)


def test_advice_names_a_gamma_that_overflows():
    with pytest.raises(pcabench.InputError, match="--gamma scale"):
        run_quick(IRIS, kernel="poly", gamma=1e300, **QUICK)


def test_a_near_perfect_fit_is_not_rounded_down_or_up():
    table = np.random.default_rng(0).normal(size=(60, 3))
    target = table.sum(axis=1) + np.random.default_rng(1).normal(0, 1e-3, 60)
    assert "R2 >0.999" in run_quick(table, target, scaling="none", **QUICK).verdict

"""--validate with a share, and what finishes a calibration."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import IRIS, QUICK, cli, cli_json, draw_only, one_line, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = {"scaling": "column", "components": 2, "sweep": 2, "baselines": False, "folds": 3}
ORDER = np.random.default_rng(0).permutation(150)
TABLE = IRIS.assign(plot=ORDER % 12, day=ORDER // 2).drop(index=[3, 77]).reset_index(drop=True)
TABLE.loc[5, "species"] = None
CURVES, FAT = spectra()
SPECTRA = pd.DataFrame(CURVES, columns=900 + 2 * np.arange(40)).assign(fat=FAT)


@pytest.mark.parametrize("source", ["file", "memory"])
@pytest.mark.parametrize("split", [{}, {"group": "plot"}, {"time": "day"}], ids=str)
def test_a_share_is_held_back_before_anything_is_chosen(split, source, saved, tmp_path):
    options = SMALL | split | {"target": "species", "features": "sl,sw,pl,pw"}
    data, share = (saved(TABLE), "25%") if source == "file" else (TABLE, 0.25)
    result = run_quick(data, validate=share, out=tmp_path / "out", **options)
    new = TABLE.iloc[np.array(result.validation.row_numbers) - 1]
    train = TABLE.drop(index=new.index).dropna()
    assert 37 <= len(new) <= (37 if not split else 50)
    if not split:
        assert np.ptp(new["species"].value_counts()) <= 1
    assert "group" not in split or not {*new["plot"]} & {*train["plot"]}
    assert "time" not in split or new["day"].min() > train["day"].max()
    assert result.choice == run_quick(train, **options).choice
    fitted = result.pipeline().fit(train.iloc[:, :4], train["species"])
    assert result.validation.score == pytest.approx(fitted.score(new.iloc[:, :4], new["species"]))
    rerun = pcabench.run(tmp_path / "out/experiment.toml")
    assert (rerun.choice, rerun.validation.score) == (result.choice, result.validation.score)
    script = runpy.run_path(tmp_path / "out/pipeline.py")
    assert script["score"](TABLE) == pytest.approx(result.choice.score)
    assert cli("report", tmp_path / "out").stdout == str(result)
    assert "then validated on the rows held back" in one_line(str(result))


def test_copies_are_held_back_together(saved, tmp_path):
    table = pd.concat([IRIS[::3]] * 3).reset_index(drop=True)
    result = run_quick(saved(table), validate=0.25, out=tmp_path / "out", **SMALL)
    assert set(np.unique_counts(np.array(result.validation.row_numbers) % 50).counts) == {3}
    script = runpy.run_path(tmp_path / "out/pipeline.py")
    assert script["score"](table) == pytest.approx(result.choice.score)


@pytest.mark.parametrize("share", ["0%", "100%", 1.5, 0.001, 0.99, 1e-9, "1.2.3%"])
def test_a_share_that_leaves_a_side_empty_is_refused(share):
    with pytest.raises(pcabench.InputError, match="validate"):
        run_quick(IRIS, validate=share, **SMALL)


@pytest.mark.parametrize("shift", [0, 0.5])
def test_the_bias_is_tested_and_said_only_when_it_is_real(shift):
    new = SPECTRA[40:].assign(fat=FAT[40:] + shift)
    options = {"target": "fat", "scaling": "none", "model": "pls", "sweep": 4, **QUICK}
    result = run_quick(SPECTRA[:40], validate=new, baselines=False, **options)
    found = result.validation
    expected = stats.ttest_1samp(np.subtract(found.predicted, found.actual), 0).pvalue
    assert found.bias_p == pytest.approx(expected)
    assert ("is real" in result.verdict) == (expected < 0.05) == bool(shift)


def test_a_calibration_names_its_outlier_and_its_range(saved, tmp_path, monkeypatch):
    draw_only(monkeypatch, "validation")
    table = SPECTRA.assign(sample=[f"G{n}" for n in range(60)], water=FAT + CURVES[:, 0])
    table.iloc[4, 10:14] += 0.08
    flags = "--target", "fat", "--model", "pls", "--scaling", "none", "--repeats", 1
    shown = cli("run", saved(table), *flags, "--validate", "25%", "-o", tmp_path / "out").stdout
    stored = cli_json("report", tmp_path / "out")
    assert "'G4'" in one_line(shown)
    assert len(shown.splitlines()) <= 40
    assert stored["data"]["features"] == 40
    assert "spanned 900 to 978" in stored["methods"]
    assert "held-back validation set of 15" in stored["methods"]
    assert "The validation rows" in (tmp_path / "out/report.html").read_text()

"""`predict` and `transform`."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, root_mean_squared_error
from support import IRIS, QUICK, cli, run_quick

import pcabench

pytestmark = pytest.mark.usefixtures("no_report")

NAMED = IRIS.assign(sample=[f"s{n}" for n in range(150)])


@pytest.fixture
def trained(saved, tmp_path):
    def train(table=NAMED, **options):
        path = saved(table.to_csv(index=False), "train.csv")
        settings = {"scaling": "column", "components": 3, "baselines": False, **QUICK} | options
        run_quick(path, out=tmp_path / "out", **settings)
        return tmp_path / "out"

    return train


def answered(command, model, table, *flags):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    result = cli(command, model, "-", *flags, stdin=text)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout)), result


def test_each_row_gets_a_line_with_every_digit(trained):
    model = trained()
    _, result = answered("predict", model, NAMED)
    assert result.stdout.startswith("row,sample,prediction,t2,q,outlier\n1,s0,Iris-setosa,")
    assert result.stdout.splitlines()[1].endswith(",false")
    cells = pd.read_csv(io.StringIO(result.stdout), converters={"t2": float, "q": float})
    assert cells.to_dict("list") == pcabench.load_model(model).predict(NAMED).to_dict("list")
    scores, _ = answered("transform", model / "model.npz", NAMED)
    assert list(scores) == ["row", "sample", "PC1", "PC2", "PC3", "t2", "q", "outlier"]
    np.testing.assert_allclose(scores["PC2"], pd.read_csv(model / "scores.csv")["PC2"], atol=1e-9)


def test_columns_match_by_name_down_to_a_single_row(trained):
    model = trained()
    whole, _ = answered("predict", model, IRIS)
    one, result = answered("predict", model, IRIS.loc[[120], ["pw", "sl", "pl", "sw"]].assign(x=7))
    assert one["prediction"].tolist() == [whole["prediction"][120]]
    assert one["t2"][0] == pytest.approx(whole["t2"][120])
    assert "Score" not in result.stderr


def test_rows_that_cannot_be_scored_are_empty_and_counted(trained):
    text = "sl;sw;pl;pw\n5,1;3,5;1,4;0,2\n5;;1;1\n5;oops;1;1\n5;-999;1;1\n5;-1;1;1\n7;3;6;2\n"
    _, result = answered("predict", trained(na=-999, missing="drop"), text, "--na=-1", "--quiet")
    lines = result.stdout.splitlines()
    assert lines[2:6] == ["2,,,,", "3,,,,", "4,,,,", "5,,,,"]
    assert [lines[1][:13], lines[6][:16]] == ["1,Iris-setosa", "6,Iris-virginica"]
    assert "Could not score 4 of 6 rows" in result.stderr
    assert "'oops'" in result.stderr


def test_by_default_a_cell_that_is_missing_or_unreadable_gets_the_median(trained):
    text = f"sl,sw,pl,pw\n5,,1,1\n5,oops,1,1\n5,{IRIS['sw'].median()},1,1\n"
    table, result = answered("predict", trained(), text)
    assert len(table.drop(columns="row").dropna().round(9).drop_duplicates()) == 1
    assert table["prediction"].notna().all()
    assert "'oops'" in result.stderr


def test_a_missing_column_or_another_unit_is_an_error_that_names_it(trained):
    model = trained(IRIS.assign(pw=IRIS["pw"].map("{} cm".format)))
    for table in (IRIS.drop(columns="pw"), IRIS.assign(pw=IRIS["pw"].map("{} mm".format))):
        result = cli("predict", model, "-", stdin=table.to_csv(index=False))
        assert (result.exit_code, result.stdout) == (2, "")
        assert "'pw'" in result.stderr


def test_the_score_is_reported_in_the_models_metric(trained):
    new = IRIS[30:].copy()
    new.loc[30:33, "species"] = ["Iris-new", "Iris-new", "Iris-new", None]
    model = trained(metric="balanced")
    table, result = answered("predict", model, new)
    known = new["species"].notna().to_numpy()
    score = balanced_accuracy_score(new["species"][known], table["prediction"][known])
    assert f"Score: {score:.1%} balanced accuracy against 'species', on 119 rows" in result.stderr
    assert "not trained on the class 'Iris-new'" in result.stderr
    assert answered("predict", model, IRIS, "--quiet")[1].stderr == ""

    table, result = answered("predict", trained(target="pw", force=True), IRIS)
    assert f"{root_mean_squared_error(IRIS['pw'], table['prediction']):.3f} RMSE" in result.stderr


def test_a_model_without_a_target_transforms_but_does_not_predict(trained, iris_csv):
    model = trained(classify=False)
    assert cli("transform", model, iris_csv).exit_code == 0
    result = cli("predict", model, iris_csv)
    assert (result.exit_code, "Use transform" in result.stderr) == (2, True)


def test_users_text_stays_text(trained):
    names = ["=cmd()", 'a,"b"\nc', "null", "\x1b[2J", "-5", "花"]
    table = IRIS.assign(species=np.repeat(["=1+1", "b,c", "true"], 50), q=names * 25)
    _, result = answered("predict", trained(table, id="q", target="species"), table)
    cells = pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
    assert list(cells) == ["row", "q (id)", "prediction", "t2", "q", "outlier"]
    assert cells["q (id)"][:6].tolist() == ["'=cmd()", *names[1:3], "\\x1b[2J", *names[4:]]
    assert set(cells["prediction"]) == {"'=1+1", "b,c", "true"}


def test_output_writes_a_file_but_never_over_the_input_or_the_result(trained, iris_csv, tmp_path):
    model, output = trained(), tmp_path / "scored.csv"
    for _ in range(2):
        assert cli("predict", model, iris_csv, "--output", output).stdout == ""
    assert output.read_text() == cli("predict", model, iris_csv).stdout
    (tmp_path / "link.csv").symlink_to(iris_csv)
    for path in (iris_csv, tmp_path / "link.csv", model / "model.npz", model / "predictions.csv"):
        before = path.read_bytes()
        assert "would replace" in cli("predict", model, iris_csv, "--output", path).stderr
        assert path.read_bytes() == before
    for path in (tmp_path, tmp_path / "absent/scored.csv"):
        assert cli("predict", model, iris_csv, "--output", path).exit_code == 2

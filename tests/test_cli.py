import io
import json
import os
import pty
import signal
import subprocess
import sys

import pandas as pd
import pytest
from support import IRIS, PCABENCH, cli, cli_json, one_line, process

import pcabench


@pytest.mark.parametrize("arguments", ["--help", "run --help", "iris --sweep 0"])
def test_help_and_usage_errors_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pcabench", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "typer" in imports
    assert not any(name in imports for name in ("pandas", "sklearn", "matplotlib"))


def test_help_has_groups_and_examples_and_version_works():
    text = cli("run", "--help").stdout
    assert all(
        word in text for word in ("Components", "Classifier", "Table", "Execution", "Examples")
    )
    assert cli("--version").stdout == f"pcabench {pcabench.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris --sweep 0", "1 or more"),
        ("iris --sweep 5-2", "Write 2-5"),
        ("iris --sweep 1-4:0", "1 or more"),
        ("iris --sweep a", "such as 2, 1-32"),
        ("iris --sweep 9-12", "at most 4 components"),
        ("iris --scaling colum", "Did you mean 'column'"),
        ("iris --C 0", "above 0"),
        ("iris --gamma big", "auto, scale or a number"),
        ("iris --fail-under 90", "0.95 or 95%"),
        ("iris --threshold 0.9", "needs --criterion"),
        ("iris --criterion variance --threshold 95", "share up to 1"),
        ("iris --components 2 --criterion best", "Give one of them"),
        ("iris --no-classify --criterion best", "needs a classifier"),
        ("iris --folds 51", "--folds 50 or fewer"),
        ("iris --max-train-rows 2", "at least 3"),
        ("iris --show-sample 151", "last usable row is 150"),
        ("iris --jobs 0", "1 or more"),
        ("iris --wrong", "No such option"),
        ("run nowhere.csv", "no such file"),
        ("run nowhere.toml", "Cannot read"),
        ("run smok", "Did you mean 'smoke'"),
        ("run .", "is a folder"),
        ("digits --train nowhere", "no such file"),
        ("report nowhere.json", "Cannot read"),
    ],
)
def test_bad_usage_gets_a_message_and_exit_2(arguments, message):
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_table_of_constants_is_refused(saved):
    result = cli("run", saved("a,b,class\n" + "1.5,2,x\n1.5,2,y\n" * 5))
    assert result.exit_code == 2
    assert "Every feature of table.csv is constant" in result.stderr


@pytest.mark.parametrize(("bar", "code"), [("0.9", 0), ("99%", 1)])
def test_fail_under_sets_the_exit_code_and_still_prints(bar, code):
    result = cli("iris", "--format", "json", "--fail-under", bar)
    assert result.exit_code == code
    assert json.loads(result.stdout)["schema"] == 1


def test_json_has_the_promised_keys(digits):
    scaling = digits["scalings"]["row"]
    for holder, keys in [
        (digits["data"], "rows test_rows features classes"),
        (digits["versions"], "pcabench python numpy scikit-learn"),
        (digits["notes"][0], "code message"),
        (scaling, "eigenvalues components criteria sweep no_pca"),
        (scaling["sweep"][0], "k C accuracy mse test_mse cumulative_variance"),
        (digits["adequacy"]["bartlett"], "chisq df p"),
        (digits["best"], "scaling k C accuracy"),
        (digits["choice"], "scaling k C accuracy criterion corrected_accuracy interval"),
        (digits["comparisons"][0], "a b difference interval p p_adjusted verdict"),
    ]:
        assert set(keys.split()) <= holder.keys()
    assert len(scaling["components"]) == len(scaling["eigenvalues"]) == 61


def test_without_a_classifier_what_needs_labels_is_null():
    result = cli_json("iris", "--no-classify")
    column = result["scalings"]["column"]
    assert (result["choice"]["criterion"], result["choice"]["k"]) == ("parallel", 1)
    needs_labels = [
        result["best"],
        result["comparisons"],
        result["choice"]["accuracy"],
        result["data"]["classes"],
    ]
    assert [*needs_labels, column["no_pca"]["accuracy"], column["sweep"][0]["accuracy"]] == [
        None
    ] * 6


def test_csv_and_markdown():
    result = cli("iris", "--format", "CSV")
    assert pd.read_csv(io.StringIO(result.stdout))["k"].tolist() == [1, 2, 3, 4]
    assert "Read iris.data: 150 rows, 4 features, 3 classes" in result.stderr
    assert cli("iris", "--format", "csv", "--quiet").stderr == ""
    assert "| 1 | 2.9108 | 72.77 | 72.77 |" in cli("iris", "--format", "markdown").stdout


def test_tables_fit_80_columns_and_say_when_they_are_cut(digits, digits_folder):
    text = cli("report", digits_folder, "--loadings", "--confusion").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "Showing 11 of 62 components" in text
    assert "98.00%*" in text
    assert "r8c8" in text


def test_standard_input_into_a_pipe_with_an_ascii_locale():
    names = {"sl": "[red]x[/]", "sw": "\x1b[2Jw", "pl": "花"}
    table = IRIS.rename(columns=names).to_csv(index=False).encode()
    arguments = (
        "run - --scaling none,column,row,l2,snv --repeats 1 --loadings --confusion --show-sample 2"
    )
    result = process(
        *arguments.split(), input=table, env=os.environ | {"LC_ALL": "C", "COLUMNS": "80"}
    )
    text = result.stdout.decode("ascii")
    assert (result.returncode, result.stderr) == (0, b"")
    assert "Read standard input: 150 rows" in text
    assert all(shown in text for shown in ("[red]x[/]", "\\x1b[2Jw", "\\u82b1"))
    assert "\x1b" not in text


def test_output_is_the_same_for_any_number_of_jobs(iris_csv):
    outputs = [
        process("run", iris_csv, "--format", "json", "--jobs", jobs).stdout for jobs in (1, 3)
    ]
    assert outputs[0] == outputs[1] != b""


def test_errors_print_users_text_as_text(iris_csv):
    assert "'\\x1b[31m[b]'" in one_line(cli("run", iris_csv, "--target", "\x1b[31m[b]").stderr)


@pytest.mark.parametrize("arguments", ["digits", "iris --repeats 500"])
def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*PCABENCH, *arguments.split()],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
        start_new_session=True,
    ) as running:
        os.close(theirs)
        shown = b""
        while b"time left" not in shown:
            shown += os.read(ours, 4096)
        os.killpg(running.pid, signal.SIGINT)
        while b"Interrupted." not in shown:
            shown += os.read(ours, 4096)
        # The pipe closes only when every forked worker has gone too.
        output, _ = running.communicate(timeout=60)
    os.close(ours)
    assert (running.returncode, output) == (130, b"")
    assert b"Traceback" not in shown

import io
import json
import os
import pty
import signal
import subprocess
import sys
import warnings

import pandas as pd
import pytest
from support import IRIS, PCABENCH, QUICK, cli, cli_json, one_line, process, run_quick

import pcabench
from pcabench.cli import actions


@pytest.mark.parametrize("arguments", ["--help", "run --help", "iris --sweep 0"])
def test_help_and_usage_errors_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pcabench", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "typer" in imports
    assert not any(name in imports for name in ("pandas", "sklearn", "matplotlib"))


def test_help_has_groups_and_examples_and_version_works():
    text = cli("run", "--help").stdout
    assert all(word in text for word in ("Components", "Models", "Table", "Execution", "Examples"))
    assert "deriv1" in text
    assert "{steps}" not in text
    version, solver = cli("--version").stdout.splitlines()
    assert version == f"pcabench {pcabench.__version__}"
    assert solver.startswith(("solver: native", "solver: sklearn"))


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
        ("iris --no-classify --criterion best", "needs a target"),
        ("iris --folds 51", "--folds 50 or fewer"),
        ("iris --max-train-rows 2", "at least 3"),
        ("iris --show-sample 151", "last usable row is 150"),
        ("iris --jobs 0", "1 or more"),
        ("iris --model svm", "Did you mean"),
        ("iris --metric rmse", "is for numbers"),
        ("iris --fail-over 1", "--fail-under"),
        ("iris --transpose", "No such option"),
        ("predict nowhere new.csv", "Cannot read"),
        ("compare nowhere elsewhere", "Cannot read"),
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


@pytest.mark.parametrize(("bar", "code"), [("0.5", 0), ("0.01", 1)])
def test_fail_over_gates_a_regression(iris_csv, bar, code):
    result = cli(
        "run", iris_csv, "--target", "pw", "--model", "linear", "--repeats", 1, "--fail-over", bar
    )
    assert result.exit_code == code
    assert ("is above --fail-over 0.01" in result.stderr) == bool(code)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("options", "refused", "gate"),
    [
        ({"target": "pw"}, ["--fail-under=0.5", "--confusion"], "--fail-over=0.01"),
        ({"target": "species"}, ["--fail-over=1"], "--fail-under=1"),
        ({"classify": False}, ["--fail-under=0.5", "--confusion", "--fail-over=1"], None),
    ],
)
def test_report_takes_only_the_gates_of_the_results_task(options, refused, gate, tmp_path):
    run_quick(IRIS, scaling="column", out=tmp_path, baselines=False, **QUICK, **options)
    for flag in refused:
        result = cli("report", tmp_path, flag)
        assert (result.exit_code, result.stdout) == (2, "")
        assert flag.partition("=")[0] in result.stderr
    assert cli("report", tmp_path, *filter(None, [gate])).exit_code == bool(gate)


@pytest.mark.parametrize(
    ("arguments", "code"), [("--help", 0), ("iris --repeats 1 --fail-under 1", 1)]
)
def test_a_closed_pipe_is_no_failure_and_hides_none(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PCABENCH, *arguments.split()]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert result.returncode == code
    assert result.stderr.startswith(b"Failed") if code else result.stderr == b""


@pytest.mark.filterwarnings("always::RuntimeWarning")
def test_a_librarys_warning_is_one_plain_line(monkeypatch):
    def warn_twice(*_):
        for _ in range(2):
            warnings.warn("overflow\n  in exp", RuntimeWarning, stacklevel=1)
        return True

    monkeypatch.setattr(actions, "run_and_show", warn_twice)
    assert cli("iris").stderr == "Warning: overflow in exp\n"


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
    assert "Read iris.data: 150 rows, 4 features ('sepal length' to 'petal width')" in result.stderr
    assert cli("iris", "--format", "csv", "--quiet").stderr == ""
    assert "| 1 | 2.9108 | 72.77 | 72.77 |" in cli("iris", "--format", "markdown").stdout


def test_tables_fit_80_columns_and_say_when_they_are_cut(digits, digits_folder):
    text = cli("report", digits_folder, "--loadings", "--confusion").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "Showing 11 of 62." in one_line(text)
    assert "98.00%*" in text
    assert "r8c8" in text


def test_standard_input_into_a_pipe_with_an_ascii_locale():
    names = {"sl": "[red]x[/]", "sw": "\x1b[2Jw", "pl": "花"}
    table = IRIS.rename(columns=names).to_csv(index=False).encode()
    arguments = (
        "run - --model svc --scaling none,column,row,l2,snv --repeats 1 --loadings --confusion "
        "--show-sample 2"
    )
    result = process(
        *arguments.split(), input=table, env=os.environ | {"LC_ALL": "C", "COLUMNS": "80"}
    )
    text = result.stdout.decode("ascii")
    assert (result.returncode, result.stderr) == (0, b"")
    assert "Read standard input: 150 rows" in text
    assert all(shown in text for shown in ("[red]x[/]", "\\x1b[2Jw", "\\u82b1"))
    assert "\x1b" not in text


@pytest.mark.usefixtures("all_draws")
def test_output_is_the_same_for_any_number_of_jobs(iris_csv):
    arguments = ["run", iris_csv, "--folds", 2, "--repeats", 1, "--model", "svc,logistic"]
    arguments += ["--no-baselines", "--format", "json", "--jobs"]
    assert process(*arguments, 1).stdout.decode() == cli(*arguments, 3).stdout != ""


def test_errors_print_users_text_as_text(iris_csv):
    assert "'\\x1b[31m[b]'" in one_line(cli("run", iris_csv, "--target", "\x1b[31m[b]").stderr)


@pytest.mark.parametrize(
    "arguments", ["digits --C 1,10,100,1000", "iris --repeats 50 --C 1,2,3,4,5,6"]
)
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
        output, _ = running.communicate(timeout=60)
    os.close(ours)
    assert (running.returncode, output) == (130, b"")
    assert b"Traceback" not in shown


def test_ctrl_c_does_not_wait_for_a_long_call_of_a_library():
    script = (
        "import hashlib, os, signal, threading, pcabench.cli as cli\n"
        "threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()\n"
        "cli._prepare_process = lambda: hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)\n"
        "cli.main()"
    )
    stopped = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (stopped.returncode, stopped.stderr) == (130, b"Interrupted.\n")


@pytest.mark.parametrize("command", ["run", "compare"])
def test_help_at_80_columns_cuts_nothing_and_gives_a_switch_no_type(command):
    arguments = [sys.executable, "-m", "pcabench", *command.split(), "--help"]
    environment = os.environ | {"COLUMNS": "80", "TERMINAL_WIDTH": "80"}
    text = subprocess.run(arguments, capture_output=True, env=environment).stdout.decode()
    assert max(map(len, text.splitlines())) == 80
    assert not any(mark in text for mark in ("<bool>", "…"))

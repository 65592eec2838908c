"""Runs a reader in a process of its own, since a damaged file can crash compiled code."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """What the function returns. multiprocessing would rerun the script, or fork threads."""
    command, task = [sys.executable, "-P", "-m", __name__], pickle.dumps((function, arguments))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(command, input=task, capture_output=True, env=environment)
    answer = RuntimeError("its reader crashed") if child.returncode else pickle.loads(child.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(function(*arguments), sys.stdout.buffer)
    except Exception as error:
        pickle.dump(error, sys.stdout.buffer)

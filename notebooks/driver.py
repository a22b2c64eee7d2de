"""Calls the rankle command line, and reads what it writes."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

OUT = Path(__file__).parent / "out"


def rankle(*arguments: str | Path) -> str:
    """Its standard output. A finding is a result here, and not an error."""
    command = [os.environ.get("RANKLE", "rankle"), *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode not in (0, 1):
        raise RuntimeError(ran.stderr or ran.stdout)
    return ran.stdout


def report(*arguments: str | Path) -> Any:
    """Its JSON document."""
    return json.loads(rankle("--json", *arguments))


def sweep(*arguments: str) -> pd.DataFrame:
    """The results of a sweep, a row for each point."""
    with tempfile.TemporaryDirectory() as folder:
        return pd.read_csv(report("sweep", "--out", folder, *arguments)["results"])

"""Sets up .venv if needed, then runs Widegrade.

python3 run.py [ARGUMENTS]         the `widegrade` command; with no arguments, the dashboard
python3 run.py test [ARGUMENTS]    ruff, mypy and the tests; the arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
LEAST_PYTHON = (3, 11)


def set_up(extras: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    fingerprint = hashlib.sha256(wanted + os.fsencode(ROOT)).hexdigest()[:16]
    if any((VENV / f"ready-{fingerprint}{done}").exists() for done in (extras, "[dev]")):
        return
    print("Setting up .venv. The first time takes a few minutes.", file=sys.stderr)
    if not Path(PYTHON).exists() or not list(VENV.glob("*/pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--editable", f".{extras}"]
    if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The set-up failed; pip's messages are above.")
    (VENV / f"ready-{fingerprint}{extras}").touch()


def test(arguments: "list[str]") -> int:
    set_up("[dev]")
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["pytest", *arguments])
    statuses = [subprocess.call([PYTHON, "-m", *check], cwd=ROOT) for check in checks]
    return int(any(statuses))


def main(arguments: "list[str]") -> int:
    if sys.version_info < LEAST_PYTHON:
        sys.exit("Widegrade needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        return test(arguments[1:])
    set_up("")
    command = [PYTHON, "-m", "iqa_core", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that a signal to this process reaches the server
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

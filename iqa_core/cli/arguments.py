"""The command line's grammar. It imports nothing heavy, so that `--help` answers at once."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from datetime import time
from pathlib import Path

from iqa_core.images.clock import parse_time_of_day
from iqa_core.images.errors import InputError
from iqa_core.recipes import Recipe
from iqa_core.rubric import ANGIO_NEEDS, FINAL_NEEDS

_EXIT_STATUS = "Exit status: 0 done, 1 done with some files unreadable, 2 wrong call."


def parse(argv: Sequence[str]) -> Namespace:
    shared = ArgumentParser(add_help=False)
    shared.add_argument(
        "--workspace",
        type=Path,
        metavar="DIR",
        default=SUPPRESS,
        help="where results are kept (default: WIDEGRADE_WORKSPACE, or your data folder)",
    )
    shared.add_argument(
        "--model",
        type=Path,
        metavar="DIR",
        default=SUPPRESS,
        help="a model folder (default: the shipped model)",
    )
    server = ArgumentParser(add_help=False)
    server.add_argument(
        "--port",
        type=_whole_number(1, 65535),
        metavar="N",
        default=SUPPRESS,
        help="default: 8501, or the next free one",
    )
    server.add_argument(
        "--host", metavar="H", default=SUPPRESS, help="default: 127.0.0.1; others need --sign-in"
    )
    server.add_argument(
        "--sign-in",
        type=_existing,
        metavar="FILE",
        default=SUPPRESS,
        help="the OpenID Connect settings and the allowed users",
    )
    server.add_argument(
        "--images",
        type=_folder,
        metavar="DIR",
        default=SUPPRESS,
        help="a folder that the dashboard may browse",
    )
    server.add_argument(
        "--no-browser", action="store_true", default=SUPPRESS, help="do not open a browser"
    )

    parser = ArgumentParser(
        "widegrade",
        parents=[shared, server],
        description="Grades ultra-widefield retinal images. With no command, opens the dashboard.",
        epilog=_EXIT_STATUS,
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *parents: ArgumentParser) -> ArgumentParser:
        return commands.add_parser(
            name, parents=[shared, *parents], help=summary, description=summary, epilog=_EXIT_STATUS
        )

    command("app", "open the dashboard", server)
    _grade_options(command("grade", "grade files and folders into a CSV table"))
    _select_options(command("select", "pick the best frames of angiography sessions"))
    _evaluate_options(command("evaluate", "measure agreement between graders, and with the model"))
    _train_options(command("train", "train a model on your own graders' tables"))
    defaults = Namespace(
        workspace=None,
        model=None,
        port=None,
        host="127.0.0.1",
        images=None,
        sign_in=None,
        no_browser=False,
    )
    options = parser.parse_args(argv, defaults)
    options.command = options.command or "app"
    return options


def _grade_options(grade: ArgumentParser) -> None:
    grade.add_argument(
        "paths", nargs="+", type=_existing, metavar="PATH", help="image files, or folders to walk"
    )
    grade.add_argument(
        "--out", type=Path, metavar="FILE", help="the table (default: standard output)"
    )
    grade.add_argument(
        "--explain", type=Path, metavar="DIR", help="write each scale's Grad-CAM overlay here"
    )
    grade.add_argument(
        "--kind",
        choices=("colour", "angiogram"),
        help="take every picture as this kind, and refuse none",
    )
    grade.add_argument(
        "--keep-final",
        type=int,
        choices=FINAL_NEEDS,
        default=3,
        help="keep photographs from this final grade (default: 3)",
    )
    grade.add_argument(
        "--keep-angio",
        choices=ANGIO_NEEDS,
        default="good",
        help="keep angiograms from this class (default: good)",
    )
    grade.add_argument(
        "--steered",
        action="store_true",
        help="steered views are wanted: centring does not count in the verdict",
    )


def _select_options(select: ArgumentParser) -> None:
    select.add_argument(
        "session",
        type=_existing,
        metavar="SESSION_DIR",
        help="a folder, a zip or a multi-frame file",
    )
    select.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets picks.csv, picks.pdf and the picked files",
    )
    select.add_argument(
        "--picks", type=int, default=1, metavar="N", help="for each eye and phase (default: 1)"
    )
    select.add_argument(
        "--windows",
        type=float,
        nargs=3,
        default=(20, 60, 300),
        metavar=("TRANSIT", "EARLY", "MID"),
        help="when each phase ends, in seconds (default: 20 60 300)",
    )
    select.add_argument(
        "--injection",
        type=_time_of_day,
        metavar="HH:MM:SS",
        help="on the camera's clock, where no header gives it",
    )
    select.add_argument(
        "--steered", action="store_true", help="centring does not count in the ranking"
    )


def _evaluate_options(evaluate: ArgumentParser) -> None:
    evaluate.add_argument(
        "tables",
        nargs="+",
        type=_existing,
        metavar="TABLE",
        help="graders' tables and any patient table: CSV, TSV or Excel",
    )
    evaluate.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets agreement.csv, report.html and the other tables",
    )
    model = evaluate.add_mutually_exclusive_group()
    model.add_argument(
        "--predictions",
        type=_existing,
        metavar="FILE",
        help="the model's grades, as `widegrade grade` writes them",
    )
    model.add_argument(
        "--images", type=_folder, default=SUPPRESS, metavar="DIR", help="grade these images instead"
    )
    _scale_options(evaluate)
    evaluate.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="add subgroups by this column"
    )
    evaluate.add_argument(
        "--against",
        action="append",
        default=[],
        type=_label_and_scale,
        metavar="LABEL=SCALE",
        help="hold your own label against the model's score on a scale",
    )


def _scale_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--rubric", type=_existing, metavar="FILE", help="your own scales' levels, as JSON"
    )
    command.add_argument(
        "--scales",
        type=lambda text: text.split(","),
        default=(),
        metavar="A,B",
        help="only these scales",
    )


def _train_options(train: ArgumentParser) -> None:
    train.add_argument("--images", type=_folder, required=True, metavar="DIR")
    train.add_argument(
        "--labels",
        type=_existing,
        required=True,
        nargs="+",
        action="extend",
        metavar="TABLE",
        help="graders' tables and any patient table, as for evaluate",
    )
    train.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the new model; a killed run resumes"
    )
    train.add_argument(
        "--recipe", choices=list(map(str, Recipe)), default=Recipe.QUICK, help="default: quick"
    )
    _scale_options(train)
    train.add_argument(
        "--backbone",
        type=_existing,
        metavar="PATH",
        help="a timm model's safetensors file or folder, in place of the download",
    )
    train.add_argument("--seed", type=_whole_number(0, 10**6), default=0, metavar="N")
    train.add_argument(
        "--epochs", type=_whole_number(1, 10**4), metavar="N", help="in place of the recipe's"
    )
    train.add_argument(
        "--folds", type=_whole_number(1, 5), default=5, metavar="N", help="run only N of the 5"
    )


def _label_and_scale(text: str) -> tuple[str, str]:
    label, _, scale = text.rpartition("=")
    if not label or not scale:
        raise ArgumentTypeError("give a column and a scale, such as overall_quality=final")
    return label, scale


def _time_of_day(text: str) -> time:
    try:
        return parse_time_of_day(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None


def _existing(text: str) -> Path:
    if not text or not Path(text).exists():
        raise ArgumentTypeError(f"{text!r} does not exist")
    return Path(text)


def _folder(text: str) -> Path:
    if not _existing(text).is_dir():
        raise ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text)


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return read

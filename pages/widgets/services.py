"""The store, grader and jobs that all browsers share. Nothing here belongs to one of them."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from cachetools import cached

from iqa_core.grading.grader import Grader
from iqa_core.workspace.jobs import Jobs
from iqa_core.workspace.store import Store
from iqa_core.workspace.views import Views


@dataclass(frozen=True)
class Services:
    store: Store
    grader: Grader
    views: Views
    jobs: Jobs
    images_root: Path | None

    @property
    def model(self) -> str:
        return self.grader.card.model_id


@cached({}, condition=threading.Condition())
def services() -> Services:
    grader = Grader(os.environ.get("WIDEGRADE_MODEL") or None)
    root = os.environ.get("WIDEGRADE_IMAGES")
    return Services(Store(), grader, Views(grader), Jobs(), Path(root).resolve() if root else None)

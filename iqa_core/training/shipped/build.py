"""Trains the shipped model: the two passes side by side, then the heads."""

from __future__ import annotations

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import torch
from tqdm import tqdm

from iqa_core.grading.batch import usable_cores
from iqa_core.grading.network import Network
from iqa_core.training.loop import Schedule, StepReport, fit
from iqa_core.training.shipped import losses
from iqa_core.training.shipped.samples import Sampler, batches

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_BATCH_SIZES = {"overview": 10, "pole": 16}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    data: Path
    labels: Path
    checkpoints: Path
    splits: tuple[str, ...] = ("train", "tune")
    schedules: dict[str, Schedule] = field(
        default_factory=lambda: {
            "overview": Schedule(steps=3500, peak_rate=1.5e-3),
            "pole": Schedule(steps=3600, peak_rate=1e-3),
        }
    )

    def checkpoint(self, name: str) -> Path:
        return self.checkpoints / f"{name}.safetensors"


def train_pass(recipe: Recipe, name: str) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(max(1, usable_cores() // len(recipe.schedules)))
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    model = getattr(Network(BACKBONE, pretrained=True), name).to(memory_format=torch.channels_last)
    sampler = Sampler(recipe.data, recipe.labels, splits=recipe.splits)
    losses_of = getattr(losses, f"{name}_losses")
    schedule = recipe.schedules[name]
    with tqdm(
        desc=name, total=schedule.steps, position=list(recipe.schedules).index(name), mininterval=5
    ) as bar:

        def show(report: StepReport) -> None:
            bar.set_postfix(loss=sum(report.losses.values()), refresh=False)
            bar.update(report.done - bar.n)

        fit(
            model,
            batches(getattr(sampler, name), _BATCH_SIZES[name]),
            lambda batch: losses_of(model(batch["view"]), batch),
            schedule,
            checkpoint=recipe.checkpoint(name),
            report=show,
        )


def train_passes(recipe: Recipe) -> None:
    # glibc otherwise returns each large tensor to the system, and pays to fault it in again.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(2 * 10**9), MALLOC_TRIM_THRESHOLD_=str(4 * 10**9))
    with ProcessPoolExecutor(len(recipe.schedules), multiprocessing.get_context("spawn")) as pool:
        for running in [pool.submit(train_pass, recipe, name) for name in recipe.schedules]:
            running.result()

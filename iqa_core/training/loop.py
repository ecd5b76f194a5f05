"""The one training loop: seeded, scheduled, and resumable from its checkpoint."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from iqa_core.errors import WidegradeError
from iqa_core.files import replacing

Batch = Mapping[str, Tensor]
Losses = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int
    peak_rate: float
    warmup_share: float = 0.04
    final_rate: float = 1e-6
    weight_decay: float = 0.02
    seed: int = 0

    def rate(self, step: int) -> float:
        warmup = self.warmup_share * self.steps
        if step < warmup:
            return self.peak_rate * min(1.0, (step + 1) / warmup)
        decay = (1 + math.cos(math.pi * (step - warmup) / (self.steps - warmup))) / 2
        return self.final_rate + (self.peak_rate - self.final_rate) * decay


@dataclass(frozen=True)
class StepReport:
    done: int
    steps: int
    losses: dict[str, float]


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fit(
    model: nn.Module,
    draw_batch: Callable[[np.random.Generator], Batch],
    losses_of: Callable[[Batch], Losses],
    schedule: Schedule,
    *,
    checkpoint: Path | None = None,
    checkpoint_every_s: float = 60,
    report: Callable[[StepReport], None] | None = None,
) -> None:
    """Minimises the sum of the losses, and leaves the model on the CPU, ready to predict.

    Each step has its own seed, so a resumed run ends where an unbroken one would.
    """
    device = best_device()
    model.to(device).train()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=schedule.weight_decay)
    resuming = checkpoint is not None and checkpoint.exists()
    first = _restore(checkpoint, model, optimiser, schedule) if checkpoint and resuming else 0
    saved_at = time.monotonic()
    for step in range(first, schedule.steps):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        losses = losses_of({name: value.to(device) for name, value in draw_batch(rng).items()})
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0, error_if_nonfinite=True)
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate(step)
        optimiser.step()
        done = step + 1
        due = done == schedule.steps or time.monotonic() - saved_at >= checkpoint_every_s
        if checkpoint and due:
            _save(checkpoint, model, optimiser, schedule, done)
            saved_at = time.monotonic()
        if report:
            report(StepReport(done, schedule.steps, {k: v.item() for k, v in losses.items()}))
    model.cpu().eval()


def load_weights(model: nn.Module, checkpoint: Path) -> None:
    saved = load_file(checkpoint)
    model.load_state_dict({name: saved[f"model/{name}"] for name in model.state_dict()})


def _save(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule, done: int
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    metadata = {"done": str(done), "schedule": json.dumps(asdict(schedule))}
    with replacing(path) as temporary:
        save_file({k: v.cpu().contiguous() for k, v in tensors.items()}, temporary, metadata)


def _restore(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule
) -> int:
    moments: dict[int, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as saved:
        metadata = saved.metadata()
        if json.loads(metadata["schedule"]) != asdict(schedule):
            raise WidegradeError(f"{path} belongs to another schedule. Delete it to start afresh.")
        for key in saved.keys():  # noqa: SIM118 (not a dict)
            owner, *names = key.split("/")
            if owner == "optimiser":
                moments.setdefault(int(names[0]), {})[names[1]] = saved.get_tensor(key)
    load_weights(model, path)
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    for parameter, state in optimiser.state.items():
        for name in ("exp_avg", "exp_avg_sq"):  # saved contiguous; weights may be channels-last
            state[name] = torch.empty_like(parameter).copy_(state[name])
    return int(metadata["done"])

"""Grad-CAM over the heads alone. It answers "what lowered this grade", on one fixed scale."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from safetensors.torch import load
from torch import Tensor, nn

from iqa_core.grading.heads import Heads
from iqa_core.grading.model_folder import WEIGHTS, ModelFolder
from iqa_core.images.field import Box
from iqa_core.images.frame import Floats
from iqa_core.rubric import FIVE_SCALES

MAP_WIDTH = 384
# Heat is the grades that a scale would lose if its whole region looked like this place.
_GRADES_AT_FULL_HEAT = 6.5
_SMOOTHING_CELLS = 1.5


class _HeadsOverFeatures(nn.Module):
    """Built anew for each call: Grad-CAM's hooks sit on it, so threads must not share one."""

    def __init__(self, heads: Heads, regions: Tensor) -> None:
        super().__init__()
        self.features = nn.Identity()
        self._heads, self._regions = heads, regions

    def forward(self, evidence: Tensor) -> Tensor:
        return self._heads.shortfall(self._heads.measure(self.features(evidence), self._regions))


class _UnstretchedGradCAM(GradCAM):  # type: ignore[misc]
    """The package stretches each map to 0..1, which makes a trifle as hot as a ruin."""

    def compute_cam_per_layer(self, features: Tensor, targets: list[Any], _: bool) -> list[Any]:
        (activations,) = self.activations_and_grads.activations
        (gradients,) = self.activations_and_grads.gradients
        layer = self.target_layers[0]
        cams = self.get_cam_image(features, layer, targets, activations.numpy(), gradients.numpy())
        # Grad-CAM averages gradients over the cells; their sum is in grades.
        return [np.maximum(cams, 0) * cams[0].size]

    def aggregate_multi_layers(self, cams: list[Any]) -> Any:
        return cams[0]


class Explainer:
    def __init__(self, folder: ModelFolder) -> None:
        weights = load(folder.verified(WEIGHTS))
        self.heads = Heads().requires_grad_(False)
        self.heads.load_state_dict(
            {name: weights[f"heads.{name}"] for name in self.heads.state_dict()}
        )

    def maps(
        self, evidence: Floats, regions: Floats, box: Box, picture_size: tuple[int, int]
    ) -> dict[str, Floats]:
        # The package pairs targets with batch items, so each scale gets its own copy.
        targets = [ClassifierOutputTarget(index) for index in range(len(FIVE_SCALES))]
        with torch.inference_mode(False), torch.enable_grad():
            features = torch.tensor(evidence).repeat(len(targets), 1, 1, 1).requires_grad_()
            model = _HeadsOverFeatures(self.heads, torch.tensor(regions)[None])
            cams = _UnstretchedGradCAM(model, [model.features])(features, targets)
        return {
            scale.name: _over_picture(cam / _GRADES_AT_FULL_HEAT, box, picture_size)
            for scale, cam in zip(FIVE_SCALES, cams, strict=True)
        }


def _over_picture(cam: Floats, box: Box, picture_size: tuple[int, int]) -> Floats:
    size = (MAP_WIDTH, max(1, round(MAP_WIDTH * picture_size[1] / picture_size[0])))
    smooth = cv2.GaussianBlur(cam, (0, 0), _SMOOTHING_CELLS, borderType=cv2.BORDER_CONSTANT)
    x_zoom, y_zoom = size[0] * box.width / cam.shape[1], size[1] * box.height / cam.shape[0]
    matrix = np.array(
        [
            [x_zoom, 0, box.left * size[0] + (x_zoom - 1) / 2],
            [0, y_zoom, box.top * size[1] + (y_zoom - 1) / 2],
        ]
    )
    # A soft ceiling keeps the order of the hottest places, where clipping would flatten them.
    return np.asarray(np.tanh(1.5 * cv2.warpAffine(smooth, matrix, size)), np.float32)

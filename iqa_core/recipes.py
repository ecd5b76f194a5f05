"""The ways to train a site's own model."""

from enum import StrEnum


class Recipe(StrEnum):
    QUICK = "quick"
    FINETUNE = "finetune"
    OH2025 = "oh2025"
    LI2020 = "li2020"

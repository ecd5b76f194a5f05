"""Frames become assessments: network, model folder, Grad-CAM and advice."""

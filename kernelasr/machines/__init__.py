"""Kernel machines as scikit-learn estimators."""

from kernelasr.machines.rvm import RVC, RVR
from kernelasr.machines.svm import SVC

__all__ = ["RVC", "RVR", "SVC"]

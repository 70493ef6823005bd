"""Kernel machines as scikit-learn estimators."""

from kernelasr.machines.rvm import RVC
from kernelasr.machines.svm import SVC

__all__ = ["RVC", "SVC"]

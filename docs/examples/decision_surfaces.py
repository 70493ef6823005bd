"""Draw the posteriors and decision surfaces of a Gaussian classifier, an SVM and an RVM.

python docs/examples/decision_surfaces.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from kernelasr.machines import RVC, SVC

X, y = make_moons(200, noise=0.25, random_state=0)
X_test, y_test = make_moons(5000, noise=0.25, random_state=1)
grid = np.stack(np.meshgrid(np.linspace(-1.8, 2.8, 200), np.linspace(-1.4, 1.9, 200)), axis=-1)
models = {"Gaussian": QuadraticDiscriminantAnalysis(), "SVM": SVC(gamma=1.0), "RVM": RVC(gamma=1.0)}

figure = Figure((12, 3.6), layout="constrained")
for axes, (name, model) in zip(figure.subplots(1, 3), models.items(), strict=True):
    model.fit(X, y)
    posterior = model.predict_proba(grid.reshape(-1, 2))[:, 1].reshape(grid.shape[:2])
    surface = grid[..., 0], grid[..., 1], posterior
    shading = axes.contourf(*surface, np.linspace(0, 1, 11), cmap="RdBu", alpha=0.5)
    axes.contour(*surface, [0.5], colors="black")
    axes.scatter(*X.T, c=y, cmap="RdBu", s=12)
    title = f"{name}: {1 - model.score(X_test, y_test):.1%} test error"
    if hasattr(model, "support_"):
        axes.scatter(*X[model.support_].T, s=80, facecolors="none", edgecolors="black")
        title += f", {len(model.support_)} vectors"
    axes.set(title=title, xticks=[], yticks=[])
    print(title)
figure.colorbar(shading, label="Posterior of the blue class")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "decision_surfaces.png", dpi=110)

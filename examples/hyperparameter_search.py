"""Which settings of a support vector machine matter? Optuna tunes one on handwritten digits.

Needs Optuna. Afterwards: evotrace analyze svm.zarr
"""

import optuna
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import evotrace

images, digits = load_digits(return_X_y=True)


def accuracy(trial):
    model = SVC(
        C=trial.suggest_float("C", 1e-2, 1e3, log=True),
        gamma=trial.suggest_float("gamma", 1e-6, 1e-1, log=True),
        tol=trial.suggest_float("tol", 1e-5, 1e-2, log=True),
        shrinking=trial.suggest_categorical("shrinking", [True, False]),
    )
    return cross_val_score(model, images[:250], digits[:250], cv=3).mean()


optuna.logging.set_verbosity(optuna.logging.WARNING)
with evotrace.trace("svm.zarr", objectives=["accuracy"]):
    sampler = optuna.samplers.NSGAIISampler(population_size=30, seed=1)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(accuracy, n_trials=150)

analysis = evotrace.analyze("svm.zarr")
print("The best settings:")
print(analysis.solutions[["accuracy", "C", "gamma", "tol", "shrinking"]].head(3).to_string())
print("\nHow much each setting matters:")
print(analysis.importance.round(2))
print(f"\n{analysis.verdict}")

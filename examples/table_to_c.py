"""From a table to a microcontroller: fit a small network, read what it does, and write it as a C header."""

from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import metanneal as ma
from metanneal_constructive import ConstructiveAnnealingClassifier

iris = load_iris(as_frame=True)
X, X_test, y, y_test = train_test_split(iris.data, iris.target_names[iris.target], random_state=0)

model = ConstructiveAnnealingClassifier(random_state=0).fit(X, y)
print(f"Accuracy on held-out rows: {model.score(X_test, y_test):.3f}\n")
print(ma.explain(model, X), end="\n\n")

ma.save(model, "iris.json")
ma.export(model, "c", "iris.h", name="iris")
print("Wrote iris.json and iris.h. In C, call iris_label(iris_predict(features)).")
print(ma.verify(model, "c", iris.data))  # This needs a C compiler.

"""Flash and RAM on a Cortex-M0, beside emlearn's exports of an MLP and of a forest.

Needs gcc-arm-none-eabi with newlib, and a C compiler for this machine. docs/export.md describes the method.
"""

import argparse
import contextlib
import ctypes
import subprocess
import tempfile
import warnings
from pathlib import Path

import emlearn
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import metanneal as ma

# The tables of plain numbers with none missing, since emlearn takes no others.
TABLES = (
    "banknote_authentication",
    "ionosphere",
    "sonar",
    "pima-indians-diabetes",
    "haberman",
    "wheat-seeds",
    "glass",
    "ecoli",
    "phoneme",
    "mammography",
)
FOLDS = 3
MLP = "emlearn MLP"
TARGET_SHARE = 0.25
FLAGS = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-DNDEBUG", "-ffunction-sections", "-fdata-sections", "-w"]
LIBRARIES = ["--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections", "-lm"]
MAIN = "int classify(const float *x); const float *volatile x; int main(void) { return classify(x); }\n"


def classify(call):
    return f"\nint classify(const float *x) {{ return {call}; }}\n"


def ours(name, **parameters):
    def source(X, y):
        model = ma.use(name, random_state=0, **parameters).fit(X, y)
        return ma.export(model, "c") + classify("model_predict(x)")

    return source


def mlp(X, y):
    """The scaling is folded into the first layer, where it costs nothing."""
    scaler = StandardScaler().fit(X)
    model = MLPClassifier((20,), max_iter=1000, random_state=0).fit(scaler.transform(X), y)
    model.coefs_[0] /= scaler.scale_[:, None]
    model.intercepts_[0] -= scaler.mean_ @ model.coefs_[0]
    code = emlearn.convert(model).save(name="model")
    return code + classify(f"model_predict(x, {X.shape[1]})")


def forest(X, y):
    model = RandomForestClassifier(10, max_depth=6, random_state=0).fit(X, y)
    code = emlearn.convert(model, method="inline", dtype="float").save(name="model")
    return code + classify(f"model_predict(x, {X.shape[1]})")


CONTENDERS = {
    MLP: mlp,
    "emlearn forest": forest,
    "constructive": ours("constructive.network"),
    "synaptic int8": ours("synaptic.network", weights="int8"),
    "synaptic ternary": ours("synaptic.ternary"),
}


def call(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def flash_and_ram(file):
    text, data, zeroed = map(int, call("arm-none-eabi-size", file).splitlines()[1].split()[:3])
    return np.array([text + data, data + zeroed])


def sizes(source):
    """Flash when linked, flash without any library, and RAM with the stack frames of the model's functions."""
    Path("model.c").write_text(source, encoding="utf-8")
    gcc = "arm-none-eabi-gcc", *FLAGS
    call(*gcc, f"-I{emlearn.includedir}", "-fstack-usage", "-c", "model.c")
    call(*gcc, "main.o", "model.o", *LIBRARIES, "-o", "linked")
    call("arm-none-eabi-ld", "-r", "--gc-sections", "-e", "classify", "model.o", "-o", "own.o")
    kept = {line.split()[0].split(".")[0] for line in call("arm-none-eabi-nm", "-P", "own.o").splitlines()}
    frames = [line.rsplit(":", 1)[1].split() for line in Path("model.su").read_text().splitlines()]
    stack = sum(int(size) for name, size, _ in frames if name.split(".")[0] in kept)
    flash, ram = flash_and_ram("linked")
    return np.array([flash, flash_and_ram("own.o")[0], ram + stack])


def accuracy(source, X, y):
    """Of the exported code itself, compiled for this machine."""
    library = Path(tempfile.mkdtemp(dir=Path.cwd())) / "model.so"
    Path("host.c").write_text(source, encoding="utf-8")
    call("cc", "-w", "-shared", "-fPIC", f"-I{emlearn.includedir}", "host.c", "-lm", "-o", library)
    function = ctypes.CDLL(str(library)).classify
    return np.array([function(row.tobytes()) for row in X.astype(np.float32)]) == y


def measure(path):
    table = pd.read_csv(path, header=None)
    X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()
    classes, y = np.unique(y, return_inverse=True)
    empty = sizes(classify("0"))
    for label, exported in CONTENDERS.items():
        right, measured = [], []
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y):
            assert len(set(y[train])) == len(classes), "A class's index must be the same in every fold."
            source = exported(X[train], y[train])
            measured.append(sizes(source) - empty)
            right.extend(accuracy(source, X[test], y[test]))
        yield path.stem, label, 100 * np.mean(right), *np.mean(measured, axis=0)


def print_row(*cells):
    print("| " + " | ".join(cells) + " |")


def report(results):
    print("Held-out accuracy in % and linked flash in bytes, on each table:\n")
    print_row("Table", *CONTENDERS)
    print_row("---", *["---:"] * len(CONTENDERS))
    for table, rows in results.groupby("table", sort=False):
        print_row(table, *(f"{row.accuracy:.1f} / {row.flash:,.0f}" for row in rows.itertuples()))
    peer = results[results.model == MLP].set_index("table")
    results = results.assign(share=results.flash / results.table.map(peer.flash))
    print(f"\nMeans over the tables. Target: at most {TARGET_SHARE} of the MLP's flash, at its accuracy.\n")
    print_row(
        "Model", "Accuracy", "Linked flash", "Own flash", "RAM", "Share of the MLP's flash", "Worst share"
    )
    print_row("---", *["---:"] * 6)
    for label, rows in results.groupby("model", sort=False):
        means = (f"{rows[column].mean():,.0f}" for column in ("flash", "own", "ram"))
        print_row(
            label,
            f"{rows.accuracy.mean():.1f}",
            *means,
            f"{rows.share.mean():.2f}",
            f"{rows.share.max():.2f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")  # Importing emlearn makes every underflow an error.
    paths = [arguments.data.resolve() / "tabular" / f"{name}.csv" for name in arguments.tables]
    # emlearn leaves its builds in the working directory.
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary), threadpool_limits(1):
        Path("main.c").write_text(MAIN)
        call("arm-none-eabi-gcc", *FLAGS, "-c", "main.c")
        rows = [row for path in paths for row in measure(path)]
        print(call("arm-none-eabi-gcc", "--version").splitlines()[0], end="\n\n")
    report(pd.DataFrame(rows, columns=["table", "model", "accuracy", "flash", "own", "ram"]))


if __name__ == "__main__":
    main()

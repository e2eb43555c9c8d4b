"""Accuracy, size and cycles, as Markdown. Given TRAIN.ts and TEST.ts, only the default network."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import potentia
from potentia.golden.cells import CELLS

CASES = [{"cell": cell} for cell in CELLS]
CASES += [{"form": "leaky"}, {"form": "plain"}, {"activation": "sine"}, {"activation": "logistic"}]
CASES += [{"cell": "elman", "taps": 3}, {"cell": "focused", "form": "squashed"}]
CASES += [{"cell": "gru", "form": "reset-before"}, {"bidirectional": True}]
CASES += [{"rule": rule} for rule in ("real-time", "truncated", "blockwise")]
CASES += [{"rule": rule, "hidden": 16} for rule in ("rtrl", "rtrl-subgrouped")]
CASES += [{"cell": "focused", "rule": "focused"}]


def main(files: list[str]) -> None:
    training, test = map(potentia.read, files) if files else potentia.japanese_vowels()
    print(
        "| Options | Integer (%) | Float (%) | Weights | Cycles per step |\n|---|---|---|---|---|"
    )
    for options in CASES[:1] if files else CASES:
        models = [potentia.train(training, seed=seed, **options) for seed in range(3)]
        integer = 100 * np.mean([model.run(test).accuracy for model in models])
        real = 100 * np.mean([model.run_float(test).accuracy for model in models])
        info = potentia.info(models[0], steps=test.steps / len(test))
        flags = " ".join(
            f"--{name} {value}".removesuffix(" True") for name, value in options.items()
        )
        figures = f"{integer:.1f} | {real:.1f} | {info.weights:,} | {info.cycles_per_step:.1f}"
        print(f"| `{flags}` | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

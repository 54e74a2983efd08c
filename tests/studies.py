"""Small studies for tests, as tables to adjust and as files."""

import json

import numpy as np

from hybridlab.controller.study import study_from_json

_TIME = np.arange(0, 3, 0.01)
SHAKING = 3 * np.sin(np.pi * _TIME / 3) ** 2 * (np.sin(9 * _TIME) + 0.5 * np.sin(17 * _TIME))


def two_masses(**changes):
    return {
        "name": "Two masses",
        "structure": {
            "masses": ["8 t", "9 t"],
            "springs": [{"between": [0, 1], "stiffness": "$k1"}, {"between": [0, 2], "stiffness": "$k2"}],
            "damping": {"kind": "modal", "ratio": 0.05},
        },
        "specimens": {
            "link": {
                "between": [1, 2],
                "stiffness": "500 kN/m",
                "twin": False,
                "emulator": {
                    "law": "bouc-wen",
                    "k": "500 kN/m",
                    "alpha": 0.1,
                    "beta": 550,
                    "gamma": 100,
                    "n": 1.5,
                },
            }
        },
        "motion": {"acceleration": SHAKING.tolist(), "dt": 0.01, "free_vibration": 1},
        "integration": {"dt": "4 ms"},
        "parameters": {
            "k1": {"distribution": "uniform", "low": "200 kN/m", "high": "600 kN/m"},
            "k2": {"distribution": "uniform", "low": "500 kN/m", "high": "1500 kN/m"},
        },
        "responses": {
            "elongation": {"peak": "deformation", "of": "link"},
            "sway": {"peak": "displacement", "of": 1},
        },
        "campaign": {"tests": 8},
    } | changes


def build(table):
    return study_from_json(table)


def _inline(value):
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(str(key))} = {_inline(each)}" for key, each in value.items()) + "}"
        )
    return "[" + ", ".join(map(_inline, value)) + "]" if isinstance(value, list) else json.dumps(value)


def write(path, table):
    path.write_text("".join(f"{key} = {_inline(value)}\n" for key, value in table.items()), encoding="utf-8")
    return path

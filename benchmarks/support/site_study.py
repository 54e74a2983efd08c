"""The study of the benchmarks with several sites: four uncertain parameters and no twin, so it takes many tests."""

from hybridlab.controller.study import Study, study_from_json


def site_study(tests: int) -> Study:
    ranges = {"k1": (200e3, 600e3), "k2": (500e3, 1500e3), "damping": (0.02, 0.08), "pga": (2.0, 4.0)}
    link = {"law": "bouc-wen", "k": 500e3, "alpha": 0.1, "beta": 550, "gamma": 100, "n": 1.5}
    return study_from_json(
        {
            "structure": {
                "masses": [8e3, 9e3],
                "springs": [{"between": [0, 1], "stiffness": "$k1"}, {"between": [0, 2], "stiffness": "$k2"}],
                "damping": {"kind": "modal", "ratio": "$damping"},
            },
            "specimens": {"link": {"between": [1, 2], "stiffness": 500e3, "twin": False, "emulator": link}},
            "motion": {
                "synthetic": {"arias": 1.8, "duration": 10.0, "t_mid": 6.0, "frequency": 3.0, "seed": 3},
                "pga": "$pga",
            },
            "integration": {"dt": 0.005},
            "parameters": {
                name: {"distribution": "uniform", "low": low, "high": high}
                for name, (low, high) in ranges.items()
            },
            "responses": {"elongation": {"peak": "deformation", "of": "link"}},
            "campaign": {"tests": tests},
        }
    )

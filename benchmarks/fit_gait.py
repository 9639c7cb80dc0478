"""Fits the demo's simulated wrists to real movement: python benchmarks/fit_gait.py DATA.

For each activity it takes the steadiest of the typical 8 s stretches, and keeps its first harmonics.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from steps import stride_s

from wristline.demo.simulated import GAITS_FILE, waves
from wristline_ingest.samples import RATE_HZ
from wristline_training.corpus import grouped, list_recordings, load_clips
from wristline_training.datasets.catalog import DATA_SETS

# The data set, and the name of its recordings.
SOURCES = {
    "walk": ("wisdm2019", "walk"),
    "run": ("wisdm2019", "run"),
    "upstairs": ("dsads", "upstairs"),
    "downstairs": ("dsads", "downstairs"),
    "stand": ("wisdm2019", "stand"),
    "sit": ("wisdm2019", "sit"),
    "other": ("wisdm2019", "dribbling"),
}
RESTING = ("stand", "sit")
HARMONICS = 8
BREATH_S = 4.0


def stretches(folder: Path, stem: str, label: str) -> list[np.ndarray]:
    """Unbroken 8 s, each turned so that its wearer's hanging arm reads +x."""
    entries = [
        entry for entry in list_recordings([folder]) if stem in entry.path.stem or "walk" in entry.path.stem
    ]
    found = []
    for clips in grouped(load_clips(entries), lambda entry: entry.wrist).values():
        walking = np.concatenate([clip.samples[clip.labels == "walk"] for clip in clips])
        if not len(walking):
            continue
        turn = Rotation.align_vectors([1, 0, 0], walking[..., :3].mean(axis=(0, 1)))[0].as_matrix()
        for clip in clips:
            for first in range(0, len(clip.seconds) - 6, 7):
                unbroken = clip.seconds[first + 6] - clip.seconds[first] == 6
                if unbroken and set(clip.labels[first : first + 7]) == {label}:
                    found.append((clip.samples[first : first + 7 : 2].reshape(-1, 3) @ turn.T).reshape(-1, 6))
    return found


def fit(signal: np.ndarray, activity: str) -> dict | None:
    period_s = BREATH_S if activity in RESTING else stride_s(signal, activity == "run")
    if period_s is None:
        return None
    basis = waves(np.arange(len(signal)) / RATE_HZ / period_s, HARMONICS)
    terms = np.linalg.lstsq(basis, signal)[0]
    noise = (signal - basis @ terms).std(axis=0)
    return {
        "period_s": round(float(period_s), 3),
        "noise": noise.round(3).tolist(),
        "terms": terms.round(3).tolist(),
    }


def choose(fits: list[dict]) -> dict:
    """Of the tenth nearest the median in posture, pace and vigour, the one that harmonics explain best."""
    vigour = np.array([np.linalg.norm(one["terms"][1:]) for one in fits])
    traits = np.column_stack([[[*one["terms"][0][:3], one["period_s"]] for one in fits], np.log(vigour)])
    distance = np.abs((traits - np.median(traits, axis=0)) / (traits.std(axis=0) + 1e-6)).sum(axis=1)
    typical = np.argsort(distance)[: len(fits) // 10 + 1]
    return fits[min(typical, key=lambda index: np.linalg.norm(fits[index]["noise"]) / vigour[index])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    gaits = {}
    for activity, (name, stem) in SOURCES.items():
        fits = [fit(signal, activity) for signal in stretches(data / name, stem, activity)]
        gaits[activity] = choose([one for one in fits if one])
    sets = [DATA_SETS[name] for name in sorted({name for name, _ in SOURCES.values()})]
    credit = [f"Fitted to {source.credit} ({source.home}), {source.licence}" for source in sets]
    GAITS_FILE.write_text(json.dumps({"credit": credit, "gaits": gaits}, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()

"""`not_worn` on real tables and real people, as recorded and through worse sensors.

python benchmarks/wear.py DATA, where DATA holds the imported sets.
"""

import argparse
from pathlib import Path

import numpy as np

from wristline_inference.wear import WearDetector
from wristline_ingest.recordings import open_recording
from wristline_ingest.samples import G, Samples
from wristline_ingest.windows import cut_windows
from wristline_training.corpus import list_recordings

WORN_SETS = ("dsads", "wisdm2019", "selfback", "bangle_steps")
QUIET = ("sit", "stand", "lying", "typing", "writing", "desk", "driving")
SENSORS = {
    "as recorded": {},
    "thinned to 25 Hz": {"rate_hz": 25},
    "thinned to 10 Hz": {"rate_hz": 10},
    "25 Hz, 1 mg more noise": {"rate_hz": 25, "noise_mg": 1},
    "25 Hz, 4 mg more noise": {"rate_hz": 25, "noise_mg": 4},
    "steps of 4 mg": {"step_mg": 4},
    "steps of 16 mg": {"step_mg": 16},
}


def degraded(samples: Samples, rate_hz: float = 0, noise_mg: float = 0, step_mg: float = 0) -> Samples:
    times, values = samples.times, samples.values.copy()
    if rate_hz:
        rows = np.unique(times.searchsorted(np.arange(0, times[-1], 1 / rate_hz) - 1e-6))
        times, values = times[rows], values[rows]
    accel = values[:, :3]
    accel += np.random.default_rng(0).normal(0, noise_mg * G / 1000, accel.shape)
    if step := step_mg * G / 1000:
        accel[:] = np.round(accel / step) * step
    return Samples(times, values)


def not_worn_seconds(samples: Samples) -> np.ndarray:
    windows, detector = cut_windows(samples), WearDetector()
    detector.reset(0)
    return windows.seconds[detector.not_worn(windows.wrists, windows.seconds, windows.samples)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    tables = [open_recording(entry.path).read() for entry in list_recordings([data / "hhar_still"])]
    entries = list_recordings(data / name for name in WORN_SETS)
    people = [open_recording(e.path).read() for e in entries if any(word in e.path.stem for word in QUIET)]
    print(f"{len(people)} quiet recordings of people, {sum(p.times[-1] for p in people) / 3600:.1f} hours\n")
    print("| sensor | tables found within 5 min | after | false seconds |\n|---|---|---|---|")
    for name, sensor in SENSORS.items():
        delays = [found[0] for table in tables if len(found := not_worn_seconds(degraded(table, **sensor)))]
        after = f"{min(delays)} to {max(delays)} s" if delays else ""
        wrong = sum(len(not_worn_seconds(degraded(person, **sensor))) for person in people)
        print(f"| {name} | {len(delays)} of {len(tables)} | {after} | {wrong} |")


if __name__ == "__main__":
    main()

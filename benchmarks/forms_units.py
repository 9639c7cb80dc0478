"""Streams real recordings in other units, with no hint, and counts what the unit finder makes of them.

python benchmarks/forms_units.py DIR [DIR ...]
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from wristline_ingest.recordings import open_recording
from wristline_ingest.samples import G, Samples
from wristline_ingest.units import UnitFinder, accel_scale, gyro_scale
from wristline_ingest.units.accel import loses_gravity

RECORDINGS_PER_SET, LENGTH_S = 70, 90
UNITS = (("m/s2", "rad/s"), ("g", "deg/s"), ("4096 counts/g", "32.8 counts/dps"))


def first_seconds(path: Path) -> Samples:
    samples = open_recording(path).read()
    early = samples.times < LENGTH_S
    return Samples(samples.times[early], samples.values[early])


def finder_after(times: np.ndarray, values: np.ndarray) -> UnitFinder:
    finder = UnitFinder()
    finder.convert(times, values.astype(np.float32))
    finder.finish()
    return finder


def verdict(found: str | None, true: str | None) -> str:
    return "right" if found == true else "wrong" if found else "not told"


def without_gravity(samples: Samples) -> np.ndarray:
    """Gravity is taken to lie along the mean acceleration of the surrounding 3 s."""
    values = samples.values.copy()
    mean = uniform_filter1d(values[:, :3], round(3 * len(samples) / samples.times[-1]), axis=0)
    values[:, :3] -= G * mean / np.linalg.norm(mean, axis=1, keepdims=True)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help="imported data sets")
    recordings = []
    for folder in parser.parse_args().folders:
        paths = sorted(folder.glob("*/*.parquet"))
        recordings += map(first_seconds, random.Random(0).sample(paths, min(RECORDINGS_PER_SET, len(paths))))
    recordings = [samples for samples in recordings if samples.times[-1] > 2]
    for accel_unit, gyro_unit in UNITS:
        scales = np.repeat([accel_scale(accel_unit), gyro_scale(gyro_unit)], 3)
        accel, gyro = Counter(), Counter()
        for samples in recordings:
            finder = finder_after(samples.times, samples.values / scales)
            accel[verdict(finder.accel_unit, accel_unit)] += 1
            if samples.values[:, 3:].any():
                gyro[verdict(finder.gyro_unit, gyro_unit)] += 1
        print(f"{accel_unit}: {dict(accel)}; {gyro_unit}: {dict(gyro)}")
    removed = [Samples(samples.times, without_gravity(samples)) for samples in recordings]
    units = [finder_after(samples.times, samples.values).accel_unit for samples in removed]
    in_files = sum(not unit or loses_gravity(s, unit) for s, unit in zip(removed, units, strict=True))
    print(
        f"m/s2 without gravity, of {len(units)}: refused {units.count(None)} as streams, {in_files} as files"
    )
    print(
        f"with gravity: {sum(loses_gravity(samples, 'm/s2') for samples in recordings)} files seem to lack it"
    )


if __name__ == "__main__":
    main()

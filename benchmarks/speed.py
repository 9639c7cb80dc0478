"""Times every way in, beside its yardstick in the same run. Needs Linux, Mosquitto and the dev extras.

    python -m benchmarks.speed [PART...] [--seconds 30] [--raw DIR]

Run it on a quiet machine. The signal is simulated, except for `datasets`, which needs wisdm2019 as
downloaded (--raw). benchmarks.fleet times the collector, the reports and the page.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import wristline
from benchmarks import baseline
from benchmarks.live import WRISTLINE, ble_wrists, measure, pushed_wrists, serial_wrists
from wristline.demo.simulated import SimulatedCourier
from wristline_inference.model import ActivityModel
from wristline_ingest.recordings import RecordingWriter

DAY_S = 86_400


def row(work, ours, yardstick="", ratio=None, target=""):
    print(
        f"| {work} | {ours} | {yardstick} | {'' if ratio is None else f'{ratio:.2f}'} | {target} |",
        flush=True,
    )


def describe(figures):
    return (
        f"{figures.cpu_us:.0f} µs, {figures.core_share:.1%} of a core, {figures.memory_mb:.0f} MB, "
        f"{figures.delivered:.2%} of states, p99 {figures.latency_p99_ms:.0f} ms"
    )


def gateway(folder, args):
    model = str(folder / "published.onnx")
    exporter = multiprocessing.get_context("spawn").Process(
        target=baseline.write_published_model, args=(model,)
    )
    exporter.start()
    exporter.join()
    ours = {}
    for count, target in ((150, "0.10; p99 250 ms"), (1, "1.00; 120 MB")):
        theirs = measure(serial_wrists, count, args.seconds, baseline_model=model)
        ours[count] = measure(serial_wrists, count, args.seconds)
        yardstick = f"baseline {theirs.cpu_us:.0f} µs, {theirs.memory_mb:.0f} MB"
        row(f"{count} serial", describe(ours[count]), yardstick, ours[count].cpu_us / theirs.cpu_us, target)
    row(
        "1,000 serial", describe(measure(serial_wrists, 1000, args.seconds)), target="all states; 35%; 200 MB"
    )
    detail = measure(serial_wrists, 150, args.seconds, ["--detail"])
    row("150 serial, `--detail`", describe(detail), "without", detail.cpu_us / ours[150].cpu_us, "2.00")


def radio(_, args):
    row("20 BLE, WitMotion at 50 Hz", describe(measure(ble_wrists, 20, args.seconds)))
    row("50 pushed over HTTP at 50 Hz", describe(measure(pushed_wrists, 50, args.seconds)))


def command(*words, repeats=1):
    """The best wall time in seconds, and the peak memory in MB."""
    best_s, peak_mb = np.inf, 0
    for _ in range(repeats):
        begin = time.perf_counter()
        process = subprocess.Popen(
            [*WRISTLINE, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        # Read from /proc, because the peak in getrusage starts at that of the parent.
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_mb = int(status.partition("VmHWM:")[2].split()[0]) / 1000 if "VmHWM" in status else peak_mb
            time.sleep(0.005)
        if process.returncode:
            sys.exit(f"wristline {words} failed")
        best_s = min(best_s, time.perf_counter() - begin)
    return best_s, peak_mb


def timed(work):
    begin = time.perf_counter()
    work()
    return time.perf_counter() - begin


def write_shift(path, seconds):
    courier = SimulatedCourier(1)
    with RecordingWriter(path) as writer:
        for start_s in range(0, seconds, 600):
            writer.write(courier.samples(start_s, min(start_s + 600, seconds)))
    return path


def files(folder, _):
    import pandas

    minute, day, ten_days = (write_shift(folder / f"{s}.csv", s) for s in (60, DAY_S, 10 * DAY_S))
    row("`--help`", f"{command('--help', repeats=5)[0]:.2f} s", target="0.2 s")
    row("`classify`, one minute", f"{command('classify', minute, repeats=5)[0]:.2f} s", target="1 s")

    read_s = min(timed(lambda: pandas.read_csv(day)) for _ in range(2))
    values, model = pandas.read_csv(day).to_numpy(np.float32)[:, 1:].copy(), ActivityModel.load()
    windows = np.lib.stride_tricks.sliding_window_view(values, (50, 6))[::25, 0].copy()
    model_s = min(timed(lambda: model.predict(windows)) for _ in range(2))
    yardstick = f"`read_csv` {read_s:.1f} s + model {model_s:.1f} s"
    for form in ("table", "jsonl"):
        day_s, day_mb = command("classify", day, "--format", form, repeats=2)
        row(
            f"`classify`, 24 h, {form}",
            f"{day_s:.1f} s, {day_mb:.0f} MB",
            yardstick,
            day_s / (read_s + model_s),
            "2.00",
        )
    long_s, long_mb = command("classify", ten_days, "--format", "jsonl")
    row(
        "`classify`, 240 h, jsonl",
        f"{long_s:.1f} s, {long_mb:.0f} MB",
        "memory at 24 h",
        long_mb / day_mb,
        "flat",
    )
    detail_s, _ = command("classify", day, "--format", "jsonl", "--detail")
    row("`classify --detail`, 24 h", f"{detail_s:.1f} s", "without", detail_s / day_s)
    sizes = [command("inspect", path) for path in (minute, day, ten_days)]
    row("`inspect`, 1 min; 24 h; 240 h", "; ".join(f"{s:.1f} s, {mb:.0f} MB" for s, mb in sizes))

    stream = wristline.Stream(rate=25)
    chunks_s = timed(lambda: [stream.push(chunk) for chunk in np.array_split(values, 100)])
    row("`Stream.push`, 24 h in 100 chunks", f"{chunks_s:.1f} s", "`classify`", chunks_s / day_s, "2.00")
    for rate_hz in (25, 50):
        stream, samples = wristline.Stream(rate=rate_hz), values[:50_000].repeat(rate_hz // 25, axis=0)
        each_us = timed(lambda push=stream.push, samples=samples: [push(sample) for sample in samples])
        row(
            f"`Stream.push`, single samples at {rate_hz} Hz",
            f"{each_us / len(samples) * 1e6:.1f} µs a call",
            target="20 µs",
        )


def datasets(folder, args):
    if args.raw:
        import_s, import_mb = command("dataset", "import", "wisdm2019", args.raw, "--out", folder / "wisdm")
        hours = sum(len(wristline.classify(path)) for path in folder.glob("wisdm/*/*.parquet")) / 3600
        row(f"`dataset import`, wisdm2019 ({hours:.0f} h)", f"{import_s:.1f} s, {import_mb:.0f} MB")
        row("`evaluate` on it", "{:.1f} s, {:.0f} MB".format(*command("evaluate", folder / "wisdm")))
        command("train", folder / "wisdm", "--epochs", 1, "--out", folder / "model.onnx")
        share = re.search(r"(\d+)% of it in drawing batches", (folder / "model.card.md").read_text())
        row("`train`, one epoch on it", "input pipeline", "the whole step", int(share[1]) / 100, "0.20")


PARTS = {part.__name__: part for part in (gateway, radio, files, datasets)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seconds", type=int, default=30, help="how long each live case is measured")
    parser.add_argument("--raw", help="the folder of wisdm2019 as downloaded")
    arguments = parser.parse_args()
    print("| work | wristline | yardstick | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts or PARTS:
            PARTS[name](Path(scratch), arguments)

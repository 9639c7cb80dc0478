"""Simulated BLE sensors. They share no code with the decoders, and stream only when asked correctly."""
# ruff: noqa: RUF012

import json
import struct
import time

import numpy as np

G = 9.80665
BATTERY = "00002a19-0000-1000-8000-00805f9b34fb"
BATTERY_SERVICE = {"0000180f-0000-1000-8000-00805f9b34fb": {BATTERY: ["read"]}}


class RefusedError(Exception):
    """The name of a BlueZ error, and its text."""


def swing(times):
    """A simulated arm, in SI units: (n,) seconds to (n, 6)."""
    phase = 2 * np.pi * 0.9 * np.asarray(times)[:, None] + np.arange(6)
    return np.sin(phase) * [2, 1.5, 1, 0.5, 1, 2] + [G, 0, 0, 0, 0, 0]


def looped(samples):
    """A recording as a signal like `swing`."""
    known = samples.times - samples.times[0]
    return lambda times: np.array([np.interp(times % known[-1], known, axis) for axis in samples.values.T]).T


def counts(values, per_g, per_degree):
    return (
        np.round(values * ([per_g / G] * 3 + [np.degrees(per_degree)] * 3)).clip(-32768, 32767).astype("<i2")
    )


class Peripheral:
    name = "Kettle"
    advertises, services = [], BATTERY_SERVICE
    rate_hz, batch = 50, 1

    def __init__(self, number=0, signal=swing):
        self.address = f"C4:11:22:33:{number >> 8:02X}:{number & 255:02X}"
        self.signal = signal
        self.readable = {BATTERY: bytes([77])}
        self.in_range, self.muted = True, False
        self.needs_pairing, self.accepts_pairing = False, True
        self.path, self.subscribed = None, {}
        self.connections, self.written, self.outbox = 0, [], []
        self.first_sample_at = self._started = None

    def connect(self, path):
        self.path, self._started, self.muted = path, None, False
        self.connections += 1

    def pair(self):
        if not self.accepts_pairing:
            raise RefusedError("AuthenticationFailed", "Authentication Failed")
        self.needs_pairing = False

    def subscribe(self, uuid, path):
        self.subscribed[uuid] = path

    def write(self, uuid, data, kind):
        if self.needs_pairing:
            raise RefusedError("Failed", "Operation failed with ATT error: 0x05")
        flags = next(service[uuid] for service in self.services.values() if uuid in service)
        if {"request": "write", "command": "write-without-response"}[kind] not in flags:
            raise RefusedError("NotSupported", "Operation is not supported")
        self.written.append(data)
        self.obey(data)

    def obey(self, command):
        pass

    def stream(self, on=True):
        self._started, self._sent = time.monotonic() if on else None, 0

    def due(self):
        packets, self.outbox = self.outbox, []
        while self._started and self._sent + self.batch <= (time.monotonic() - self._started) * self.rate_hz:
            times = (self._sent + np.arange(self.batch)) / self.rate_hz
            self._sent += self.batch
            self.first_sample_at = self.first_sample_at or time.time()
            packets += [] if self.muted else self.encode(times, self.signal(times))
        return packets


class WitMotion(Peripheral):
    name = "WT901BLE68"
    SERVICE, NOTIFY, WRITE = (f"0000ffe{digit}-0000-1000-8000-00805f9a34fb" for digit in "549")
    services = {SERVICE: {NOTIFY: ["notify"], WRITE: ["write-without-response"]}}
    rate_hz, unlocked, padding = 10, False, 6

    def subscribe(self, uuid, path):
        super().subscribe(uuid, path)
        self.stream()

    def obey(self, command):
        if command == bytes.fromhex("ffaa6988b5"):
            self.unlocked = True
        elif command == bytes.fromhex("ffaa030800") and self.unlocked:
            self.rate_hz, self.batch = 50, 2
            self.stream()
        elif command == bytes.fromhex("ffaa276400"):
            self.outbox.append((self.NOTIFY, bytes.fromhex("557164008101") + bytes(14)))

    def encode(self, times, values):
        frames = [b"\x55\x61" + row.tobytes() + bytes(self.padding) for row in counts(values, 2048, 16.384)]
        return [(self.NOTIFY, b"".join(frames))]


def polar_frame(sensor, kind, end_ns, rows, block=8):
    frame = struct.pack("<BQB3h", sensor, end_ns, kind, *rows[0])
    deltas = np.diff(np.array(rows, int), axis=0)
    for at in range(0, len(deltas), block):
        part = deltas[at : at + block].ravel().tolist()
        bits = max(abs(delta) for delta in part).bit_length() + 1
        packed = sum(delta % 2**bits << bits * index for index, delta in enumerate(part))
        frame += bytes([bits, len(part) // 3]) + packed.to_bytes((bits * len(part) + 7) // 8, "little")
    return frame


class Polar(Peripheral):
    name = "Polar Sense 0A1B2C3D"
    SERVICE, CONTROL, DATA = (f"fb005c8{digit}-02e7-f387-1cad-8acd2d8df0c8" for digit in "012")
    services = {SERVICE: {CONTROL: ["read", "write", "indicate"], DATA: ["notify"]}} | BATTERY_SERVICE
    STARTS = (
        bytes.fromhex("0202000134000101100002010800040103"),
        bytes.fromhex("020500013400010110000201d007040103"),
    )
    rate_hz, status, left_running = 52, 0, ()

    def connect(self, path):
        super().connect(path)
        self.readable[self.CONTROL] = b"\x0f\x6e\x02"
        self.running = {sensor: [] for sensor in self.left_running}

    def obey(self, command):
        code, sensor = command[:2]
        status, parameters = self.status, b""
        if code == 3:
            self.running.pop(sensor, None)
        elif command not in self.STARTS or len(self.subscribed) < 2:
            status = 5
        elif sensor in self.running:
            status = 6
        elif not status:
            self.running[sensor] = []
            parameters = struct.pack("<BBf", 5, 1, 0.07) if sensor == 5 else b""
            if not self._started:
                self.stream()
        header = bytes([0xF0, code, sensor, status])
        if parameters:
            self.outbox.append((self.CONTROL, header + b"\x01" + parameters[:3]))
        self.outbox.append((self.CONTROL, header + b"\x00" + parameters[3:]))

    def encode(self, times, values):
        row, packets = counts(values, 1000, 1 / 0.07)[0], []
        for sensor, rows in self.running.items():
            rows.append(row[:3] if sensor == 2 else row[3:])
            if len(rows) == (37 if sensor == 2 else 55):
                end_ns = 599616000 * 10**9 + round(times[0] * 1e9)
                packets.append((self.DATA, polar_frame(sensor, 0x81 if sensor == 2 else 0x80, end_ns, rows)))
                rows.clear()
        return packets


class MetaMotion(Peripheral):
    """The R, with a BMI160."""

    name = "Left wrist"
    SERVICE, COMMAND, NOTIFY = (f"326a900{digit}-85cb-9195-d9dd-464cfbbae75a" for digit in "016")
    advertises = [SERVICE]
    services = {SERVICE: {COMMAND: ["write-without-response", "write"], NOTIFY: ["notify"]}}
    replies = ("03800101", "13800001", "11800003", "118c633410")
    start = "03032708 13032700 031c01 130701 03020100 030101 13020100 130101"
    batch = 3

    def obey(self, command):
        self.outbox += [(self.NOTIFY, bytes.fromhex(r)) for r in self.replies if r[:4] == command.hex()]
        if [each.hex() for each in self.written[-8:]] == self.start.split():
            self.stream()
        elif command == b"\x03\x01\x00":
            self.stream(on=False)

    def encode(self, times, values):
        rows, (accel, gyro) = counts(values, 4096, 16.4), self.start.split()[2:4]
        parts = (accel, rows[:, :3]), (gyro, rows[:, 3:])
        return [(self.NOTIFY, bytes.fromhex(header[:4]) + part.tobytes()) for header, part in parts]


class MetaMotionS(MetaMotion):
    replies = ("03800400", "13800100", "11800003", "118c633410")
    start = "0303a702 13032700 030501 130501 03020100 030101 13020100 130101"


class Movesense(Peripheral):
    name = "Movesense 000000000001"
    SERVICE, COMMAND, DATA = (f"3480{part}-7185-4d5d-b431-630e7050e8f0" for part in ("2252", "0001", "0002"))
    services = {SERVICE: {COMMAND: ["write"], DATA: ["notify"]}}
    rate_hz, batch, status, mtu = 26, 2, 200, 161

    def obey(self, command):
        code, reference = command[:2]
        if code == 1 and command[2:] == b"/Meas/IMU6/26\0":
            self.reference = reference
            if self.status:
                self.outbox.append((self.DATA, struct.pack("<BBH", 1, reference, self.status)))
            self.stream(on=self.status in (200, None))
        elif code == 4 and command[2:] == b"/System/Energy/Level\0":
            self.outbox.append((self.DATA, struct.pack("<BBHB", 1, reference, 200, 87)))

    def encode(self, times, values):
        stamp = (2**32 - 1500 + round(times[0] * 1000)) % 2**32  # wraps soon after the start
        payload = np.concatenate([values[:, :3], np.degrees(values[:, 3:])]).astype("<f4").tobytes()
        return [(self.DATA, (struct.pack("<BBI", 2, self.reference, stamp) + payload)[: self.mtu - 3])]


class Uart(Peripheral):
    """A sketch that prints g and deg/s over the Nordic UART Service."""

    name = "Feather"
    SERVICE, WRITE, NOTIFY = (f"6e40000{digit}-b5a3-f393-e0a9-e50e24dcca9e" for digit in "123")
    advertises = [SERVICE]
    services = {SERVICE: {WRITE: ["write"], NOTIFY: ["notify"]}} | BATTERY_SERVICE
    rate_hz, form, piece = 25, b"%.3f,%.3f,%.3f,%.2f,%.2f,%.2f\r\n", 20

    def subscribe(self, uuid, path):
        super().subscribe(uuid, path)
        self.stream()

    def encode(self, times, values):
        line = self.form % (*values[0, :3] / G, *np.degrees(values[0, 3:]))[: self.form.count(b"%")]
        return [(self.NOTIFY, line[at : at + self.piece]) for at in range(0, len(line), self.piece)]


class Bangle(Uart):
    name = "Bangle.js 4a5b"
    rate_hz, form = 12.5, b"%.3f,%.3f,%.3f\r\n"
    subscribe = Peripheral.subscribe

    def obey(self, command):
        assert len(command) <= 20
        if command.endswith(b"\n"):
            self.stream(on=b"Bangle.on('accel'" in b"".join(self.written).split(b"\n")[-2])


PERIPHERALS = {
    "witmotion": WitMotion,
    "polar": Polar,
    "metamotion": MetaMotion,
    "metamotion-s": MetaMotionS,
    "movesense": Movesense,
    "text": Uart,
    "bangle": Bangle,
}


def watch_message(number, start_unix, signal=swing, device="phone-1", session="recording-1"):
    """Second `number` of a recording as Sensor Logger pushes it from an Apple Watch, in g."""
    payload = []
    for index, row in enumerate(signal(number + np.arange(50) / 50)):
        parts = {"acceleration": row[:3] / -G + [1, 0, 0], "gravity": [-1, 0, 0], "rotationRate": row[3:]}
        values = {name + axis: part[at] for name, part in parts.items() for at, axis in enumerate("XYZ")}
        time_ns = (start_unix + number) * 10**9 + index * 20_000_000
        payload.append({"name": "wrist motion", "time": time_ns, "values": values})
    return json.dumps(
        {"messageId": number, "sessionId": session, "deviceId": device, "payload": payload}
    ).encode()

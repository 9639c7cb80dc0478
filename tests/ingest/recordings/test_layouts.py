"""Columns, sensors and gravity, in the layouts of apps and hobbyists."""

import json

import cbor2
import numpy as np
import pytest

from tests.support.forms import WRIST, assert_same, orientation, read_text, table, turning_wrist
from wristline_ingest.errors import IngestError
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.samples import G

T, V = WRIST.times, WRIST.values
ACCEL, GYRO = V[:, :3], V[:, 3:]
TURNED = orientation(T)
GRAVITY = TURNED.inv().apply([0, 0, G])
OTHER = turning_wrist(turn=-0.4).values * np.array([-1, 1, -1, -1, 1, -1], np.float32)


def axes(pattern, letters="xyz"):
    return ",".join(pattern.replace("#", letter).replace("@", letter.upper()) for letter in letters)


@pytest.mark.parametrize(
    ("time", "accel", "gyro"),
    [
        ("Time (s)", "Acceleration # (m/s^2)", "Gyroscope # (rad/s)"),
        ("t", "a_#", "w_#"),
        ("ts", "Ac@", "Gy@"),
        ("TIMESTAMP", "ACC@", "GYRO@"),
        ("timestamp", "#_acc", "#_gyro"),
        ("seconds", "#acc", "#gyro"),
        ("%time", "field.linear_acceleration.#", "field.angular_velocity.#"),
        ("#timestamp [s]", "a_RS_S_# [m s^-2]", "w_RS_S_# [rad s^-1]"),
        ("time_s", "accel_#_mps2", "gyro_#_rad_s"),
        ("elapsed_sec", "a#_ms2", "g#_rads"),
        ("Zeit", "Beschleunigung @", "Drehrate @"),
        ("tiempo", "aceleración_#", "giro_#"),
        ("时间", "@轴加速度", "@轴角速度"),
        ("Time", "Accelerometer (@)", "Gyroscope (@)"),
        ("Time", "MPU6050 Accel @", "MPU6050 Gyro @"),
        ("Time", "@ (m/s²)", "@ (rad/s)"),
        ("Time", "#", "#"),
        ("Time", "#", "gyro_#"),
    ],
)
def test_names(tmp_path, time, accel, gyro):
    assert_same(read_text(tmp_path, table(f"{time},{axes(accel)},{axes(gyro)}", T, V))[1], WRIST)


@pytest.mark.parametrize(
    "decoy", ["mag_#", "m#", "Angle@(°)", "angular_acceleration_#", "vel_#", "gyro_bias_#", "user_acc_#"]
)
def test_other_triples_are_not_mistaken(tmp_path, decoy):
    contents = table(f"time,{axes(decoy)},{axes('acc_#')},{axes('gyro_#')}", T, ACCEL - GRAVITY, V)
    assert_same(read_text(tmp_path, contents)[1], WRIST)


@pytest.mark.parametrize(
    ("above", "row"),
    [
        (
            "Adafruit MPU6050 test!\nMPU6050 Found!\n\n",
            "AccelX:{},AccelY:{},AccelZ:{}, GyroX:{},GyroY:{},GyroZ:{}",
        ),
        ("Initializing I2C devices...\n", "a/g:\t{}\t{}\t{}\t{}\t{}\t{}"),
        ("IMU is ready\n", "{} {} {} {} {} {} "),
        ("", "gx={3} gy={4} gz={5} ax={0} ay={1} az={2}"),
        ("", "ax: {} | ay: {} | az: {} | gx: {} | gy: {} | gz: {}"),
        ("", "[{}, {}, {}, {}, {}, {}]"),
        ("", "{},{},{},{},{},{},"),
        ("0.1,0.2,0.3,0.4,0.5,0.6\ngx,gy,gz,ax,ay,az\n", "{3},{4},{5},{0},{1},{2}"),
        ("0,1,2,3,4,5\n", "{},{},{},{},{},{}"),
        ("# ax ay az gx gy gz\n", "{} {} {} {} {} {}"),
        ("ax,ay,az,gx,gy,gz\n", "{} m/s^2,{} m/s^2,{} m/s^2,{} rad/s,{} rad/s,{} rad/s"),
    ],
)
def test_what_sketches_print(tmp_path, above, row):
    rows = "".join(row.format(*(f"{value:.4f}" for value in values)) + "\r\n" for values in V)
    assert_same(read_text(tmp_path, above + rows, rate_hz=50)[1], WRIST)


def test_names_in_two_rows(tmp_path):
    assert_same(
        read_text(tmp_path, table(",Gyroscope,,,Accelerometer,,\ntime,x,y,z,x,y,z", T, GYRO, ACCEL))[1], WRIST
    )


def test_the_acceleration_that_has_gravity_is_preferred(tmp_path):
    header = f"time,{axes('a#')},{axes('gF#')},{axes('w#')}"  # Physics Toolbox
    assert_same(read_text(tmp_path, table(header, T, ACCEL - GRAVITY, ACCEL / G, GYRO))[1], WRIST)


def test_unknown_names_need_the_columns(tmp_path):
    contents = table("when,p,q,r,s,u,v", T, GYRO, ACCEL)
    with pytest.raises(IngestError, match=r"when, p, q.*--columns"):
        read_text(tmp_path, contents)
    assert_same(read_text(tmp_path, contents, columns="time,gx,gy,gz,ax,ay,az")[1], WRIST)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (table("", T, V, ACCEL), "9 columns that could be axes"),
        (table("time,ax,ay,gx,gy,gz", T, V[:, 1:]), "no third axis"),
        (table("time,ax,ay,az,gx,gy,gz", T, V).replace(".", ","), "decimal commas need another separator"),
        (table("time,ax (g),ay (g),az (mg)", T, ACCEL), "differ in unit"),
        (table(f"time,{axes('gyro_#')}", T, GYRO), "no acceleration"),
        (table("ax,ay,az", ACCEL), "--rate"),
    ],
    ids=range(6),
)
def test_what_is_ambiguous_or_missing_is_named(tmp_path, contents, message):
    with pytest.raises(IngestError, match=message):
        read_text(tmp_path, contents)


def interleaved(header, tags=None):
    columns = [T.repeat(2), np.stack([V, OTHER], axis=1).reshape(-1, 6)]
    return table(header, *columns, *([np.tile(tags, len(T))] if tags else []))


@pytest.mark.parametrize(
    "contents",
    [
        interleaved("time,ax,ay,az,gx,gy,gz,Device name", ["left", "right"]),
        interleaved("time,ax,ay,az,gx,gy,gz,band", ["left", "right"]),
        interleaved("", ["left", "right"]),
        table(
            ",".join(["time", *map(axes, ("left_acc_#", "left_gyr_#", "right_acc_#", "right_gyr_#"))]),
            T,
            V,
            OTHER,
        ),
        table(
            "time,ax,ay,az,gx,gy,gz,subject",
            np.tile(T, 2),
            np.vstack([OTHER, V]),
            np.repeat(["right", "left"], len(T)),
        ),
    ],
    ids=["named column", "any column", "no header", "side by side", "one after the other"],
)
def test_several_sensors_are_never_one_wrist(tmp_path, contents):
    with pytest.raises(IngestError, match=r"2 sensors.*'left'.*--sensor"):
        read_text(tmp_path, contents)
    assert_same(read_text(tmp_path, contents, sensor="LEFT")[1], WRIST)
    with pytest.raises(IngestError, match="matches 0"):
        read_text(tmp_path, contents, sensor="ankle")


def test_sensors_that_alternate_without_a_name_are_refused(tmp_path):
    with pytest.raises(IngestError, match="alternate between sensors"):
        read_text(tmp_path, interleaved("time,ax,ay,az,gx,gy,gz"))


def test_witmotion_for_the_pc(tmp_path):
    header = f"时间,设备名称,片上时间(),{axes('加速度@(g)')},{axes('角速度@(°/s)')},{axes('角度@(°)')}"
    times = [f" 13:47:{10 + time:06.3f},COM5, 2085-97-42 00:11:248:-050" for time in T]
    rows = table("", times, ACCEL / G, np.degrees(GYRO), GYRO, sep=", ").replace("\n", ",\n")
    recording, read = read_text(tmp_path, f"\ufeff{header}\n{rows}")
    assert recording.format.name == "witmotion"
    assert_same(read, WRIST)


MICROS = (T * 1e6).round().astype(int)
FREE = TURNED.apply(ACCEL) - [0, 0, G]


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (axes("Quat_@", "wxyz"), TURNED.as_quat()[:, [3, 0, 1, 2]]),
        (axes("Euler_@"), TURNED.as_euler("xyz", degrees=True)),
    ],
    ids=["quaternion", "euler"],
)
def test_movella_free_acceleration_gets_its_gravity_back(tmp_path, names, values):
    header = f"SampleTimeFine,{names},{axes('FreeAcc_@')},{axes('Gyr_@')}"
    assert_same(read_text(tmp_path, table(header, MICROS, values, FREE, np.degrees(GYRO)))[1], WRIST)


def test_movella_increments(tmp_path):
    header = f"SampleTimeFine,{axes('dq_@', 'wxyz')},dv[1],dv[2],dv[3]"
    assert_same(read_text(tmp_path, table(header, MICROS, np.ones(len(T)), GYRO / 100, ACCEL / 50))[1], WRIST)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("Linear Accelerometer.csv", f"Time (s),{axes('@ (m/s^2)')}"),
        ("dot.csv", f"time,{axes('FreeAcc_@')}"),
        ("log.csv", f"time,{axes('a#')}"),
    ],
)
def test_acceleration_without_gravity_is_refused(tmp_path, name, header):
    with pytest.raises(IngestError, match=r"gravity (has|seems to have) been removed"):
        read_text(tmp_path, table(header, T, ACCEL - GRAVITY), name)


def sensor_logger(folder, platform="android", **files):
    folder.mkdir(exist_ok=True)
    (folder / "Metadata.csv").write_text(
        f"version,device name,platform,sampleRateMs\n3,phone,{platform},20|20|20|20\n"
    )
    (folder / "Annotation.csv").touch()
    for name, values in files.items():
        names = "qz,qy,qx,qw" if values.shape[1] == 4 else "z,y,x"
        columns = values[:, [2, 1, 0, 3][: values.shape[1]]]
        (folder / f"{name}.csv").write_text(
            table(f"time,seconds_elapsed,{names}", MICROS * 1000 + 18 * 10**17, T, columns)
        )
    return folder


@pytest.mark.parametrize(
    "files",
    [
        {"TotalAcceleration": ACCEL},
        {"AccelerometerUncalibrated": ACCEL / G},
        {"Gravity": GRAVITY, "AccelerometerUncalibrated": ACCEL + 1},
        {"Orientation": TURNED.as_quat()},
    ],
    ids=lambda files: next(iter(files)),
)
def test_sensor_logger_folders(tmp_path, files):
    others = {"Magnetometer": OTHER[:, :3] * 5, "GyroscopeUncalibrated": GYRO + 0.1}
    sensor_logger(tmp_path, Accelerometer=ACCEL - GRAVITY, Gyroscope=GYRO, **others, **files)
    for path in (tmp_path, tmp_path / "Accelerometer.csv", tmp_path / "Gyroscope.csv"):
        assert_same(open_recording(path).read(), WRIST)


def test_a_watch_is_preferred_to_its_phone(tmp_path):
    watch = {"WatchAccelerometer": ACCEL - GRAVITY, "WatchTotalAcceleration": ACCEL, "WatchGyroscope": GYRO}
    sensor_logger(tmp_path, TotalAcceleration=OTHER[:, :3], Gyroscope=OTHER[:, 3:], **watch)
    assert_same(open_recording(tmp_path).read(), WRIST)
    phone = open_recording(tmp_path, ReadOptions(sensor="TotalAcceleration.csv")).read()
    np.testing.assert_allclose(phone.values, OTHER, atol=1e-4)


def test_a_folder_of_recordings_asks_which(tmp_path):
    for day, values in (("monday", V), ("tuesday", OTHER)):
        sensor_logger(tmp_path / day, TotalAcceleration=values[:, :3], Gyroscope=values[:, 3:])
    with pytest.raises(IngestError, match="--sensor"):
        open_recording(tmp_path)
    assert_same(open_recording(tmp_path, ReadOptions(sensor="monday")).read(), WRIST)


def test_one_columns_flag_serves_both_files_of_a_pair(tmp_path):
    (tmp_path / "1_gyro.txt").write_text(table("", [7] * len(T), T, GYRO))
    _, read = read_text(tmp_path, table("", [7] * len(T), T, ACCEL), "1_accel.txt", columns="-,time,ax,ay,az")
    assert_same(read, WRIST)


def test_a_gyroscope_file_that_stops_early_leaves_zeros_and_a_warning(tmp_path):
    (tmp_path / "gyro.csv").write_text(table("time,x,y,z", T[:1000], GYRO[:1000]))
    recording, read = read_text(tmp_path, table("time,x,y,z", T, ACCEL), "accel.csv")
    np.testing.assert_allclose(read.values[:1000], V[:1000], atol=1e-4)
    assert not read.values[1010:, 3:].any()
    assert "gyroscope does not cover" in recording.warnings[0]


@pytest.mark.parametrize(
    ("name", "dump"), [("clip.json", lambda d: json.dumps(d, indent=1).encode()), ("clip.cbor", cbor2.dumps)]
)
def test_edge_impulse_documents(tmp_path, name, dump):
    sensors = [{"name": name, "units": "N/A"} for name in f"{axes('acc@')},{axes('gyr@')}".split(",")]
    (tmp_path / name).write_bytes(
        dump({"payload": {"interval_ms": 20, "sensors": sensors, "values": V.tolist()}})
    )
    assert_same(open_recording(tmp_path / name).read(), WRIST)


def test_labels_are_the_same_in_any_case_and_spacing(tmp_path):
    labels = np.resize(["walk", " Walk ", "WALK", "Sit | Other", ""], len(T))
    _, read = read_text(tmp_path, table("time,ax,ay,az,gx,gy,gz,Label", T, V, labels))
    assert read.labels[:5].tolist() == ["walk", "walk", "walk", "sit|other", ""]

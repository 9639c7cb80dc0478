"""Names the app that wrote a table, for the few facts that its columns do not state."""

import re
from dataclasses import dataclass

from wristline_ingest.recordings.tables.cells import texts
from wristline_ingest.recordings.tables.table import ParquetTable, Table


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    header: str = ""
    """Found in the lower-case column names, joined by commas, or in the first row where there are none."""
    accel_unit: str | None = None
    gyro_unit: str | None = None


PLAIN = Format("plain", r"^time,ax,ay,az(,gx,gy,gz)?(,label)?$", "m/s2", "rad/s")
_FORMATS = (
    PLAIN,
    Format("sensor_logger_wrist", r"seconds_elapsed.*rotationratex", gyro_unit="rad/s"),
    Format("sensor_logger_folder", r"seconds_elapsed", gyro_unit="rad/s"),
    Format("metabase", r"epoch? \(ms\).*x-axis"),
    Format("witmotion", r"asx\(|chip time|片上时间|设备名称"),
    Format("sensorlog", r"loggingtime|timestamp_sincereboot"),
    Format("movella_dot", r"sampletimefine", "m/s2", "deg/s"),
    Format("shimmer", r"_accel_(ln|wr)_x"),
    Format("polar_sensor_logger", r"phone timestamp"),
    Format("phyphox", r"^time \(s\),([a-z ]+ )?x \((m/s\^2|rad/s)\)"),
    Format("edge_impulse_csv", r"^timestamp,accx,accy,accz"),
    Format("axivity_ax6", r"^time,accel-x \(g\)|^\d{4}-\d\d-\d\d [\d:.]+(,-?\d+\.\d{6}){3}", "g", "deg/s"),
    Format("arduino_serial", r"^ax,ay,az(,gx,gy,gz)?$|^gx,gy,gz,ax,ay,az$|^[-\d.,]+$"),
)


def format_of(table: Table) -> Format:
    source = table.file.converted_from
    if source == "edge_impulse_json":
        return Format(source)
    cells = table.header or [texts(column[:1])[0] for column in table.head]
    line = ",".join(cells).lower().strip(",")
    other = Format(source or ("parquet" if isinstance(table, ParquetTable) else "csv"))
    found = next((format_ for format_ in _FORMATS if re.search(format_.header, line)), other)
    if source == "json" and found.name.startswith("sensor_logger"):
        return Format("sensor_logger_json", gyro_unit=found.gyro_unit)
    return found

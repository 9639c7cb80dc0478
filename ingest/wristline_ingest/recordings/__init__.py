"""Reads recordings in the forms that people have, and writes plain ones."""

from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.recording import Recording, open_recording
from wristline_ingest.recordings.writer import RecordingWriter, write_recording

__all__ = ["ReadOptions", "Recording", "RecordingWriter", "open_recording", "write_recording"]

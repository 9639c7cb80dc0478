"""The one loader of model files: an ONNX graph that carries its own description as JSON metadata."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from wristline_inference.errors import InferenceError

METADATA_KEY = "wristline"
FORMAT = 1
MAX_BYTES = 200 * 2**20
MAX_CLASSES = 200
SHIPPED = Path(__file__).parent / "models"

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class Metadata(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    """What every model says of itself. Each kind is a subclass with a `tag` and fields of its own."""

    MADE_BY: ClassVar[str] = "wristline train"
    """The command that writes this kind, for error messages."""

    format: int = FORMAT
    id: Name
    classes: Annotated[tuple[Name, ...], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]


class _Heading(msgspec.Struct):
    kind: str
    format: int


M = TypeVar("M", bound=Metadata)


@dataclass(frozen=True, slots=True)
class ModelFile(Generic[M]):
    path: Path
    metadata: M
    session: Any

    @classmethod
    def open(cls, path: Path, kind: type[M]) -> Self:
        session = _start_session(path)
        text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        way_out = f"Use a file written by `{kind.MADE_BY}`."
        if text is None:
            raise InferenceError(f"{path} is an ONNX file without wristline's metadata. {way_out}")
        try:
            heading, wanted = msgspec.json.decode(text, type=_Heading), kind.__struct_config__.tag
            if heading.kind != wanted:
                raise InferenceError(f"{path} is of kind {heading.kind!r}, not {wanted!r}. {way_out}")
            if heading.format != FORMAT:
                raise InferenceError(
                    f"{path} has format version {heading.format}, and this wristline reads {FORMAT}. "
                    "Upgrade wristline, or train the model again."
                )
            metadata = msgspec.json.decode(text, type=kind)
        except msgspec.DecodeError as error:
            raise InferenceError(f"{path} has damaged metadata: {error}. {way_out}") from error
        if len(set(metadata.classes)) != len(metadata.classes):
            raise InferenceError(f"{path} names a class twice. {way_out}")
        return cls(path, metadata, session)

    def run(self, **inputs: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        outputs: list[NDArray[np.float32]] = self.session.run(None, inputs)
        return outputs

    def try_out(self, inputs: dict[str, NDArray[np.float32]], shapes: list[tuple[int, ...]]) -> None:
        """Refuse, at load time, a graph that does not answer `inputs` with finite outputs of `shapes`."""
        way_out = f"Train it again with `{self.metadata.MADE_BY}`."
        try:
            outputs = self.run(**inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class
            taken = ", ".join(f"{each.name} {each.shape}" for each in self.session.get_inputs())
            given = ", ".join(f"{name} {list(value.shape)}" for name, value in inputs.items())
            raise InferenceError(f"{self.path} takes {taken}, and fails on {given}. {way_out}") from error
        found = [np.shape(output) for output in outputs]
        if found != shapes:
            raise InferenceError(f"{self.path} answers in shapes {found}, not {shapes}. {way_out}")
        if not all(np.isfinite(output).all() for output in outputs):
            raise InferenceError(f"{self.path} answers with values that are not numbers. {way_out}")


def _start_session(path: Path) -> Any:
    if not path.is_file():
        raise InferenceError(f"There is no model file at {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise InferenceError(f"{path} is over {MAX_BYTES >> 20} MB, so it is no wristline model.")
    options = onnxruntime.SessionOptions()
    # A pool would spin between batches, and costs more than it gains on networks this small.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    content = path.read_bytes()
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        reason = str(error).splitlines()[0].rpartition(" : ")[2].rstrip(".")
        raise InferenceError(
            f"{path} is not a usable ONNX file ({reason}). Copy it again, or train it again."
        ) from error

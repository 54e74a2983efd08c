"""What a controller and a site say to each other: a line of JSON, then perhaps a piece of a file.

The controller asks and the site answers. Every question may be asked again, so any message may be lost.
"""

from typing import Annotated, Literal
from urllib.parse import quote
from zlib import crc32

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

VERSION = 1
PIECE = 64 * 1024
STUDY_LIMIT = 16_000_000
RESULT_LIMIT = 1_000_000_000


def printable(text: str) -> str:
    """Text from afar, fit for a terminal."""
    return "".join(character if character.isprintable() else " " for character in text[:2000])


def check_name(name: str) -> str:
    if not name.isprintable() or not 0 < len(name) <= 60 or name != name.strip():
        raise ValueError("a site's name is 1 to 60 printable characters, with no space at either end")
    return name


def topics(site: str) -> tuple[str, str]:
    """Of requests and of replies. Whatever its name, a site is one level of a topic."""
    base = f"hybridlab/sites/{quote(site, safe='')}"
    return f"{base}/requests", f"{base}/replies"


Text = Annotated[str, AfterValidator(printable)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Kind = Literal["status", "study", "prepare", "run", "outcome", "piece", "stop", "leave"]
Stage = Literal[
    "unknown", "needs study", "busy", "preparing", "waiting", "ready", "declined", "running", "done", "failed"
]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class TwinLaw(Data):
    model_config = ConfigDict(extra="forbid")

    name: str
    parameters: dict[str, float | list[float]]
    along: list[float] | None = None


class Order(Data):
    """One test. Nothing here can name a file or code, or touch a limit."""

    model_config = ConfigDict(extra="forbid")

    campaign: Annotated[str, Field(min_length=1, max_length=200)]
    number: Count
    study: Digest
    parameters: dict[str, float]
    amplitude: Annotated[float, Field(gt=0, le=1)] = 1.0
    twin: dict[str, list[TwinLaw]] = {}
    seed: Annotated[int, Field(ge=0)] = 0
    emulated: dict[str, bool] = {}
    physical: bool
    """What the controller takes the site to be."""
    sender: str = ""
    """Filled in by the site: one run of one controller."""


class Declaration(Data):
    """What a site says of itself."""

    physical: bool
    clock: Text
    specimens: dict[Text, dict[Text, Text]]

    def __str__(self) -> str:
        specimens = (
            f"'{name}'" + (f" (serial number {serial})" if (serial := facts.get("serial_number")) else "")
            for name, facts in self.specimens.items()
        )
        kind = "physical" if self.physical else "emulated"
        return f"{kind}, in {self.clock.replace('-', ' ')}, with {', '.join(specimens) or 'no specimen'}"


class Envelope(Data):
    """What every version of the protocol has."""

    version: int = VERSION
    controller: Annotated[str, Field(max_length=64)]
    sequence: Count
    checksum: int = 0
    refusal: Text = ""


class Question(Envelope):
    kind: Kind
    token: str = ""
    """The site's, which changes with each controller and each restart, so that old questions mean nothing."""
    order: Order | None = None
    attempt: str = ""
    """Names one call of `prepare`, so that its repeats start nothing new."""
    offset: Count = 0
    size: Count = 0


class Answer(Envelope):
    """With the sequence number 0, only the news that something has changed."""

    ledger: str = ""
    """Names the site's folder, which alone knows what has run."""
    token: str = ""
    holder: Literal["you", "another", "nobody"] = "nobody"
    beats: int = 0
    """How many messages the holder has sent."""
    lease: Annotated[float, Field(gt=0)] = 1.0
    declaration: Declaration | None = None
    stage: Stage = "unknown"
    detail: Text = ""
    emulated: bool = False
    """Of a test that is ready: every device says that it is emulated."""
    size: Count = 0
    """Of the result, or of as much of the study as the site has."""
    digest: str = ""


class Unacceptable(ValueError):
    """An intact message that cannot be taken, and whose sender should hear why."""

    def __init__(self, envelope: Envelope, reason: str) -> None:
        super().__init__(reason)
        self.envelope = envelope


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def pack(message: Envelope, body: bytes = b"") -> bytes:
    head = message.model_copy(update={"checksum": crc32(body)}).model_dump_json()
    return head.encode() + b"\n" + body


def unpack[Message: Envelope](model: type[Message], payload: bytes) -> tuple[Message, bytes]:
    """Raises `ValueError` for anything but an intact message of this version."""
    head, _, body = payload.partition(b"\n")
    envelope = Envelope.model_validate_json(head)
    if envelope.version != VERSION:
        versions = f"versions {envelope.version} and {VERSION} of the site protocol"
        raise Unacceptable(envelope, f"the two ends speak {versions}; update the older hybridlab")
    if envelope.checksum != crc32(body):
        raise ValueError("a piece is damaged")
    try:
        return model.model_validate_json(head), body
    except ValidationError as error:
        raise Unacceptable(envelope, f"a message was not understood ({first_fault(error)})") from None

"""A site's side of the conversation. It never waits: whatever takes time is a job of its laboratory."""

import asyncio
import hashlib
import logging
from time import monotonic
from typing import Any, Self

from ...drivers.mqtt import Broker
from ...drivers.mqtt.connection import Connection
from .job import Job, Laboratory
from .lease import Lease
from .ledger import Ledger
from .messages import STUDY_LIMIT, Answer, Order, Question, Unacceptable, pack, topics, unpack

LEASE = 15.0
_PARTING_TIME = 5.0
type Fields = dict[str, Any]
log = logging.getLogger("hybridlab.site")


class Site:
    """Serves while it is open. `lease` is the silence after which another controller may take over."""

    def __init__(
        self, name: str, broker: Broker, laboratory: Laboratory, ledger: Ledger, lease: float = LEASE
    ) -> None:
        self.name, self._laboratory, self._ledger = name, laboratory, ledger
        self._connection = Connection(broker, *topics(name), self._hear)
        self._lease = Lease(lease)
        self._job: Job | None = None
        self._upload, self._closing = bytearray(), False

    async def __aenter__(self) -> Self:
        self._identity = self._ledger.create()
        await self._connection.open()
        self._warden = asyncio.create_task(self._watch_lease())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Stops a running test, whose result stays in the folder."""
        self._closing = True
        self._warden.cancel()
        running = self._job is not None and self._job.stage == "running"
        if self._job:
            self._job.stop("stopped by the site's operator")
        try:
            await asyncio.wait([self._warden, *([self._job.task] if self._job else [])])
            # The controller should learn why its test ended.
            end = monotonic() + _PARTING_TIME
            while running and self._lease.holder and monotonic() < end:
                await asyncio.sleep(0.1)
        finally:
            await self._connection.close()

    @property
    def _working(self) -> bool:
        return self._job is not None and self._job.active

    def _hear(self, payload: bytes) -> None:
        asyncio.get_running_loop().call_soon(self._consider, payload)

    def _consider(self, payload: bytes) -> None:
        try:
            question, body = unpack(Question, payload)
        except Unacceptable as fault:
            return self._send(fault.envelope.controller, fault.envelope.sequence, refusal=str(fault))
        except ValueError:
            return log.warning("%s: ignored a message that is not a controller's", self.name)
        self._release_if_silent()
        if not self._lease.admits(question):
            holder = "nobody" if self._lease.holder in (None, question.controller) else "another"
            return self._send(question.controller, question.sequence, holder=holder)
        if self._lease.overtaken(question):
            return None
        try:
            fields: Fields = self._obey(question, body)
        except OSError as error:
            log.error("%s: %s", self.name, error)
            fields = {"refusal": f"the site cannot use its folder: {error.strerror}"}
        return self._send(question.controller, question.sequence, holder="you", **fields)

    def _send(self, controller: str, sequence: int, body: bytes = b"", **fields: Any) -> None:
        lease = self._lease
        fields |= {
            "ledger": self._identity,
            "token": lease.token,
            "beats": lease.beats,
            "lease": lease.duration,
        }
        self._connection.send(pack(Answer(controller=controller, sequence=sequence, **fields), body))

    def _obey(self, question: Question, body: bytes) -> Fields:
        order, job = question.order, self._job
        if question.kind == "leave":
            self._release()
        if order is None or question.kind == "status":
            return {"declaration": self._laboratory.declaration}
        if job and not self._working and question.kind == "prepare" and job.attempt != question.attempt:
            self._job = job = None
        is_ours = job and (job.order.campaign, job.order.number) == (order.campaign, order.number)
        ours = job if is_ours else None
        if question.kind == "stop" and ours:
            ours.stop("stopped by the controller")
        if begun := self._ledger.begun(order):
            if (begun.parameters, begun.amplitude) != (order.parameters, order.amplitude):
                return {
                    "refusal": f"test {order.number} of this campaign has already run, with other parameters"
                }
            return self._follow(question, begun, ours)
        if question.kind == "study":
            return self._take_study(question, order, body)
        if question.kind == "prepare":
            return self._prepare(question, order)
        if question.kind == "run" and ours and ours.stage == "ready" and ours.attempt == question.attempt:
            self._ledger.begin(ours.order)
            ours.start()
            return {"stage": "running"}
        return {"stage": "unknown"}

    def _follow(self, question: Question, order: Order, job: Job | None) -> Fields:
        """Whatever is asked about a test that has begun, it is not begun again."""
        if job and job.stage == "running":
            return {"stage": "running"}
        # Reading a large result might take the disk or a core from a test.
        if self._job and self._job.stage in ("preparing", "running", "busy"):
            return {"stage": "busy"}
        if measured := self._ledger.measure_result(order):
            size, digest = measured
            body = self._ledger.piece(order, min(question.offset, size)) if question.kind == "piece" else b""
            return {"stage": "done", "size": size, "digest": digest, "body": body}
        if job and not job.attempt and job.stage == "failed":
            return {"stage": "failed", "detail": job.detail}
        if self._make_room() and not self._closing:
            self._job = Job(self._laboratory, order, "", self._announce)
        return {"stage": "busy"}

    def _prepare(self, question: Question, order: Order) -> Fields:
        if order.physical != self._laboratory.declaration.physical:
            kinds = ("physical", "emulated") if order.physical else ("emulated", "physical")
            return {"refusal": "the campaign is {}, but the site is now {}".format(*kinds)}
        if self._closing:
            return {"refusal": "the site is closing"}
        if not question.attempt:
            return {"refusal": "a preparation must be named"}
        job = self._job
        if job is None or job.attempt != question.attempt or job.stage == "unknown":
            if not self._make_room():
                return {"stage": "busy"}
            if not self._ledger.study(order.study).exists():
                self._upload.clear()
                return {"stage": "needs study"}
            order = order.model_copy(update={"sender": question.controller})
            self._job = job = Job(self._laboratory, order, question.attempt, self._announce)
        return {
            "stage": job.stage,
            "detail": job.detail,
            "body": job.declined,
            "emulated": self._laboratory.emulated,
        }

    def _take_study(self, question: Question, order: Order, piece: bytes) -> Fields:
        if max(question.size, question.offset + len(piece)) > STUDY_LIMIT:
            return {"refusal": f"a study may be at most {STUDY_LIMIT / 1e6:g} MB; trim its motion"}
        if self._ledger.study(order.study).exists():
            return {"size": question.size}
        if self._working:
            return {"stage": "busy"}
        if question.offset == len(self._upload):
            self._upload += piece
        if (size := len(self._upload)) >= question.size:
            content, self._upload = bytes(self._upload), bytearray()
            if hashlib.sha256(content).hexdigest() != order.study:
                return {"refusal": "the study arrived damaged"}
            self._ledger.keep_study(content)
        return {"size": size}

    def _make_room(self) -> bool:
        """Give up a test that has not begun. True if the laboratory is free now."""
        if self._job and self._job.stage != "running":
            self._job.stop("withdrawn by the controller")
        return not self._working

    def _release(self) -> None:
        self._lease.release()
        self._upload.clear()
        if self._make_room():
            self._job = None

    def _release_if_silent(self) -> None:
        if self._lease.expired:
            log.warning("%s: the controller has fallen silent; results are kept for it", self.name)
            self._release()

    async def _watch_lease(self) -> None:
        while True:
            await asyncio.sleep(self._lease.duration / 4)
            self._release_if_silent()

    def _announce(self, job: Job) -> None:
        if job.stage == "failed":
            log.warning("%s: test %d: %s", self.name, job.order.number, job.detail)
        if self._lease.holder:
            self._send(self._lease.holder, 0)

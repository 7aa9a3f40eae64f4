"""The bounded queue that gives up its least important messages first.

- It never holds more than its capacity, in messages or in bytes.
- A full queue gives up the oldest message of the lowest rank below the newcomer's. If there is
  none, the newcomer goes.
- Short of bytes, outcomes lose their outputs, oldest first, before one is dropped.
- A run's progress replaces its queued progress, and goes to the back.
- Survivors keep their order.
"""

from collections import OrderedDict
from dataclasses import dataclass

STEP, LIFECYCLE, OUTCOME = range(3)

_SHED_OUTPUT = b',"output":{"_truncated":true,"_shed":true}}'


@dataclass(slots=True)
class Message:
    serial: int
    rank: int
    run: str
    line: bytes
    is_progress: bool = False
    output_at: int = 0
    """Where `output`, the line's last member, begins; 0 if there is none."""

    @property
    def can_slim(self) -> bool:
        return 0 < self.output_at < len(self.line) - len(_SHED_OUTPUT)

    def slim(self) -> int:
        """Gives up the output, and returns how many bytes that saves."""
        before, self.line = len(self.line), self.line[: self.output_at] + _SHED_OUTPUT
        return before - len(self.line)


class ShedQueue:
    """Its owner locks it. Serials must rise from one push to the next."""

    def __init__(self, max_messages: int, max_bytes: int) -> None:
        self._max_messages = max_messages
        self._max_bytes = max_bytes
        self._lanes: list[OrderedDict[int, Message]] = [OrderedDict() for _ in range(3)]
        self._lane_bytes = [0, 0, 0]
        self._progress: dict[str, Message] = {}
        self._slimmable: OrderedDict[int, Message] = OrderedDict()
        self.shed = 0

    def __len__(self) -> int:
        steps, lifecycle, outcomes = self._lanes
        return len(steps) + len(lifecycle) + len(outcomes)

    def push(self, message: Message) -> None:
        if message.is_progress and (older := self._progress.get(message.run)):
            self._remove(older)
        if not (self._has_room(message) or self._make_room(message)):
            self.shed += 1
            return
        self._lanes[message.rank][message.serial] = message
        self._lane_bytes[message.rank] += len(message.line)
        if message.is_progress:
            self._progress[message.run] = message
        elif message.can_slim:
            self._slimmable[message.serial] = message

    def take(self, max_messages: int, max_bytes: int) -> list[Message]:
        """The oldest messages, up to and including the one that reaches a limit."""
        oldest = [
            (message.serial, message)
            for lane in self._lanes
            for message, _ in zip(lane.values(), range(max_messages), strict=False)
        ]
        batch = []
        for _, message in sorted(oldest)[:max_messages]:
            self._remove(message)
            batch.append(message)
            max_bytes -= len(message.line)
            if max_bytes <= 0:
                break
        return batch

    def shed_steps(self) -> None:
        for message in list(self._lanes[STEP].values()):
            self._remove(message)
            self.shed += 1

    def holds_any_before(self, serial: int) -> bool:
        return any(lane and next(iter(lane)) < serial for lane in self._lanes)

    def ended_runs(self) -> list[str]:
        return [message.run for message in self._lanes[OUTCOME].values()]

    def _has_room(self, message: Message) -> bool:
        size = sum(self._lane_bytes) + len(message.line)
        return size <= self._max_bytes and len(self) < self._max_messages

    def _make_room(self, message: Message) -> bool:
        if len(message.line) > self._max_bytes and message.can_slim:
            message.slim()
        # Nothing is given up for a lesser newcomer that would not fit anyway.
        kept = sum(self._lane_bytes[message.rank :])
        if message.rank != OUTCOME and kept + len(message.line) > self._max_bytes:
            return False
        while not self._has_room(message):
            if lane := next(filter(None, self._lanes[: message.rank]), None):
                self._remove(next(iter(lane.values())))
                self.shed += 1
            elif message.rank != OUTCOME or len(self) >= self._max_messages:
                return False
            elif self._slimmable:
                self._lane_bytes[OUTCOME] -= self._slimmable.popitem(last=False)[1].slim()
            elif message.can_slim:
                message.slim()
            else:
                return False
        return True

    def _remove(self, message: Message) -> None:
        # A time limit can strike a job in the middle of a push, so nothing here insists.
        lane = self._lanes[message.rank]
        lane.pop(message.serial, None)
        left = self._lane_bytes[message.rank] - len(message.line)
        self._lane_bytes[message.rank] = left if lane else 0
        if message.is_progress:
            self._progress.pop(message.run, None)
        elif message.output_at:
            self._slimmable.pop(message.serial, None)

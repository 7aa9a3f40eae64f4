"""The queue's invariants, under generated pushes and takes."""

import random

import pytest

from trackside._queue import LIFECYCLE, OUTCOME, STEP, Message, ShedQueue


def outcome(serial, output_bytes):
    return Message(
        serial, OUTCOME, "run", b'{"a":1,"output":"%b"}' % (b"x" * output_bytes), False, 6
    )


@pytest.mark.parametrize("seed", range(20))
def test_it_is_bounded_and_ordered_and_counts_every_loss(seed):
    dice, queue, taken = random.Random(seed), ShedQueue(12, 600), []
    for serial in range(500):
        rank = dice.choice([STEP, STEP, LIFECYCLE, OUTCOME])
        size = dice.randrange(1, 200)
        plain = Message(serial, rank, "run", b"x" * size)
        queue.push(outcome(serial, size) if rank == OUTCOME else plain)
        if dice.random() < 0.05 or serial == 499:
            batch = queue.take(1000, 10**6)
            assert len(batch) <= 12 and sum(len(message.line) for message in batch) <= 600
            taken += [message.serial for message in batch]
    assert taken == sorted(taken)
    assert len(taken) + queue.shed == 500


def test_the_oldest_of_the_lowest_rank_goes_first():
    queue = ShedQueue(3, 1000)
    for serial, rank in enumerate([LIFECYCLE, STEP, STEP, OUTCOME, STEP]):
        queue.push(Message(serial, rank, "run", b"x"))
    assert [message.serial for message in queue.take(10, 1000)] == [0, 2, 3]


def test_an_outcome_loses_its_output_before_another_is_dropped():
    queue = ShedQueue(10, 400)
    queue.push(outcome(1, 300))
    queue.push(outcome(2, 300))
    first, second = queue.take(10, 1000)
    assert first.line == b'{"a":1,"output":{"_truncated":true,"_shed":true}}'
    assert (second.line, queue.shed) == (outcome(2, 300).line, 0)

"""Driving decoders without a link."""

import numpy as np

from wristline_ingest.devices.base import Ask, Read


def decode(decoder, chunks):
    """Values and device times (None without a clock) of chunks that are fed one by one."""
    blocks = [block for chunk in chunks if (block := decoder.decode([chunk]))]
    values = np.concatenate([np.empty((0, 6), np.float32), *(block.values for block in blocks)])
    timed = blocks and all(block.device_s is not None for block in blocks)
    return values, np.concatenate([block.device_s for block in blocks]) if timed else None


def cut(data, sizes):
    chunks, at = [], 0
    while at < len(data):
        size = sizes[len(chunks) % len(sizes)]
        chunks.append(data[at : at + size])
        at += size
    return chunks


def converse(dialogue, replies=()):
    """The steps of a dialogue. Each question gets the first unused reply that fits, or silence."""
    replies, steps, answer = list(replies), [], None
    while True:
        try:
            steps.append(step := dialogue.send(answer))
        except StopIteration:
            return steps
        answer = []
        if isinstance(step, Ask | Read):
            answer = [reply for reply in replies if isinstance(step, Read) or reply.startswith(step.answers)][
                :1
            ]
            for reply in answer:
                replies.remove(reply)

"""A model's stream is read the same wherever its chunks end, and in little time and memory."""

import time
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from opseval.completions.event_stream import DONE, EventReader

STREAM = b': hello\n\nevent: a\ndata: {"n":\ndata: 1}\n\ndata: {"n": 2}\n\ndata: [DONE]\n\n'


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 40))
def test_chunks_may_end_anywhere(line_end, size):
    stream = STREAM.replace(b"\n", line_end)
    reader = EventReader()
    fed = [
        each for start in range(0, len(stream), size) for each in reader.feed(stream[start : start + size])
    ]
    assert fed == list(reader) == [{"n": 1}, {"n": 2}, DONE]


def test_an_event_without_end_is_not_searched_again_for_each_chunk():
    reader = EventReader()
    started = time.process_time()
    for _ in range(4000):
        assert not list(reader.feed(b"x" * 2000))
    assert time.process_time() - started < 5  # searching it again would scan 16 GB


def test_events_take_no_more_memory_than_their_bytes():
    chunk = b'data: {"choices": [{"delta": {"content": "a"}}]}\n\n' * 100
    reader = EventReader()
    tracemalloc.start()
    try:
        for _ in range(50):
            assert len(list(reader.feed(chunk))) == 100
        held_bytes = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held_bytes < 1.5 * 50 * len(chunk)

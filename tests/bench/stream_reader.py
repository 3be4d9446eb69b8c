"""stream_reader.py HOST BOARD WARM_UP SECONDS: prints the bytes, seconds and CPU seconds taken.

Frames, which must have one length, are read through NumPy, and only their data is counted.
"""

import sys
import time

import fpgacm


def size_of_bytes(chunk: fpgacm.Chunk) -> int:
    return chunk.data.nbytes


def size_of_frames(chunk: fpgacm.Chunk) -> int:
    frames = chunk.frames()
    rows = frames.rows()
    if not len(frames.channels) == len(frames.tags) == len(rows):
        sys.exit("the arrays differ in length")
    return int(rows.nbytes)


def take_for(stream: fpgacm.Stream, seconds: float) -> tuple[int, float, float]:
    size_of = size_of_frames if stream.has_frames else size_of_bytes
    start, cpu_start = time.monotonic(), time.process_time()
    count = 0
    for chunk in stream:
        count += size_of(chunk)
        if time.monotonic() - start >= seconds:
            return count, time.monotonic() - start, time.process_time() - cpu_start
    sys.exit("the stream has ended")


def main() -> None:
    bind, board, warm_up, seconds = sys.argv[1:]
    with fpgacm.Host(transport="udp", bind=bind).receive(board) as stream:
        take_for(stream, float(warm_up))
        print(*take_for(stream, float(seconds)))


if __name__ == "__main__":
    main()

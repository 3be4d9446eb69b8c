"""stream_reader.py HOST BOARD WARM_UP SECONDS: prints the bytes, seconds and CPU seconds taken."""

import sys
import time

import fpgacm


def take_for(stream: fpgacm.Stream, seconds: float) -> tuple[int, float, float]:
    start, cpu_start = time.monotonic(), time.process_time()
    count = 0
    for chunk in stream:
        count += chunk.data.nbytes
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

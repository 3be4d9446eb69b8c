"""stream_reader.py HOST BOARD WARM_UP SECONDS: prints the bytes a second that Python receives."""

import sys
import time

import fpgacm


def rate_of(stream: fpgacm.Stream, seconds: float) -> float:
    start = time.monotonic()
    count = 0
    for chunk in stream:
        count += chunk.data.nbytes
        if time.monotonic() - start >= seconds:
            break
    return count / (time.monotonic() - start)


def main() -> None:
    bind, board, warm_up, seconds = sys.argv[1:]
    with fpgacm.Host(transport="udp", bind=bind).receive(board) as stream:
        rate_of(stream, float(warm_up))
        print(rate_of(stream, float(seconds)))


if __name__ == "__main__":
    main()

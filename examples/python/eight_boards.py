"""eight_boards.py BIND NETWORK: finds the boards, sets their registers, and reads their frames.

`fpgacm device --registers 4096 --send-frames` can stand in for each.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import fpgacm

RUN, THRESHOLDS = 0x00, 0x40
host = fpgacm.Host(bind=sys.argv[1])


def record(board: fpgacm.BoardInfo) -> None:
    for _ in range(10):  # A board that has rebooted has lost its registers.
        try:
            with host.control(board.address) as registers, host.receive(board.address) as stream:
                registers.write(THRESHOLDS, bytes(range(64)))
                registers.write_word(RUN, 1)
                for frame in stream.frames():
                    sys.stdout.write(f"{board.address} {frame} {frame.data[:8].hex()}\n")
            return
        except fpgacm.Error as error:
            print(f"{board.address}: {error}", file=sys.stderr)
    sys.exit(f"{board.address} keeps failing")


boards = host.discover(sys.argv[2])
if len(boards) != 8:
    sys.exit(f"eight boards should answer, and these do: {boards}")
list(ThreadPoolExecutor(len(boards)).map(record, boards))

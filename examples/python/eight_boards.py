"""eight_boards.py BIND NETWORK: finds the boards, sets their registers, and reads their frames.

`fpgacm device --registers 4096 --send-frames` can stand in for each.
"""

import asyncio
import sys

import fpgacm

RUN, THRESHOLDS = 0x00, 0x40
host = fpgacm.Host(bind=sys.argv[1])


def arm(address: str) -> fpgacm.Stream:
    with host.control(address) as registers:
        registers.write(THRESHOLDS, bytes(range(64)))
        stream = host.receive(address)
        registers.write_word(RUN, 1)
        return stream


async def record(address: str) -> None:
    for _ in range(10):  # A board that has rebooted has lost its registers.
        try:
            with await asyncio.to_thread(arm, address) as stream:
                async for frame in stream.frames():
                    print(address, frame, frame.data[:8].hex())
            return
        except fpgacm.Error as error:
            print(f"{address}: {error}", file=sys.stderr)
    sys.exit(f"{address} keeps failing")


async def main(boards: list[fpgacm.BoardInfo]) -> None:
    if len(boards) != 8:
        sys.exit(f"eight boards should answer, and these do: {boards}")
    await asyncio.gather(*(record(board.address) for board in boards))


asyncio.run(main(host.discover(sys.argv[2])))

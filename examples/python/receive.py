"""receive.py [BIND BOARD]: checks the first 16 MiB of a board's pattern.

`fpgacm device --send-pattern` can stand in for the board. With no arguments, an embedded one does.
"""

import sys

import numpy

import fpgacm

WANTED = 16 << 20


def open_stream() -> fpgacm.Stream:
    if len(sys.argv) == 3:
        return fpgacm.Host(bind=sys.argv[1]).receive(sys.argv[2])
    board = 0x0002C90300A1B2C3
    fabric = fpgacm.EmbeddedFabric()
    fabric.add_device(board, pattern=True)
    return fabric.add_host(0x0002C90300000001).receive(board)


with open_stream() as stream:
    for chunk in stream:
        if chunk.gaps:
            sys.exit(f"data is missing: {chunk.gaps}")
        samples = numpy.frombuffer(chunk.data, "<u8")  # In the ring itself: no copy.
        first = chunk.offset // samples.itemsize
        if not numpy.array_equal(samples, numpy.arange(first, first + len(samples))):
            sys.exit(f"the chunk at offset {chunk.offset} is not the pattern")
        if chunk.offset + len(chunk) >= WANTED:
            break
    print(f"verified {stream.counters()['stream.bytes']} bytes")

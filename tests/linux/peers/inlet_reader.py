"""inlet_reader.py HOST INLET FILE TOLD: saves what stock_board sends. HOST and INLET are keywords in JSON."""

import json
import signal
import sys
from pathlib import Path

import fpgacm

keywords = json.loads(sys.argv[2])
inlet = fpgacm.Host(**json.loads(sys.argv[1])).inlet(**keywords)
stream = inlet.start()
signal.signal(signal.SIGINT, lambda *_: stream.stop())
Path(sys.argv[4]).write_text(f"{inlet.qpn} {inlet.psn} {inlet.address} {inlet.rkey} {keywords['slots']}\n")
with open(sys.argv[3], "wb") as file:
    for chunk in stream:
        view = chunk.data  # It is still there when the loop asks for the next.
        file.write(view)
        for gap in chunk.gaps:
            print(json.dumps({"event": "gap", "offset": gap.offset}, separators=(",", ":")))
        assert keywords["layout"] != "slots" or chunk.immediate == chunk.ring_offset // 4096

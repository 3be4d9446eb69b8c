"""Accounts for each byte of a board's pattern with `open_run`, and compares that with the logs."""

from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import numpy

import fpgacm
from soak_processes import Board, Recorder

LONGEST_FRAME = 310_000  # With its headers. One that a recorder has only begun is not saved.
MOST_SECONDS_LOST = 10  # It is about one, unless the machine is overloaded.


class Unaccounted(AssertionError):
    pass


def require(condition: object, words: object) -> None:
    if not condition:
        raise Unaccounted(words)


def pattern(offset: int, size: int) -> bytes:
    words = numpy.arange(offset // 8, (offset + size) // 8 + 1, dtype="<u8")
    return words.tobytes()[offset % 8 :][:size]


def check_tiling(run: fpgacm.Run) -> None:
    """Pieces and gaps cover each connection from 0, and a break marks the unknown rest of each."""
    order = {file.path: number for number, file in enumerate(run.files)}
    parts: list[fpgacm.RunGap | fpgacm.RunPiece] = [*run.gaps, *run.pieces]
    connection, offset = None, 0
    for part in sorted(parts, key=lambda part: (order[part.file], part.file_offset)):
        if isinstance(part, fpgacm.RunPiece):
            require(connection in (None, part.connection), f"no break comes before {part}")
            require(part.offset == offset, f"the bytes from {offset} on are not accounted for before {part}")
            connection, offset = part.connection, offset + part.size
        elif part.cause == "break":
            connection, offset = None, 0
        else:
            offset += part.length
    require(sum(piece.size for piece in run.pieces) == sum(map(len, run.data)), "some data is in no piece")


def check_bytes(run: fpgacm.Run) -> None:
    for piece in run.pieces:
        require(bytes(piece.data) == pattern(piece.offset, piece.size), f"{piece} is not the pattern")


def check_frames(run: fpgacm.Run) -> int:
    count = expected = 0
    for frame in run.frames():
        is_exact = True
        for gap in frame.gaps:
            expected = 0 if gap.cause == "break" else expected + gap.frames
            # Frames are counted by the next one's number, which a gap may have had to do without.
            is_exact = gap.cause == "break" or (is_exact and gap.frames > 0)
        require(frame.number == expected or (frame.number > expected and not is_exact),
                f"{frame} stands in the place of number {expected}, after {frame.gaps}")
        sent = (frame.number % 4, frame.number << 32 | len(frame), pattern(frame.number * 8, len(frame)))
        require((frame.channel, frame.tag, bytes(frame.data)) == sent, f"{frame} is not the pattern")
        count, expected = count + 1, frame.number + 1
    return count


def time_in_name(path: str) -> datetime:
    return datetime.strptime(Path(path).name[:20], "%Y%m%dT%H%M%S.%fZ").replace(tzinfo=timezone.utc)


def check_log(run: fpgacm.Run, board: Board, recorder: Recorder, rate: int) -> int:
    """All that one recorder told of is there. Returns how many bytes its end left in doubt."""
    def told(kind: str) -> list[dict[str, object]]:
        return recorder.events[board.address, kind]

    files = [file for file in run.files if recorder.began <= time_in_name(file.path) <= recorder.ended]
    saved, doubted = sum(file.size for file in files), sum(file.untrusted for file in files)
    require(doubted <= MOST_SECONDS_LOST * rate + LONGEST_FRAME * board.has_frames, f"{doubted} bytes lost")
    for event in told("received"):
        require((saved, doubted, files[-1].end) == (event["bytes"], 0, "clean"), (event, saved, files[-1]))
    if files and not told("received"):
        require(files[-1].end != "clean" or recorder.process.returncode == -9, f"{files[-1]} hides a failure")
    for event in told("progress"):
        require(int(str(event["synced"])) <= saved, f"only {saved} bytes of {event} are trusted")
        unsaved = int(str(event["bytes"])) - saved - doubted
        require(unsaved <= LONGEST_FRAME * board.has_frames, f"{unsaved} bytes of {event} are absent")

    # What came behind the last file's trust, if its recorder was cut off, is missing as a whole.
    last = files[-1] if files and files[-1].end != "clean" else None
    trust_ends = (Path(last.path).name, last.size) if last else ("~" if files else "", 0)
    names = {Path(file.path).name for file in files}
    for event in told("file"):
        name = Path(str(event["file"])).name
        require(name in names or (name, 0) >= trust_ends, f"{event} is absent")
    gaps = {(Path(gap.file).name, gap.file_offset, gap.cause, gap.offset, gap.length) for gap in run.gaps}
    for event in told("gap"):
        place = Path(str(event["file"])).name, int(str(event["file_offset"]))
        is_there = (*place, event["cause"], event["offset"], event["length"]) in gaps
        require(is_there or place >= trust_ends, f"{event} is absent")
    return doubted


def audit(folder: Path, board: Board, recorders: list[Recorder], rate: int) -> str:
    """Raises Unaccounted, or else sums up."""
    run = fpgacm.open_run(folder, board.address)
    on_disk = {str(path) for path in folder.glob("*.bin") if path.stat().st_size > 0}
    require(on_disk <= {file.path for file in run.files}, "the run leaves out a file")
    require(not run.complete, "it claims that nothing is missing")
    check_tiling(run)
    frames = check_frames(run) if board.has_frames else 0
    if not board.has_frames:
        check_bytes(run)
    doubted = max(check_log(run, board, recorder, rate) for recorder in recorders)
    require(not run.verify(), "a checksum differs")
    missing = sum(gap.length for gap in run.gaps)
    return (f"{run}: {frames} frames, {len(run.connections)} connections, "
            f"{dict(Counter(gap.cause for gap in run.gaps))} of {missing} bytes; "
            f"an end lost at most {doubted / rate:.1f} s")

"""Streams from a board that has no CM."""

from __future__ import annotations

import asyncio
import gc
import threading
from typing import Any

import numpy

import fpgacm
from plain_board import QPN, SEND_FIRST, SEND_LAST, SEND_MIDDLE, Board
from test_real_time import DATA, LONG, OURS, THEIRS
from test_recorder import InAFolder, wait_until

PAGE = 5248
PAGES = [DATA[at:at + PAGE] for at in range(0, 5 * PAGE, PAGE)]
SLOTS: dict[str, Any] = {"layout": "slots", "slots": 3, "slot_size": PAGE, "mtu": 4096}


class WithABoard(InAFolder):
    def setUp(self) -> None:
        super().setUp()
        self.host = fpgacm.Host(transport="udp", bind=OURS)
        self.board = Board(THEIRS, OURS)
        self.addCleanup(self.board.socket.close)

    def tearDown(self) -> None:
        del self.host
        wait_until(lambda: not any(each.name.startswith("fpgacm") for each in threading.enumerate()))
        gc.collect()  # A traceback may hold the host, and so its address.

    def start(self, **options: Any) -> fpgacm.Stream:
        inlet = self.host.inlet(THEIRS, duration=LONG, **options)
        is_uc = options.get("qp_type") == "uc"
        qpn = self.board.aim(inlet, is_uc)
        return inlet.start(None if is_uc else qpn)

    def pages(self) -> list[bytes]:
        return [packet for n, page in enumerate(PAGES) for packet in self.board.page(page, n % 3 * PAGE, n)]


class Layouts(WithABoard):
    def test_sends_arrive_though_one_is_lost_on_rc(self) -> None:
        sent = [(DATA[:1], None), (DATA[1:1000], 0), (DATA[1000:1600], 0xfedcba98), (DATA[1600:4100], None)]
        stream = self.start(psn=0xfffffe, max_bytes=4100)
        packets = [self.board.message(data, immediate=immediate) for data, immediate in sent[:3]]
        packets += [self.board.packet(opcode, DATA[at:min(at + 1024, 4100)])
                    for opcode, at in ((SEND_FIRST, 1600), (SEND_MIDDLE, 2624), (SEND_LAST, 3648))]
        self.board.deliver(packets, lose=1)
        self.assertEqual([(bytes(chunk.data), chunk.immediate) for chunk in stream], sent)
        self.assertEqual((stream.proof, stream.has_frames), ("up_to_last_byte", False))

    def test_pages_outlive_their_slots_and_a_loss_on_rc(self) -> None:
        stream = self.start(**SLOTS, max_bytes=5 * PAGE)
        self.board.deliver(self.pages(), lose=6)
        chunks = list(iter(stream.read, None))
        self.assertEqual([numpy.frombuffer(chunk.data, "u1").tobytes() for chunk in chunks], PAGES)
        self.assertEqual([(chunk.immediate, chunk.offset, chunk.ring_offset, chunk.gaps) for chunk in chunks],
                         [(n, n * PAGE, n % 3 * PAGE, []) for n in range(5)])

    def test_writes_tell_their_places_though_one_is_lost_on_rc(self) -> None:
        stream = self.start(layout="writes", ring_size=4096, address=0x7000, rkey=5, max_bytes=3000)
        self.assertEqual((self.board.base, self.board.rkey), (0x7000, 5))
        sent = [(DATA[at:at + 1000], at) for at in (3096, 0, 464)]
        self.board.deliver([self.board.message(*each) for each in sent], lose=0)

        async def take() -> list[tuple[bytes, int]]:
            return [(bytes(chunk.data), chunk.ring_offset) async for chunk in stream]

        self.assertEqual(asyncio.run(take()), sent)

    def test_a_page_with_a_hole_is_a_gap_on_uc(self) -> None:
        stream = self.start(**SLOTS, qp_type="uc", max_bytes=4 * PAGE)
        packets = self.pages()
        self.board.put(*packets[:9], *packets[10:])
        got = []
        with self.assertRaises(fpgacm.Error) as raised:
            for chunk in stream:
                gaps = [(gap.cause, gap.offset, gap.length) for gap in chunk.gaps]
                got.append((bytes(chunk.data), gaps))
        self.assertEqual(raised.exception.code, "incomplete")
        self.assertEqual(got, [(PAGES[0], []), (PAGES[1], []), (PAGES[3], [("lost", 2 * PAGE, 0)]),
                               (PAGES[4], [])])

    def test_a_lost_send_or_write_is_a_gap_on_uc(self) -> None:
        for layout, offset in ("sends", None), ("writes", 0):
            stream = self.start(layout=layout, qp_type="uc", allow_gaps=True, max_bytes=6)
            first, _, last = (self.board.message(data, offset) for data in (b"one", b"two", b"end"))
            self.board.put(first, last)
            self.assertEqual([(bytes(chunk.data), len(chunk.gaps)) for chunk in stream],
                             [(b"one", 0), (b"end", 1)])

    def test_silence_ends_it_with_workers_that_spin(self) -> None:
        del self.host
        self.host = fpgacm.Host(transport="udp", bind=OURS, spin=True)
        stream = self.start(silence=0.05)
        self.board.deliver([self.board.message(b"last")])
        self.assertEqual([bytes(chunk.data) for chunk in stream], [b"last"])

    def test_a_view_does_not_hold_up_a_ring_of_one_slot(self) -> None:
        size = 17 << 20  # Two do not fit the 32 MiB that may wait for the reader.
        stream = self.start(layout="slots", slots=1, page_size=size, mtu=4096)
        views = []
        for number in (1, 2):
            packets = self.board.page(bytes([number]) * size, 0, number)
            for at in range(0, len(packets), 32):
                self.board.deliver(packets[at:at + 32])
            views.append(next(stream).data)
        self.assertEqual([(len(view), set(view)) for view in views], [(size, {1}), (size, {2})])

    def test_a_failed_queue_pair_ends_it_with_the_cause(self) -> None:
        stream = self.start(layout="writes", ring_size=4096)
        self.board.deliver([self.board.message(b"good", 0)])
        self.board.put(self.board.message(b"outside", 4090))
        self.assertEqual(self.board.answer(), (1, 0x62))
        self.assertEqual(bytes(next(stream).data), b"good")
        self.assertRaisesRegex(fpgacm.Error, "wrote 7 bytes at 0xffa", next, stream)


class BeforeTheStream(WithABoard):
    def test_the_memory_is_the_ring_and_keeps_it(self) -> None:
        inlet = self.host.inlet(THEIRS, layout="writes", ring_size=8192, qpn=0x4321, psn=7)
        self.assertEqual((inlet.qpn, inlet.psn, inlet.address, inlet.rkey, inlet.size, inlet.local_address),
                         (0x4321, 7, 0, 0, 8192, OURS))
        inlet.set_peer_qpn(self.board.aim(inlet))
        self.board.deliver([self.board.message(b"early", 100)])
        memory = inlet.memory
        self.assertEqual(bytes(next(inlet.start()).data), b"early")
        del inlet
        gc.collect()
        self.assertEqual((memory.readonly, bytes(memory)), (True, bytes(100) + b"early" + bytes(8087)))

    def test_a_ring_of_the_users_is_held_as_long(self) -> None:
        ring = bytearray(4096)
        memory = self.host.inlet(THEIRS, layout="writes", memory=ring).memory
        self.assertRaises(BufferError, ring.clear)
        del memory
        ring.clear()

    def test_mistakes_are_named(self) -> None:
        mistakes: dict[str, dict[str, Any]] = {
            "sends, slots, writes": {"layout": "reads"}, "24 bits": {"psn": 1 << 24}, "QPN": {"qpn": 1 << 24},
            "only for the layout slots": {"page_size": 8}, "reconnected": {"reconnect": True},
            "no service": {"service": 5}, "from 2 to": {"peer_qpn": 0}}
        for words, options in mistakes.items():
            self.assertRaisesRegex(fpgacm.Error, words, self.host.inlet, THEIRS, **options)
        self.assertRaisesRegex(TypeError, "rkey", self.host.inlet, THEIRS, rkey=1 << 32)
        inlet = self.host.inlet(THEIRS)
        self.assertRaisesRegex(fpgacm.Error, "needs the board's QPN", inlet.start)
        inlet.start(QPN)
        self.assertRaisesRegex(fpgacm.Error, "started already", inlet.start, QPN)


class Recording(WithABoard):
    def test_setup_gives_the_qpn_and_on_connect_starts_the_board(self) -> None:
        recorder = self.host.record(THEIRS, self.path, **SLOTS, max_bytes=5 * PAGE, setup=self.board.aim,
                                    on_connect=lambda *_: self.board.deliver(self.pages(), lose=3))
        self.assertTrue(recorder.wait(LONG))
        self.assertEqual(self.path.read_bytes(), b"".join(PAGES))
        proofs = recorder.status.proof, fpgacm.open_run(self.path).connections[0].proof
        self.assertEqual(proofs, ("up_to_last_byte",) * 2)

    def test_a_mistake_in_setup_fails_the_run(self) -> None:
        setups: dict[str, Any] = {"setup raised ZeroDivisionError": lambda _: 1 // 0,
                                  "cannot be '256'": lambda _: "256", "needs the board's QPN": lambda _: None}
        for words, setup in setups.items():
            recorder = self.host.record(THEIRS, None, layout="sends", setup=setup)
            self.assertRaisesRegex(fpgacm.Error, words, recorder.wait, LONG)

    def test_it_can_be_stopped_during_setup(self) -> None:
        told, go_on = [], threading.Event()

        def setup(inlet: fpgacm.InletInfo) -> None:
            told.append(inlet)
            go_on.wait(LONG)

        recorder = self.host.record(THEIRS, None, **SLOTS, setup=setup)
        wait_until(lambda: told)
        recorder.stop()
        wait_until(lambda: recorder.status.state == "failed")
        go_on.set()
        self.assertRaisesRegex(fpgacm.Error, "stopped during setup", recorder.wait, LONG)
        self.assertEqual((told[0].size, told[0].local_address), (3 * PAGE, OURS))

    def test_an_inlets_keywords_need_a_layout(self) -> None:
        self.assertRaisesRegex(fpgacm.Error, "slots is for", self.host.record, THEIRS, None, slots=3)
        self.assertRaisesRegex(fpgacm.Error, "setup is for", self.host.record, THEIRS, None, setup=print)

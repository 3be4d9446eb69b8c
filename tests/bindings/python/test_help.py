"""What the module says of itself."""

import inspect
import os
import pydoc
import subprocess
import unittest
from collections.abc import Callable
from typing import Any

import fpgacm
from test_embedded import BOARD, host_with_board
from test_real_time import NOBODY, OURS


def defaults_of(function: Callable[..., object]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind == each.KEYWORD_ONLY}


class Help(unittest.TestCase):
    def test_the_version_is_the_programs(self) -> None:
        printed = subprocess.check_output([os.environ["FPGACM"], "--version"], text=True)
        self.assertIn(fpgacm.__version__, printed.split())

    def test_it_shows_keywords_with_their_defaults_and_types(self) -> None:
        shown = pydoc.plain(pydoc.render_doc(fpgacm.Host.receive))
        for words in "receive(self, peer, *, ring_size=0,", "duration: float | None", "offers the peer":
            self.assertIn(words, shown)
        self.assertIn("file_offset: int", pydoc.render_doc(fpgacm.RunGap))

    def test_every_function_has_a_signature(self) -> None:
        classes = [each for name, each in vars(fpgacm).items() if inspect.isclass(each) and name[0] != "_"]
        functions = [getattr(owner, name) for owner in [fpgacm, *classes] for name in vars(owner)]
        built_in = [each for each in functions if inspect.isbuiltin(getattr(each, "__func__", each))
                    and not each.__name__.startswith(("_pybind11", "__repr__"))]
        self.assertGreater(len(built_in), 50)
        for function in built_in:
            self.assertNotIn("**", str(inspect.signature(function)), function)

    def test_every_keyword_that_it_shows_is_taken(self) -> None:
        def call(function: Callable[..., Any], *arguments: object, **given: object) -> Any:
            self.assertGreater(len(defaults_of(function)), 5)
            return function(*arguments, **{**defaults_of(function), **given})

        call(fpgacm.EmbeddedFabric().add_device, BOARD)
        embedded = host_with_board(registers=4096, pattern=True)
        for name in "receive", "start_receive", "control", "info":
            call(getattr(embedded, name), BOARD)
        call(host_with_board().connect, BOARD)
        options = defaults_of(fpgacm.Host.__init__)
        options.update(transport="udp", bind=OURS)
        host = fpgacm.Host(**options)
        self.assertEqual(call(host.inlet, NOBODY).psn, 0)
        self.assertEqual(call(host.discover, f"{NOBODY}/32", timeout=0.05), [])
        self.assertRaises(fpgacm.Error, call(host.record, NOBODY, None, timeout=0.05).wait)

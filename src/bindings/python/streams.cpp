// The classes of the receiving end: Stream, Chunk, Gap, Frame and Frames.
#include <memory>
#include <string>
#include <utility>

#include "bindings/python/facts.hpp"
#include "bindings/python/frame_loop.hpp"
#include "bindings/python/parts.hpp"
#include "recording/read/frame_file.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;

py::memoryview view_of(const py::object& self) { return py::memoryview{self}; }

template <class T>
void set_up_offer(PyHeapTypeObject* type) {
  count_views<T>(type);
  Handover::watch_deaths(type);
}

void define_gap(py::module_& module) {
  py::class_<PythonGap>(module, "Gap", "A place where the bytes or the frames do not follow on.")
      .def_readonly("cause", &PythonGap::cause)
      .def_readonly("offset", &PythonGap::offset)
      .def_readonly("length", &PythonGap::length)
      .def_readonly("frames", &PythonGap::frames)
      .def_property_readonly("why", [](const PythonGap& gap) { return str_of(gap.why); })
      .def("__repr__", [](const PythonGap& gap) {
        return fmt::format("Gap(cause='{}', offset={}, length={}{})", gap.cause, gap.offset,
                           gap.length,
                           gap.frames > 0 ? fmt::format(", frames={}", gap.frames) : "");
      });
}

void define_frame(py::module_& module) {
  py::class_<OfferedFrame>(module, "Frame", "A whole frame, as a read-only buffer. It may be kept.",
                           py::custom_type_setup(set_up_offer<OfferedFrame>))
      .def_property_readonly("channel", [](OfferedFrame& self) { return self.see().channel; })
      .def_property_readonly("tag", [](OfferedFrame& self) { return self.see().tag; })
      .def_property_readonly("number", [](OfferedFrame& self) { return self.see().number; })
      .def_property_readonly("data", view_of)
      .def_property_readonly("gaps", [](OfferedFrame& self) { return list_of(self.see().gaps); })
      .def("__len__", [](OfferedFrame& self) { return self.viewed().bytes.size(); })
      .def("__repr__", [](OfferedFrame& self) {
        const SharedFrame& frame = self.see();
        return fmt::format("Frame(channel={}, tag={:#x}, number={}, {} bytes)", frame.channel,
                           frame.tag, frame.number, frame.viewed().bytes.size());
      });
}

void define_arrays(py::module_& module) {
  using Self = const FrameArrays&;
  const auto length_of = [](const Frame& frame) { return frame.data.size(); };
  py::class_<FrameArrays>(module, "Frames",
                          "The frames that end in a chunk, one by one or as NumPy arrays.",
                          py::custom_type_setup(count_views<FrameArrays>))
      .def_property_readonly(
          "channels", [](Self self) { return self.column<std::uint16_t>("u2", &Frame::channel); })
      .def_property_readonly(
          "tags", [](Self self) { return self.column<std::uint64_t>("u8", &Frame::tag); })
      .def_property_readonly(
          "numbers", [](Self self) { return self.column<std::uint64_t>("u8", &Frame::number); })
      .def_property_readonly("lengths",
                             [=](Self self) { return self.column<std::int64_t>("i8", length_of); })
      .def_property_readonly("offsets", &FrameArrays::offsets)
      .def_property_readonly("data", view_of)
      .def_property_readonly("gaps", [](Self self) { return list_of(self.piece().gaps); })
      .def(
          "rows",
          [](py::handle self, py::handle dtype) { return self.cast<Self>().rows(self, dtype); },
          "dtype"_a = "u1", "A row for each frame, if all have one length.")
      .def("__len__", [](Self self) { return self.piece().frames.size(); })
      .def("__getitem__", &FrameArrays::at)
      .def("__iter__", [](py::handle self) {
        return py::reinterpret_steal<py::object>(PySeqIter_New(self.ptr()));
      });
}

void define_chunk(py::module_& module) {
  py::class_<OfferedChunk>(module, "Chunk", "A piece of a stream, lent as a read-only buffer.",
                           py::custom_type_setup(set_up_offer<OfferedChunk>))
      .def_property_readonly("data", view_of)
      .def_property_readonly("offset", [](OfferedChunk& self) { return self.see().offset; })
      .def_property_readonly(
          "ring_offset",
          [](OfferedChunk& self) { return self.see().chunk ? self.see().chunk->ring_offset() : 0; },
          "Where in the ring its first byte arrived.")
      .def_property_readonly(
          "immediate",
          [](OfferedChunk& self) {
            return or_none(self.see().chunk ? self.see().chunk->immediate() : std::nullopt);
          },
          "From an inlet: the immediate data of the message that ended it, or None.")
      .def_property_readonly("gaps", [](OfferedChunk& self) { return list_of(self.see().gaps); })
      .def(
          "frames",
          [](OfferedChunk& self) {
            if (!self.see().has_frames) refuse_plain_bytes();
            return FrameArrays{piece_of(self.see())};
          },
          "The whole frames that end in it.")
      .def(
          "give_back", [](OfferedChunk& self) { return self.see().give_back(); },
          "False if the board wrote over it meanwhile.")
      .def("__len__", [](OfferedChunk& self) { return self.see().bytes().size(); });
}

py::object object_of(std::unique_ptr<OfferedChunk> chunk) {
  return chunk ? unless_interrupted(py::cast(std::move(chunk))) : py::object{};
}

Awaitable chunk_step(Receiver& receiver, Receiver::Call call, py::object owner) {
  return {receiver, [&receiver, call, owner = std::move(owner)](Milliseconds time) -> Found {
            if (!receiver.await_chunk(call, time)) return {Found::Kind::kNothing};
            py::object chunk = object_of(receiver.offer(call));
            return {chunk ? Found::Kind::kResult : Found::Kind::kEnd, chunk};
          }};
}

void set_up_chunk_loop(PyHeapTypeObject* type) {
  Handover::watch_deaths(type);
  type->ht_type.tp_iter = PyObject_SelfIter;
  type->ht_type.tp_iternext = [](PyObject* self) {
    Receiver& receiver = py::handle{self}.cast<ChunkLoop&>().receiver();
    return in_slot([&] { return object_of(receiver.take(Receiver::Call::kLoop, kForever)); });
  };
}

template <class Loop>
void set_up_frame_loop(PyHeapTypeObject* type) {
  Handover::watch_deaths(type);
  type->ht_type.tp_iter = PyObject_SelfIter;
  type->ht_type.tp_iternext = [](PyObject* self) {
    return in_slot([&] { return py::handle{self}.cast<Loop&>().next(); });
  };
}

void define_loops(py::module_& module) {
  py::class_<ChunkLoop>(module, "_Loop", py::custom_type_setup(set_up_chunk_loop))
      .def("__aiter__", itself)
      .def("__anext__", [](const py::object& self) {
        return chunk_step(self.cast<ChunkLoop&>().receiver(), Receiver::Call::kLoop, self);
      });
  py::class_<StreamFrames>(module, "_StreamFrames",
                           py::custom_type_setup(set_up_frame_loop<StreamFrames>))
      .def("__aiter__", itself)
      .def("__anext__",
           [](const py::object& self) { return self.cast<StreamFrames&>().step(self); });
}

void define_stream(py::module_& module) {
  const auto loop_over = [](py::object self) {
    return std::make_unique<ChunkLoop>(std::move(self));
  };
  py::class_<Receiver>(module, "Stream", "The receiving end. Iterate over it for its chunks.")
      .def("__iter__", loop_over)
      .def("__aiter__", loop_over)
      .def("__next__",
           [](Receiver& self) {
             py::object chunk = object_of(self.take(Receiver::Call::kNext, kForever));
             if (!chunk) throw py::stop_iteration{};
             return chunk;
           })
      .def("__anext__",
           [](const py::object& self) {
             return chunk_step(self.cast<Receiver&>(), Receiver::Call::kNext, self);
           })
      .def(
          "read",
          [](Receiver& self, py::handle timeout) {
            const py::object chunk = object_of(self.take(Receiver::Call::kRead, time_of(timeout)));
            return chunk ? chunk : py::none{};
          },
          "timeout"_a = py::none{}, "The next chunk, for you to give back. None at the end.")
      .def(
          "frames",
          [](py::object self, py::object on_gap, py::handle timeout) {
            return std::make_unique<StreamFrames>(std::move(self), std::move(on_gap),
                                                  time_of(timeout));
          },
          py::kw_only{}, "on_gap"_a = py::none{}, "timeout"_a = py::none{},
          "Its frames, from where the last loop stopped, for `for` or `async for`.")
      .def("fileno", &Receiver::descriptor, "To wait on, once read(0) has timed out.")
      .def_property_readonly("ended", &Receiver::ended)
      .def_property_readonly("has_frames",
                             [](Receiver& self) { return self.stream().status().has_frames; })
      .def_property_readonly(
          "proof", [](Receiver& self) { return to_string(self.stream().status().proof); },
          "What it shows, if the stream ends with no gap and no error.")
      .def_property_readonly("peer", [](Receiver& self) { return to_string(self.stream().peer()); })
      .def_property_readonly("guid",
                             [](Receiver& self) {
                               const auto guid = self.stream().guid();
                               return guid ? py::cast(guid->value) : py::none{};
                             })
      .def_property_readonly(
          "private_data", [](Receiver& self) { return python_bytes(self.stream().private_data()); })
      .def("counters", [](Receiver& self) { return dict_of(self.stream().counters()); })
      .def(
          "stop", [](Receiver& self) { self.stream().stop(); },
          "Returns at once. What has arrived can still be read, and then the end.")
      .def(
          "close", [](Receiver& self, py::handle timeout) { must(self.close(time_of(timeout))); },
          "timeout"_a = kDefaultSeconds,
          "As stop, and waits for the board. Raises the error that the stream ends in.")
      .def("__enter__", itself)
      .def("__exit__", [](Receiver& self, py::handle raised, py::handle, py::handle) {
        if (!raised.is_none()) return self.stream().stop();
        // The board's time to show that it is there is limited, and a lost DREP spoils no data.
        static_cast<void>(self.close(kForever));
      });
}

FileFrames::Next next_piece(recording::FrameFile& file) {
  const auto next = file.next();
  if (!next) return next.error();
  const std::shared_ptr<const recording::FilePiece>& read = *next;
  if (!read) return std::optional<FramePiece>{};
  FramePiece piece{read, nullptr, read->bytes, read->batch.frames, read->offset};
  for (const Gap& gap : read->gaps) piece.gaps.push_back(python_gap(gap));
  return std::optional{std::move(piece)};
}

std::unique_ptr<FileFrames> read_frames(py::handle path, py::object on_gap, bool allow_gaps) {
  const std::string name = path_of(path);
  std::optional<Result<recording::FrameFile>> file;
  without_gil([&] { file.emplace(recording::FrameFile::open(name, allow_gaps)); });
  const auto open = std::make_shared<recording::FrameFile>(must(std::move(*file)));
  return std::make_unique<FileFrames>([open] { return next_piece(*open); }, std::move(on_gap));
}

void define_file(py::module_& module) {
  py::class_<FileFrames>(module, "_FileFrames",
                         py::custom_type_setup(set_up_frame_loop<FileFrames>))
      .def("_next_arrays", &FileFrames::next_arrays)
      .def(
          "batches",
          [](py::handle self) {
            return py::module_::import("builtins")
                .attr("iter")(self.attr("_next_arrays"), py::none{});
          },
          "Many at a time, as `chunk.frames()` gives them.");
  module.def("read_frames", read_frames, "path"_a, py::kw_only{}, "on_gap"_a = py::none{},
             "allow_gaps"_a = false, "The frames of a file that `--receive` saved.");
}

}  // namespace

void define_streams(py::module_& module) {
  define_gap(module);
  define_frame(module);
  define_arrays(module);
  define_chunk(module);
  define_awaitable(module);
  define_loops(module);
  define_stream(module);
  define_file(module);
}

}  // namespace fpgacm::python

// `open_run`, and the classes of what it finds.
#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/run.hpp>

#include "bindings/python/facts.hpp"
#include "bindings/python/parts.hpp"
#include "bindings/python/run_pieces.hpp"
#include "os/threads.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;
using RunPointer = std::shared_ptr<const Run>;

Facts file_facts;
Facts gap_facts;
Facts connection_facts;

/// On a thread, so that Ctrl-C need not wait for a disk. `work` must own all that it uses.
template <class T>
T read_from_disk(std::function<T()> work) {
  constexpr Milliseconds kBetweenSignals{20};
  const auto task = std::make_shared<std::packaged_task<T()>>(std::move(work));
  std::future<T> result = task->get_future();
  os::start_thread([task] { (*task)(); }).detach();
  await_with_signals([&] { return result.wait_for(kBetweenSignals) == std::future_status::ready; });
  return result.get();
}

py::object datetime_of(UtcTime time) {
  const py::module_ module = py::module_::import("datetime");
  const py::object epoch =
      module.attr("datetime").attr("fromtimestamp")(0, module.attr("timezone").attr("utc"));
  return epoch + module.attr("timedelta")(0, 0, time.time_since_epoch().count());
}

template <class T, class Convert>
py::list converted(const std::vector<T>& all, const Convert& convert) {
  py::list list;
  for (const T& each : all) list.append(convert(each));
  return list;
}

/// What an array holds on to.
struct Mapping {
  [[nodiscard]] Viewed viewed() const { return {data.bytes}; }

  MappedData data;
};

py::object array_of(MappedData data) {
  return numpy().attr("frombuffer")(Mapping{std::move(data)}, "u1");
}

py::object python_file(const RunFile& file) {
  const auto known = [](UtcTime time) {
    return time != UtcTime{} ? datetime_of(time) : py::none{};
  };
  return file_facts.of({{"path", python_path(file.path)},
                        {"size", py::int_{file.size}},
                        {"untrusted", py::int_{file.untrusted}},
                        {"has_index", py::bool_{file.has_index}},
                        {"has_frames", py::bool_{file.has_frames}},
                        {"began", known(file.began)},
                        {"ended", known(file.ended)},
                        {"end", py::str{to_string(file.end)}},
                        {"cause", str_of(file.cause)}});
}

py::object python_run_gap(const Run& run, const RunGap& gap) {
  return gap_facts.of({{"cause", py::str{to_string(gap.cause)}},
                       {"offset", py::int_{gap.offset}},
                       {"length", py::int_{gap.length}},
                       {"frames", py::int_{gap.frames}},
                       {"why", str_of(gap.why)},
                       {"file", python_path(run.files.at(gap.place.file).path)},
                       {"file_offset", py::int_{gap.place.file_offset}},
                       {"time", datetime_of(gap.time)}});
}

py::object python_connection(const Run& run, const RunConnection& connection) {
  return connection_facts.of({{"number", py::int_{&connection - run.connections.data()}},
                              {"time", datetime_of(connection.time)},
                              {"guid", py::int_{connection.guid.value}},
                              {"name", str_of(connection.name)},
                              {"version", or_none(connection.version)},
                              {"proof", py::str{to_string(connection.proof)}},
                              {"private_data", python_bytes(connection.private_data)},
                              {"file", python_path(run.files.at(connection.place.file).path)},
                              {"file_offset", py::int_{connection.place.file_offset}}});
}

/// Python's RunPiece.
struct PieceOfRun {
  [[nodiscard]] const RunFile& file() const { return run->files.at(piece.place.file); }

  [[nodiscard]] py::object data() const {
    MappedData mapped = must(map_data(file()));
    mapped.bytes = mapped.bytes.subspan(piece.place.file_offset, piece.size);
    return array_of(std::move(mapped));
  }

  [[nodiscard]] py::object connection() const {
    if (!file().has_index || piece.connection >= run->connections.size()) return py::none{};
    return python_connection(*run, run->connections[piece.connection]);
  }

  RunPointer run;
  RunPiece piece;
};

void define_piece(py::module_& module) {
  using Self = const PieceOfRun&;
  py::class_<PieceOfRun>(module, "RunPiece",
                         "Bytes of one file that the board sent one after the other.")
      .def_property_readonly("data", &PieceOfRun::data)
      .def_property_readonly("size", [](Self self) { return self.piece.size; })
      .def_property_readonly(
          "offset", [](Self self) { return self.piece.offset; }, "In its connection's stream.")
      .def_property_readonly("connection", &PieceOfRun::connection)
      .def_property_readonly("file", [](Self self) { return python_path(self.file().path); })
      .def_property_readonly("file_offset", [](Self self) { return self.piece.place.file_offset; })
      .def("__repr__", [](Self self) {
        return py::str{"RunPiece(offset={}, size={}, file={!r}, file_offset={})"}.format(
            self.piece.offset, self.piece.size, python_path(self.file().path),
            self.piece.place.file_offset);
      });
}

/// `Run.data`. It keeps no mapping, since a process may have fewer than a run has files.
struct RunArrays {
  /// `which` is an index or a slice.
  [[nodiscard]] py::object at(py::handle which) const {
    const py::object range = py::module_::import("builtins").attr("range");
    const py::object chosen = range(run->files.size())[which];
    if (py::isinstance<py::int_>(chosen))
      return array_of(must(map_data(run->files[chosen.cast<std::size_t>()])));
    py::list some;
    for (const py::handle each : chosen) some.append(at(each));
    return some;
  }

  RunPointer run;
};

void define_run_arrays(py::module_& module) {
  using Self = const RunArrays&;
  py::class_<Mapping>(module, "_Mapping", py::custom_type_setup(count_views<Mapping>))
      .def("__repr__", [](const Mapping&) { return "<a mapped file>"; });
  py::class_<RunArrays>(module, "_RunArrays")
      .def("__len__", [](Self self) { return self.run->files.size(); })
      .def("__getitem__", &RunArrays::at)
      .def("__repr__", [](Self self) {
        return fmt::format("<an array for each of {} file(s)>", self.run->files.size());
      });
}

/// Python's Run. Each list is made at its first use.
struct OpenRun {
  [[nodiscard]] const RunFile& file_of(py::handle file) const {
    if (PyIndex_Check(file.ptr()) != 0) {
      const py::object range = py::module_::import("builtins").attr("range");
      return run->files[range(run->files.size())[file].cast<std::size_t>()];
    }
    const auto found = std::ranges::find(run->files, absolute_path_of(file), &RunFile::path);
    if (found == run->files.end())
      refuse(fmt::format("{} is not among the run's files", std::string{py::repr(file)}));
    return *found;
  }

  [[nodiscard]] py::list verify() const {
    py::list all;
    for (const RunFile& file : run->files) {
      const auto damage =
          read_from_disk<std::vector<std::string>>([file] { return find_damage(file); });
      for (const std::string& words : damage) all.append(str_of(words));
    }
    return all;
  }

  [[nodiscard]] std::string summary() const {
    std::uint64_t size = 0;
    for (const RunFile& file : run->files) size += file.size;
    return fmt::format("Run(peer={}, complete={}, bytes={}, files={}, gaps={}, problems={})",
                       std::string{py::repr(peer())}, run->complete() ? "True" : "False", size,
                       run->files.size(), run->gaps.size(), run->problems.size());
  }

  [[nodiscard]] py::object peer() const {
    return run->peer.empty() ? py::none{} : str_of(run->peer);
  }

  template <class T, class Convert>
  py::object list(py::object& kept, const std::vector<T>& all, const Convert& convert) const {
    if (!kept) kept = converted(all, [&](const T& each) { return convert(*run, each); });
    return kept;
  }

  RunPointer run;
  py::object files{};
  py::object connections{};
  py::object pieces{};
  py::object gaps{};
};

void define_run_lists(py::class_<OpenRun>& type) {
  using Self = OpenRun&;
  type.def_property_readonly(
          "files",
          [](Self self) {
            return self.list(self.files, self.run->files,
                             [](const Run&, const RunFile& file) { return python_file(file); });
          })
      .def_property_readonly("connections",
                             [](Self self) {
                               return self.list(self.connections, self.run->connections,
                                                python_connection);
                             })
      .def_property_readonly("pieces",
                             [](Self self) {
                               return self.list(self.pieces, self.run->pieces,
                                                [&](const Run&, const RunPiece& piece) {
                                                  return PieceOfRun{self.run, piece};
                                                });
                             })
      .def_property_readonly(
          "gaps", [](Self self) { return self.list(self.gaps, self.run->gaps, python_run_gap); })
      .def_property_readonly(
          "problems", [](Self self) { return converted(self.run->problems, str_of); },
          "All besides gaps that is missing or in doubt, in words.");
}

std::unique_ptr<FileFrames> frames_of_run(const OpenRun& self, py::object on_gap) {
  const auto pieces = std::make_shared<RunFramePieces>(self.run);
  return std::make_unique<FileFrames>([pieces] { return pieces->next(); }, std::move(on_gap));
}

py::object time_in_run(const OpenRun& self, py::handle file, py::handle file_offset) {
  return datetime_of(must(read_from_disk<Result<UtcTime>>(
      [chosen = self.file_of(file), at = value_of<std::uint64_t>(file_offset, "file_offset")] {
        return fpgacm::time_of(chosen, at);
      })));
}

void define_run(py::module_& module) {
  using Self = const OpenRun&;
  py::class_<OpenRun> type{module, "Run", "One board's files, as their indexes tell of them."};
  define_run_lists(type);
  type.def_property_readonly("peer", &OpenRun::peer)
      .def_property_readonly(
          "complete", [](Self self) { return self.run->complete(); },
          "It has no gaps and no problems. Only verify() reads the data.")
      .def_property_readonly(
          "data", [](Self self) { return RunArrays{self.run}; },
          "A read-only array of uint8 for each file, mapped as you take it.")
      .def("frames", frames_of_run, py::kw_only{}, "on_gap"_a = py::none{},
           "Its whole frames, one by one or in `batches()`.")
      .def("verify", &OpenRun::verify,
           "Reads all the data, and lists in words where it differs from its checksums.")
      .def("time_of", time_in_run, "file"_a, "file_offset"_a,
           "When that byte had arrived, to within about a second. `file` is a path or a number.")
      .def("__repr__", &OpenRun::summary);
}

OpenRun open_python_run(py::handle path, py::handle peer) {
  const auto open = [name = absolute_path_of(path), board = peer.is_none() ? "" : text_of(peer)] {
    return open_run(name, board);
  };
  return {std::make_shared<const Run>(must(read_from_disk<Result<Run>>(open)))};
}

}  // namespace

void define_runs(py::module_& module) {
  file_facts.define(module, "RunFile", "A file of a run. Trust ends at its `size`.");
  gap_facts.define(module, "RunGap", "A Gap, with its place in the files and its time.");
  connection_facts.define(module, "RunConnection",
                          "Who the board was, and where its stream starts.");
  define_piece(module);
  define_run_arrays(module);
  define_run(module);
  module.def("open_run", open_python_run, "path"_a, "peer"_a = py::none{},
             "A recording's file, or a folder. If that has several boards, `peer` must name one.");
}

}  // namespace fpgacm::python

// Python's Recorder. Its callbacks run on a daemon thread of Python's, which keeps it alive for as
// long as it records.
#include <unistd.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bindings/python/chunks.hpp"
#include "bindings/python/facts.hpp"
#include "bindings/python/parts.hpp"
#include "bindings/python/recorder_thread.hpp"
#include "bindings/python/waiting.hpp"
#include "os/fork.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;

Facts event_facts;
Facts status_facts;
Facts inlet_facts;

py::object python_event(const RecorderEvent& event) {
  const bool is_gap = event.kind == RecorderEvent::Kind::kGap;
  return event_facts.of({{"kind", py::str{to_string(event.kind)}},
                         {"words", str_of(event.words)},
                         {"file", python_path(event.file)},
                         {"file_offset", py::int_{event.file_offset}},
                         {"gap", is_gap ? py::cast(python_gap(event.gap)) : py::none{}}});
}

py::object python_status(const RecorderStatus& status) {
  return status_facts.of(
      {{"state", py::str{to_string(status.state)}},
       {"bytes", py::int_{status.bytes}},
       {"synced", py::int_{status.synced}},
       {"files", py::int_{status.files}},
       {"file", python_path(status.file)},
       {"disk_free", or_none(status.disk_free)},
       {"elapsed", py::float_{std::chrono::duration<double>{status.elapsed}.count()}},
       {"frames", py::int_{status.stream.frames}},
       {"gaps", py::int_{status.stream.gaps}},
       {"lost_bytes", py::int_{status.stream.lost_bytes}},
       {"breaks", py::int_{status.stream.breaks}},
       {"proof", py::str{to_string(status.stream.proof)}},
       {"ring_size", py::int_{status.stream.ring_size}},
       {"ring_fill", py::int_{status.stream.ring_fill}}});
}

py::object python_inlet(const InletInfo& inlet) {
  return inlet_facts.of({{"qpn", py::int_{inlet.qpn}},
                         {"psn", py::int_{inlet.psn}},
                         {"address", py::int_{inlet.address}},
                         {"rkey", py::int_{inlet.rkey}},
                         {"size", py::int_{inlet.size}},
                         {"local_address", py::str{inlet.local_address}}});
}

/// Null if none was given.
py::object take_callback(Keywords& given, const char* name) {
  py::object callback = given.take(name);
  if (!callback) return callback;
  if (PyCallable_Check(callback.ptr()) == 0 ||
      py::module_::import("inspect").attr("iscoroutinefunction")(callback).cast<bool>())
    throw py::type_error{fmt::format("{} must be a function, and not an async one", name)};
  return callback;
}

py::object call_back(const py::object& callback, const py::tuple& arguments) {
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(callback.ptr(), arguments.ptr());
  } catch (...) {
    // Python has exited, and is ending this thread. No destructor may run without the GIL.
    for (;;) pause();
  }
  if (result == nullptr) throw py::error_already_set{};
  return py::reinterpret_steal<py::object>(result);
}

[[noreturn]] void refuse_without_layout(const char* name) {
  refuse(fmt::format("{} is for a board with no CM", name), "Give its layout too");
}

RecordOptions record_options(py::handle path, Keywords& given) {
  RecordOptions options{.receive = receive_options(given)};
  if (!path.is_none()) {
    // Only a signal could end a write that blocks there, and signals are Python's.
    if (path_of(path) == "-") refuse("Python cannot record to standard output", "Give a FIFO");
    options.path = absolute_path_of(path);
  }
  if (const auto value = given.take("rotate"))
    options.rotate_size = value_of<std::uint64_t>(value, "rotate");
  if (const auto value = given.take("rotate_seconds"))
    options.rotate_time = time_of(value, "rotate_seconds");
  if (const auto layout = given.take("layout"))
    options.inlet = inlet_options(layout, given, options.receive);
  for (const char* name : kInletKeywords) {
    if (given.take(name)) refuse_without_layout(name);
  }
  given.take("overwrite", options.overwrite);
  given.take("verify_pattern", options.verify_pattern);
  return options;
}

/// The GIL guards its members. A forked child never destroys it.
class Recording {
 public:
  Recording(HostPointer host, py::handle peer, py::handle path, Keywords& given)
      : host_(std::move(host)),
        setup_(take_callback(given, "setup")),
        on_connect_(take_callback(given, "on_connect")),
        on_event_(take_callback(given, "on_event")) {
    RecordOptions options = record_options(path, given);
    memory_ = take_memory(given, options.receive);
    given.expect_no_more();
    reconnects_ = options.receive.reconnect;
    if (setup_ && !options.inlet) refuse_without_layout("setup");
    if (setup_) options.setup = [this](Inlet& inlet) { return ask_setup(inlet); };
    if (on_connect_)
      options.on_connect = [this](const Peer&, Guid guid) { return ask_start(guid); };
    if (on_event_) options.on_event = [this](const RecorderEvent& event) { thread_.tell(event); };
    const Peer address = must(find_peer(text_of(peer)));
    peer_ = to_string(address);
    must(thread_.start(host_->host(), address, std::move(options)));
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { report_unseen_error(); }

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] bool is_inherited() const { return origin_.is_inherited(); }

  RecorderThread& thread() {
    if (is_inherited()) refuse("a forked child cannot use its parent's recorder");
    return thread_;
  }

  /// Until the run is over.
  void run_callbacks() {
    callback_thread_ = std::this_thread::get_id();
    for (std::optional<RecorderThread::Call> call; !is_inherited();) {
      without_gil([&] { call = thread_.take_call(); });
      if (!call) break;
      if (const auto* question = std::get_if<RecorderThread::Question>(&*call)) {
        RecorderThread::Answer answer = answer_to(*question);
        if (!is_inherited()) thread_.answer(*question, std::move(answer));
      } else {
        call_on_event(std::get<RecorderEvent>(*call));
      }
    }
    setup_ = on_connect_ = on_event_ = {};  // They may refer to this.
    has_finished_ = true;
  }

  /// Until the run and its callbacks are over. False at the timeout.
  bool await_end(Milliseconds timeout) {
    RecorderThread& running = thread();
    if (has_finished_) return true;
    if (callback_thread_ == std::this_thread::get_id())
      refuse("a callback cannot wait for its own recorder", "Call stop(), and return");
    return host_->repeat(timeout, [&](Milliseconds time) {
      without_gil([&] {
        if (running.await_outcome(time)) std::this_thread::sleep_for(std::min(time, kLook));
      });
      return has_finished_;
    });
  }

  bool wait(Milliseconds timeout) {
    if (!await_end(timeout)) return false;
    if (const py::object error = take_error()) {
      PyErr_SetObject(error_class().ptr(), error.ptr());
      throw py::error_already_set{};
    }
    return true;
  }

  /// At the end of a `with` block.
  void leave(bool has_raised) {
    if (is_inherited()) return;
    thread_.stop();
    has_raised || is_error_seen_ ? await_end(kForever) : wait(kForever);
  }

  /// After `stop`. It waits for the data, however long that takes, but not long for a callback.
  void finish_at_exit() {
    await_with_signals([&] { return thread_.await_outcome(kLook).has_value(); });
    report_unseen_error();
    const auto deadline = std::chrono::steady_clock::now() + kLongestLastCallbacks;
    for (; !has_finished_ && std::chrono::steady_clock::now() < deadline; run_signal_handlers())
      without_gil([] { std::this_thread::sleep_for(kLook); });
  }

 private:
  static constexpr Milliseconds kLook{2};
  static constexpr std::chrono::seconds kLongestLastCallbacks{2};

  // These two are on the recorder's thread, with no GIL.
  Result<> ask_setup(Inlet& inlet) {
    const RecorderThread::Answer answer = thread_.ask({.inlet = InletInfo{inlet}});
    if (!answer) return answer.error();
    return *answer ? inlet.set_peer_qpn(**answer) : Result<>{};
  }
  Result<> ask_start(Guid guid) {
    const RecorderThread::Answer answer = thread_.ask({.guid = guid});
    return answer ? Result<>{} : answer.error();
  }

  /// The run goes on: a night's data is worth more than its log.
  void call_on_event(const RecorderEvent& event) {
    try {
      call_back(on_event_, py::make_tuple(python_event(event)));
    } catch (py::error_already_set& error) {
      error.discard_as_unraisable(on_event_);
    }
  }

  RecorderThread::Answer call_setup(const InletInfo& inlet) {
    const py::object returned = call_back(setup_, py::make_tuple(python_inlet(inlet)));
    try {
      return qpn_of(returned, "the board's QPN, which setup returns,");
    } catch (const py::type_error& error) {
      return Error{ErrorCode::kInvalidArgument, error.what(), "Return a number, or None"};
    }
  }

  RecorderThread::Answer answer_to(const RecorderThread::Question& question) {
    try {
      if (question.inlet) return call_setup(*question.inlet);
      call_back(on_connect_, py::make_tuple(peer_, question.guid.value));
      raised_ = {};
      raised_words_.clear();
      return std::optional<Qpn>{};
    } catch (py::error_already_set& error) {
      const std::string_view what = error.what();
      const std::string words{what.substr(0, what.find('\n'))};
      raised_ = error.value();
      if (error.trace()) PyException_SetTraceback(raised_.ptr(), error.trace().ptr());
      // It will be tried again without end, so nothing else may ever show a mistake in it.
      if (std::exchange(raised_words_, words) != words && reconnects_)
        error.discard_as_unraisable(on_connect_);
      return Error{ErrorCode::kCancelled, question.callback() + " raised " + words};
    }
  }

  /// Null unless the run has failed.
  py::object take_error() {
    const std::optional<Result<>> outcome = thread_.await_outcome({});
    if (!outcome || *outcome) return {};
    py::object error = exception_of(outcome->error());
    if (raised_) error.attr("__cause__") = std::exchange(raised_, {});  // It may refer to this.
    is_error_seen_ = true;
    return error;
  }

  /// On standard error, as Python does with an exception that it cannot raise.
  void report_unseen_error() {
    if (is_error_seen_) return;
    const py::error_scope outer;
    const py::object error = take_error();
    if (!error) return;
    const py::str where{"the recorder of " + peer_};
    PyErr_SetObject(error_class().ptr(), error.ptr());
    PyErr_WriteUnraisable(where.ptr());
  }

  HostPointer host_;
  std::shared_ptr<Buffer> memory_;
  py::object setup_;
  py::object on_connect_;
  py::object on_event_;
  py::object raised_;  ///< By the latest `setup` or `on_connect`.
  std::string raised_words_;
  std::string peer_;
  std::thread::id callback_thread_;
  bool reconnects_ = false;
  bool has_finished_ = false;
  bool is_error_seen_ = false;
  os::Origin origin_;
  RecorderThread thread_;
};

using RecordingPointer = std::shared_ptr<Recording>;

// The GIL guards these.
std::vector<std::weak_ptr<Recording>> recordings;
bool is_exiting = false;

void finish_recordings() {
  std::vector<RecordingPointer> ours;
  for (const auto& each : std::exchange(recordings, {})) {
    RecordingPointer recording = each.lock();
    if (recording && !recording->is_inherited()) ours.push_back(std::move(recording));
  }
  for (const RecordingPointer& each : ours) each->thread().stop();
  for (const RecordingPointer& each : ours) each->finish_at_exit();
}

/// A child of `multiprocessing` ends in `os._exit`, and runs only that module's own finalizers.
void finish_with_multiprocessing() {
  static std::optional<os::Origin> arranged;
  const py::object util =
      py::module_::import("sys").attr("modules").attr("get")("multiprocessing.util");
  if (util.is_none() || (arranged && !arranged->is_inherited())) return;
  util.attr("Finalize")(py::none{}, py::cpp_function{finish_recordings}, "exitpriority"_a = 0);
  arranged.emplace();
}

RecordingPointer start_recording(const HostPointer& self, py::handle peer, py::handle path,
                                 const py::kwargs& keywords) {
  if (self->is_embedded()) {
    fail({ErrorCode::kUnsupported, "a recorder needs a thread, and the embedded fabric has none",
          "Record `fpgacm device --send-pattern --bind 127.0.0.2` instead"});
  }
  if (is_exiting) refuse("Python is exiting");
  finish_with_multiprocessing();
  Keywords given{keywords};
  auto recording = os::share_in_this_process(std::make_unique<Recording>(self, peer, path, given));
  std::erase_if(recordings, [](const auto& each) { return each.expired(); });
  recordings.push_back(recording);
  try {
    const py::cpp_function target{[recording] { recording->run_callbacks(); }};
    py::module_::import("threading")
        .attr("Thread")("target"_a = target, "name"_a = "fpgacm " + recording->peer(),
                        "daemon"_a = true)
        .attr("start")();
  } catch (const py::error_already_set&) {
    recording->thread().stop();  // After Ctrl-C the caller has nothing to stop it with.
    throw;
  }
  return recording;
}

void define_recording(py::module_& module) {
  using Self = Recording&;
  py::class_<Recording, RecordingPointer>(
      module, "Recorder", "Saves a stream until that ends, it is stopped, or Python exits.")
      .def_property_readonly("peer", &Recording::peer)
      .def_property_readonly(
          "status", [](Self self) { return python_status(self.thread().recorder().status()); })
      .def("counters", [](Self self) { return dict_of(self.thread().recorder().counters()); })
      .def(
          "stop", [](Self self) { self.thread().stop(); },
          "Returns at once. What has arrived is still saved.")
      .def(
          "wait", [](Self self, py::handle timeout) { return self.wait(time_of(timeout)); },
          "timeout"_a = py::none{},
          "True once all is on the disk, and False at the timeout. Raises the run's error.")
      .def("__enter__", itself)
      .def("__exit__", [](Self self, py::handle raised, py::handle, py::handle) {
        self.leave(!raised.is_none());
      });
}

}  // namespace

void define_recorder(py::module_& module) {
  event_facts.define(module, "RecorderEvent", "What a Recorder tells `on_event`.");
  status_facts.define(module, "RecorderStatus", "How far a Recorder had got when it was asked.");
  inlet_facts.define(module, "InletInfo", "What `setup` must tell the board, named as in Inlet.");
  define_recording(module);
  py::reinterpret_borrow<py::class_<SharedHost, HostPointer>>(module.attr("Host"))
      .def("record", start_recording, "peer"_a, "path"_a,
           "Returns at once, and saves the peer's stream meanwhile. `path` may have {peer} and "
           "{time}.\n`on_connect(peer, guid)` runs before each stream starts.\nWith `layout` it "
           "records from an inlet: `setup(inlet)` comes first, and may return the board's QPN.");
  py::module_::import("atexit").attr("register")(py::cpp_function{[] {
    is_exiting = true;
    finish_recordings();
  }});
}

}  // namespace fpgacm::python

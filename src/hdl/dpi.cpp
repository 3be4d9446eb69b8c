// The functions that sv/fpgacm_sim_pkg.sv imports. They take only numbers and strings, so the
// library needs no simulator's headers. A handle is a number because a port cannot carry a chandle.
#include <array>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "hdl/host_data.hpp"
#include "hdl/model.hpp"
#include "hdl/settings.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

constexpr int kLastByte = 0x100;
constexpr int kNoByte = -1;

// One module of the simulation. Its model starts at the first cycle after each reset.
struct Instance {
  Made (*make)(const Settings&) = nullptr;
  Settings settings;
  std::string error;  ///< The first; it stops the model from starting.
  std::unique_ptr<Model> model;
  std::array<Buffer, 2> arriving;
  std::size_t bytes_sent = 0;
  std::size_t bytes_read = 0;
  Buffer message;
  Event event;
  std::string note;

  void keep_error(const Result<>& result) {
    if (!result && error.empty()) error = to_string(result.error());
  }

  void start() {
    keep_error(open_recorder(settings));
    Made made = make(settings);
    if (!made) return keep_error(made.error());
    model = std::move(*made);
    settings.seed += 0x9e37'79b9'7f4a'7c15;  // Each boot chooses other IDs.
  }
};

// A simulator may run modules on several threads, but each module on one at a time.
struct Registry {
  std::mutex mutex;
  std::map<int, Instance> instances;
  int last = 0;
};

Registry& registry() {
  static Registry the_registry;
  return the_registry;
}

Instance& instance_of(int handle) {
  const std::scoped_lock lock{registry().mutex};
  return registry().instances[handle];
}

template <class T>
T pop(std::deque<T>& queue) {
  if (queue.empty()) return {};
  T front = std::move(queue.front());
  queue.pop_front();
  return front;
}

int next_byte(std::deque<Buffer>& queue, std::size_t& offset) {
  while (!queue.empty() && queue.front().empty()) queue.pop_front();
  if (queue.empty()) return kNoByte;
  const int value = queue.front()[offset++];
  if (offset < queue.front().size()) return value;
  queue.pop_front();
  offset = 0;
  return value + kLastByte;
}

std::uint64_t value_of(const Event& event, std::string_view name) {
  for (const auto& [key, value] : values_of(event)) {
    if (key == name) return value;
  }
  return 0;
}

}  // namespace

using Long = unsigned long long;  // DPI's `longint unsigned`.

#pragma GCC visibility push(default)
extern "C" {

int fpgacm_dpi_open(const char* kind) {
  const std::map<std::string_view, Made (*)(const Settings&)> makers{
      {"device", make_device},
      {"host", make_host},
      {"scoreboard", make_scoreboard},
      {"bridge", make_bridge}};
  const std::scoped_lock lock{registry().mutex};
  Instance& instance = registry().instances[++registry().last];
  if (const auto found = makers.find(kind); found != makers.end()) {
    instance.make = found->second;
  } else {
    instance.error = fmt::format("there is no model named {}", text::quote(kind));
  }
  return registry().last;
}

void fpgacm_dpi_set_number(int handle, const char* name, Long value) {
  Instance& instance = instance_of(handle);
  instance.keep_error(set_number(instance.settings, name, value));
}

void fpgacm_dpi_set_text(int handle, const char* name, const char* value) {
  Instance& instance = instance_of(handle);
  instance.keep_error(set_text(instance.settings, name, value));
}

void fpgacm_dpi_reset(int handle) {
  Instance& instance = instance_of(handle);
  instance.model.reset();
  instance.arriving = {};
  instance.bytes_sent = instance.bytes_read = 0;
  instance.message.clear();
}

// Returns why the model cannot run, or "".
const char* fpgacm_dpi_advance(int handle, Long nanoseconds) {
  Instance& instance = instance_of(handle);
  if (!instance.model && instance.make != nullptr && instance.error.empty()) instance.start();
  if (instance.model) instance.model->set_time(Time{nanoseconds});
  return instance.error.c_str();
}

void fpgacm_dpi_put_byte(int handle, unsigned char observed, unsigned char value) {
  Buffer& frame = instance_of(handle).arriving[observed != 0 ? 1 : 0];
  // No RDMA packet is longer, so the rest is padding or belongs to other traffic.
  if (frame.size() < kLongestFrame) frame.push_back(value);
}

void fpgacm_dpi_end_frame(int handle, unsigned char observed) {
  Instance& instance = instance_of(handle);
  const Buffer frame = std::exchange(instance.arriving[observed != 0 ? 1 : 0], {});
  if (instance.model) instance.model->put(frame, observed != 0);
}

int fpgacm_dpi_get_byte(int handle) {
  Instance& instance = instance_of(handle);
  return instance.model ? next_byte(instance.model->outputs().frames, instance.bytes_sent)
                        : kNoByte;
}

void fpgacm_dpi_send_byte(int handle, unsigned char value, unsigned char last) {
  Instance& instance = instance_of(handle);
  if (instance.message.size() <= HostData::kLongestMessage) instance.message.push_back(value);
  if (last == 0) return;
  const Buffer message = std::exchange(instance.message, {});
  if (instance.model) instance.model->send(message);
}

int fpgacm_dpi_received_byte(int handle) {
  Instance& instance = instance_of(handle);
  return instance.model ? next_byte(instance.model->outputs().received, instance.bytes_read)
                        : kNoByte;
}

void fpgacm_dpi_connect(int handle) {
  if (const auto& model = instance_of(handle).model) model->connect();
}

void fpgacm_dpi_disconnect(int handle, unsigned slot) {
  if (const auto& model = instance_of(handle).model) model->disconnect(slot);
}

// Returns its kind. The next two functions read the rest of it.
int fpgacm_dpi_next_event(int handle) {
  Instance& instance = instance_of(handle);
  if (!instance.model || instance.model->outputs().events.empty()) return 0;
  instance.event = pop(instance.model->outputs().events);
  return static_cast<int>(instance.event.kind);
}

Long fpgacm_dpi_event_value(int handle, const char* name) {
  return value_of(instance_of(handle).event, name);
}

unsigned char fpgacm_dpi_event_byte(int handle, unsigned index) {
  const Buffer& data = instance_of(handle).event.private_data;
  return index < data.size() ? data[index] : 0;
}

const char* fpgacm_dpi_next_note(int handle) {
  Instance& instance = instance_of(handle);
  instance.note = instance.model ? pop(instance.model->outputs().notes) : "";
  return instance.note.c_str();
}

unsigned fpgacm_dpi_checked(int handle) {
  const auto& model = instance_of(handle).model;
  return model ? model->checked() : 0;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace fpgacm::hdl

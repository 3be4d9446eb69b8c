// The engine calls the responder and itself, while the fuzzer changes, repeats and drops their
// messages. Whatever happens, both must come to rest with every slot free.
#include <vector>

#include "cm/engine.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

constexpr std::array kFuzzedServices{kDefaultService};
constexpr Path kLoop{.local_lid = Lid{1}, .remote_lid = Lid{1}};

struct Machines {
  void drain() {
    while (const auto event = engine.poll_event()) react(*event);
    while (device.poll_event()) {
    }
    while (const auto out = engine.poll_transmit()) sent.push_back(*out);
    while (const auto out = device.poll_transmit()) sent.push_back(*out);
  }

  void react(const cm::Event& event) {
    using Kind = cm::Event::Kind;
    const cm::Handle handle = event.connection;
    if (event.kind == Kind::kRequest) handles.push_back(handle);
    if (event.kind == Kind::kFailed || event.kind == Kind::kDisconnected)
      fuzz::require(std::erase(handles, handle) == 1);
    if (tape.byte() > 200) return;
    if (event.kind == Kind::kRequest)
      fuzz::require(static_cast<bool>(engine.accept(now, handle, {Qpn{2U + tape.byte()}})));
    if (event.kind == Kind::kReply) fuzz::require(static_cast<bool>(engine.confirm(handle)));
    if (event.kind == Kind::kNeedsPath) static_cast<void>(engine.reroute(now, handle, kLoop));
    if (event.kind == Kind::kPathProposed) static_cast<void>(engine.answer_path(handle, {}));
  }

  void deliver(bool to_device) {
    if (sent.empty()) return;
    mad::Datagram datagram = sent[sent.size() - 1 - tape.near(0) % sent.size()];
    while (tape.byte() > 128) datagram.mad[tape.byte()] = tape.byte();
    to_device ? device.handle(datagram) : engine.handle_datagram(now, datagram);
  }

  void pass(Duration time) {
    engine.handle_timeout(now += time);
    device.tick(static_cast<ref::Ticks>(time / std::chrono::milliseconds{1}));
  }

  void step() {
    const unsigned choice = tape.byte() % 10;
    const cm::Handle handle =
        handles.empty() ? cm::Handle{} : handles[tape.byte() % handles.size()];
    if (choice < 5) deliver(choice % 2 == 0);
    if (choice == 5) pass(std::chrono::milliseconds{tape.byte() * 100});
    if (choice == 6) static_cast<void>(engine.close(now, handle));
    if (choice == 7) static_cast<void>(engine.propose_path(now, handle, {.remote_lid = Lid{2}}));
    if (choice == 8) device.disconnect(tape.byte() % 3);
    if (choice < 9) return;
    const auto made = engine.connect(now, {.path = kLoop, .qp = {Qpn{2U + tape.byte() % 4}}});
    if (made) handles.push_back(*made);
  }

  void come_to_rest() {
    for (int round = 0; round < 40; ++round) {
      for (const cm::Handle handle : std::vector{handles})
        static_cast<void>(engine.close(now, handle)), drain();
      for (std::size_t slot = 0; slot < slots.size(); ++slot) device.disconnect(slot);
      pass(std::chrono::minutes{2});
      drain();
    }
    fuzz::require(handles.empty() && engine.slots_in_use() == 0 &&
                  engine.next_deadline() == kNever && device.idle());
  }

  fuzz::Tape tape;
  cm::FixedStorage<3> storage{};
  cm::Engine engine{{.ca_guid = Guid{1}}, storage.view()};
  std::array<ref::Slot, 2> slots{};
  ref::Responder device{{.ca_guid = Guid{2}, .services = kFuzzedServices}, slots};
  Time now{};
  std::vector<cm::Handle> handles;
  std::vector<mad::Datagram> sent;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Machines machines{fuzz::Tape{{data, std::min<std::size_t>(size, 512)}}};
  fuzz::require(static_cast<bool>(machines.engine.listen(kDefaultService)));
  for (; !machines.tape.ended(); machines.drain()) machines.step();
  machines.come_to_rest();
  return 0;
}

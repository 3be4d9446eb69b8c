#include <algorithm>
#include <utility>

#include "fpga_ref/c/board_storage.hpp"
#include "fpga_ref/c/control.hpp"
#include "fpga_ref/c/engine_storage.hpp"
#include "fpga_ref/control/identity.hpp"
#include "fpga_ref/control/registers.hpp"

using namespace fpgacm;

static_assert(sizeof(ref::Slot) + sizeof(ref::RegisterChannel) <= sizeof(fpgacm_control_slot));
static_assert(sizeof(ref::Slot) % alignof(ref::RegisterChannel) == 0);

namespace {

bool is_connected(const ref::Slot& slot) {
  return slot.state == ref::State::kEstablished || slot.state == ref::State::kProbing;
}

// It stands between a board and its link, so that a board without it has none of its code.
class ControlPort final : public ref::Port {
 public:
  ControlPort(const c::BoardParts& parts, const fpgacm_identity& own)
      : Port(parts.board.port().state(), nullptr),
        link_(parts.board.replace_port(*this)),
        responder_(parts.board.device().responder()),
        mtu_(parts.board.mtu()),
        engines_(parts.engines),
        own_(own) {}

  std::optional<mad::Packet> read(Bytes bytes) override {
    std::optional<mad::Packet> packet = link_.read(bytes);
    state_.mtu = link_.state().mtu;
    drops_ = link_.drops();
    if (packet && (take_lookup(*packet) || take_for_registers(*packet))) packet.reset();
    return packet;
  }

  Bytes write(const mad::Packet& packet, MutableBytes out) override {
    return link_.write(packet, out);
  }

  // As in a board, the link is asked again after each packet that it drops.
  Bytes poll_frame(MutableBytes out) override {
    count_closed();
    for (;;) {
      const Bytes own = link_.poll_frame(out);
      drops_ = link_.drops();
      if (!own.empty()) return own;
      const std::optional<mad::Packet> packet = poll_packet();
      if (!packet) return {};
      if (const Bytes written = link_.write(*packet, out); !written.empty()) return written;
    }
  }

  void tick(ref::Ticks elapsed) override {
    link_.tick(elapsed);
    if (registers) registers->tick(elapsed);
    const ref::Ticks second = 1'000'000'000 / responder_.config().tick_ns;
    part_of_second_ += elapsed % second;
    uptime_ += elapsed / second + part_of_second_ / second;
    part_of_second_ %= second;
  }

  [[nodiscard]] ref::Ticks ticks_until_due() const override {
    if (answer_waits_) return 0;
    return std::min(link_.ticks_until_due(),
                    registers ? registers->ticks_until_due() : ref::kNeverDue);
  }

  std::optional<ref::Registers> registers;

 private:
  bool take_lookup(const mad::Packet& packet) {
    const std::optional<mad::Datagram> datagram = mad::datagram_of(packet);
    if (!datagram || !ref::asks_identity(*datagram)) return false;
    lookup_ = *datagram;
    answer_waits_ = true;
    return true;
  }

  bool take_for_registers(const mad::Packet& packet) {
    if (!registers) return false;
    registers->responder().set_mtu(std::min(mtu_, state_.mtu));
    return registers->handle(packet);
  }

  std::optional<mad::Packet> poll_packet() {
    if (std::exchange(answer_waits_, false)) {
      lookup_ = ref::answer_identity(lookup_, identity());
      return mad::packet_of(lookup_);
    }
    if (!registers) return std::nullopt;
    while (registers->poll_event()) {
    }
    return registers->poll_packet();
  }

  // A board is drained between a connection's end and its slot's next use, so none is missed.
  void count_closed() {
    for (std::size_t i = 0; i < responder_.slots().size(); ++i) {
      const ref::Slot& slot = responder_.slots()[i];
      if (is_connected(slot)) was_connected_[i] = true;
      if (slot.state != ref::State::kFree || !std::exchange(was_connected_[i], false)) continue;
      if (engines_ != nullptr) ref::describe(c::queue_pair(&engines_[i]).counters(), past_);
      past_.last_close = static_cast<std::uint8_t>(slot.cause);
    }
  }

  [[nodiscard]] mad::Identity identity() const {
    mad::Identity told = c::identity_of(own_);
    const bool streams = (told.capabilities & mad::capability::kStream) != 0;
    told.uptime = uptime_;
    told.naks += past_.naks;
    told.timeouts += past_.timeouts;
    told.bad_packets += past_.bad_packets + drops_.malformed + drops_.bad_crc;
    if (streams) told.last_close = past_.last_close;
    ref::describe(responder_, told);
    if (registers) registers->describe(told);
    for (std::size_t i = 0; i < responder_.slots().size(); ++i) {
      if (!was_connected_[i]) continue;
      const ref::Slot& slot = responder_.slots()[i];
      if (engines_ != nullptr) ref::describe(c::queue_pair(&engines_[i]).counters(), told);
      if (streams && is_connected(slot)) ref::describe_stream(slot, told);
    }
    return told;
  }

  ref::Port& link_;
  const ref::Responder& responder_;
  Mtu mtu_;
  fpgacm_engine* engines_;
  const fpgacm_identity& own_;
  mad::Identity past_;  ///< Of connections that have closed.
  std::array<bool, FPGACM_BOARD_SLOTS> was_connected_{};
  std::uint32_t uptime_ = 0;
  ref::Ticks part_of_second_ = 0;
  mad::Datagram lookup_;  ///< And then its answer.
  bool answer_waits_ = false;
};

std::optional<ref::Registers>& registers_in(fpgacm_control* control) {
  return c::held<ControlPort>(control).registers;
}

ref::Registers::Storage storage_of(const fpgacm_control_config& config) {
  auto* const slots = reinterpret_cast<ref::Slot*>(config.slots);
  auto* const channels = reinterpret_cast<ref::RegisterChannel*>(slots + config.slot_count);
  return {{slots, config.slot_count}, {channels, config.slot_count}, config.last_reads};
}

}  // namespace

const char* fpgacm_control_init(fpgacm_control* control, fpgacm_board* board,
                                const fpgacm_control_config* config) {
  const c::BoardParts parts = c::parts_of(board);
  const ref::Responder& responder = parts.board.device().responder();
  const ref::Config cm = ref::Registers::cm_config(responder.config(), responder.slots().size());
  ref::RegisterConfig ours{.window = c::window_of(config->window), .memory = config->memory};
  if (config->needs_key) ours.key = config->key;
  if (static_cast<const void*>(&parts.board.port()) == control) return "it is set up already";
  if (config->identity == nullptr) return "no identity";
  if (ours.window.size != 0) {
    if (const char* fault = ref::Registers::find_fault(cm, ours, config->slot_count)) return fault;
    if (config->last_reads_size >> ours.window.read_shift < config->slot_count)
      return "last_reads: a longest READ for each slot";
  }
  new (control) ControlPort{parts, *config->identity};
  if (ours.window.size != 0) registers_in(control).emplace(cm, ours, storage_of(*config));
  return nullptr;
}

bool fpgacm_control_poll_access(fpgacm_control* control, fpgacm_access* access) {
  std::optional<ref::Registers>& registers = registers_in(control);
  const std::optional<ref::BusAccess> ours = registers ? registers->poll_access() : std::nullopt;
  if (!ours) return false;
  const bool is_read = ours->write.empty();
  *access = {.address = ours->address,
             .size = is_read ? ours->read.size() : ours->write.size(),
             .write = is_read ? nullptr : ours->write.data(),
             .read = is_read ? ours->read.data() : nullptr};
  return true;
}

void fpgacm_control_finish(fpgacm_control* control) {
  if (auto& registers = registers_in(control)) registers->finish();
}

void fpgacm_control_fail(fpgacm_control* control, uint64_t address) {
  if (auto& registers = registers_in(control)) registers->finish(address);
}

#include "rtl/lockstep.hpp"

#include "text/format.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint32_t kUnitNs = 4096;
constexpr int kMostCycles = 200'000;

using Values = std::vector<std::pair<const char*, std::uint64_t>>;

// A REQ's 0 means "wait for ever". The model makes it 8 us, as Linux does, in which hardware would
// spend all its retries. So the RTL gives the longest that it waits for any answer.
std::uint8_t timeout_of(const QpAttributes& qp, const ref::Slot& slot) {
  const bool is_endless = qp.type != QpType::kUc && slot.peer.ack_timeout == 0;
  return is_endless ? ref::Config{}.max_response_timeout : qp.timeout;
}

// By the names of the RTL's ports.
Values values_of(const ref::Event& event, const ref::Slot& slot) {
  const QpAttributes& qp = event.qp;
  const Path arrival{.local_lid = slot.peer.destination_lid,
                     .remote_lid = slot.peer.source_lid,
                     .pkey = slot.peer.pkey};
  return {{"kind", static_cast<unsigned>(event.kind)},
          {"cause", static_cast<unsigned>(event.cause)},
          {"reason", static_cast<unsigned>(event.reason)},
          {"slot", event.slot},
          {"service", slot.peer.service},
          {"peer_guid", event.peer_ca_guid.value},
          {"user", user_of(arrival)},
          {"qp_type", static_cast<unsigned>(qp.type)},
          {"qp_num", qp.qp_num.value},
          {"dest_qp_num", qp.dest_qp_num.value},
          {"rq_psn", qp.rq_psn.value},
          {"sq_psn", qp.sq_psn.value},
          {"mtu", static_cast<unsigned>(qp.path.mtu)},
          {"pkey", qp.path.pkey.value},
          {"dlid", qp.path.remote_lid.value},
          {"sl", qp.path.sl},
          {"traffic_class", qp.path.traffic_class},
          {"max_rd_atomic", qp.max_rd_atomic},
          {"max_dest_rd_atomic", qp.max_dest_rd_atomic},
          {"retry_cnt", qp.retry_cnt},
          {"rnr_retry", qp.rnr_retry},
          {"timeout", timeout_of(qp, slot)}};
}

std::string words_of(const Values& values, Bytes private_data) {
  std::string words;
  for (const auto& [name, value] : values) words += fmt::format("{}={:x} ", name, value);
  return words + text::hex(private_data);
}

std::string first_difference(const std::vector<std::string>& model,
                             const std::vector<std::string>& rtl) {
  const auto [ours, theirs] = std::ranges::mismatch(model, rtl);
  if (ours == model.end() && theirs == rtl.end()) return {};
  return fmt::format("\nmodel: {}\nRTL:   {}", ours != model.end() ? *ours : "nothing",
                     theirs != rtl.end() ? *theirs : "nothing");
}

}  // namespace

Lockstep::Lockstep(const std::string& circuit, std::size_t slots, std::uint64_t seed)
    : dice_(seed),
      config_{.ca_guid = Guid{0x0002'c903'00a1'b2c3},
              .services = services_,
              .seed = seed * 0x9e37'79b9'7f4a'7c15,
              .tick_ns = kUnitNs,
              .mtu = Mtu::k2048},
      slots_(slots),
      model_(config_, slots_),
      now_(dice_.below(1U << 26U)),
      rtl_(circuit_file(circuit), static_cast<int>(seed)) {
  for (std::size_t slot = 0; slot < slots; ++slot) private_data_.push_back(dice_.bytes(256));
  rtl_["seed"].set(config_.seed);
  rtl_["ca_guid"].set(config_.ca_guid.value);
  rtl_["mtu"].set(static_cast<unsigned>(config_.mtu));
  rtl_["now"].set(now_);
  rtl_.reset();
}

std::string Lockstep::run(int inputs) {
  for (int input = 0; input < inputs; ++input) {
    give_an_input();
    const Outputs model = drain_model();
    const Outputs rtl = drain_rtl();
    const std::string difference =
        first_difference(model.events, rtl.events) + first_difference(model.messages, rtl.messages);
    if (!difference.empty()) return fmt::format("after input {}{}", input, difference);
  }
  return {};
}

void Lockstep::answer_opened(const ref::Event& event, Verdict& verdict) {
  const Bytes data = private_data_[event.slot];
  if (dice_.chance(8)) verdict.refusal = static_cast<RejectReason>(dice_.one_of({26, 28, 0x1234}));
  EXPECT_TRUE(verdict.refusal
                  ? model_.refuse(event.slot, *verdict.refusal, data.first(ref::kMaxRefusalData))
                  : model_.set_private_data(event.slot, data.first(ref::kMaxRepData)));
}

Lockstep::Outputs Lockstep::drain_model() {
  Outputs outputs;
  while (model_.ticks_until_due() == 0) {
    if (model_.drained()) model_.tick(0);
    while (const auto event = model_.poll_event()) {
      outputs.events.push_back(
          words_of(values_of(*event, slots_[event->slot]), event->private_data));
      Verdict& verdict = verdicts_.emplace_back(Verdict{{}, event->private_data.size()});
      if (event->kind == ref::EventKind::kOpened) answer_opened(*event, verdict);
    }
    while (const auto sent = model_.poll_transmit())
      outputs.messages.push_back(fmt::format("{:x} {}", user_of(sent->path), text::hex(sent->mad)));
  }
  return outputs;
}

void Lockstep::run_cycle() {
  in_.drive(dice_.chance(10));
  out_.drive(dice_.chance(30));
  rtl_.settle();
  in_.sample();
  out_.sample();
  const bool takes_command = command_ready_ && command_valid_;
  const std::uint8_t asked_for =
      private_data_[event_slot_.get() % slots_.size()][private_index_.get()];
  rtl_.clock();
  private_byte_.set(asked_for);
  if (takes_command) command_valid_.set(0);
}

std::string Lockstep::take_rtl_event() {
  const Verdict verdict = verdicts_.empty() ? Verdict{} : verdicts_.front();
  if (!verdicts_.empty()) verdicts_.pop_front();
  Buffer private_data;
  const Pin index = rtl_["peek_index"];
  const Pin byte = rtl_["peek_byte"];
  for (std::size_t at = mad::kMadSize - verdict.private_data_size; at < mad::kMadSize; ++at) {
    index.set(at);
    run_cycle();
    private_data.push_back(byte.bytes[0]);
  }
  while (dice_.chance(50)) run_cycle();
  Values values = values_of({}, {});
  for (auto& [name, value] : values) value = rtl_[std::string{"event_"} + name].get();

  // These must count for nothing, but in answer to OPENED.
  const bool is_opened = values[0].second == static_cast<unsigned>(ref::EventKind::kOpened);
  rtl_["refuse"].set(verdict.refusal || !is_opened ? 1 : 0);
  rtl_["refuse_reason"].set(static_cast<unsigned>(verdict.refusal.value_or(RejectReason{77})));
  rtl_["event_ready"].set(1);
  run_cycle();
  rtl_["event_ready"].set(0);
  return words_of(values, private_data);
}

Lockstep::Outputs Lockstep::drain_rtl() {
  Outputs outputs;
  int cycles = 0;
  for (; cycles == 0 || !idle_ || command_valid_ || !in_.frames.empty(); ++cycles) {
    if (cycles == kMostCycles || outputs.events.size() > 99) return {{"it never rests"}, {}};
    run_cycle();
    if (event_valid_) outputs.events.push_back(take_rtl_event());
  }
  for (const Frame& frame : std::exchange(out_.frames, {}))
    outputs.messages.push_back(fmt::format("{:x} {}", frame.user, text::hex(frame.bytes)));
  return outputs;
}

}  // namespace fpgacm::board

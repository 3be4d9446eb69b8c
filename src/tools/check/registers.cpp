#include "tools/check/registers.hpp"

#include <algorithm>

#include "judge/mtu.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

using mad::Operation;

bool goes_by_ip(const Prober& host) { return host.target().path.remote_lid == Lid{}; }

bool is_read(const mad::Packet& request) {
  return mad::operation_of(request.bth.opcode) == Operation::kReadRequest;
}

std::string answer_in_words(const mad::Packet& answer) {
  const std::uint8_t code = answer.aeth.syndrome;
  if (mad::operation_of(answer.bth.opcode) != Operation::kAcknowledge)
    return "a READ response of " + judge::counted(answer.payload.size(), "byte");
  return mad::syndrome::is_ack(code) ? "an ACK" : fmt::format("NAK {:#04x}", code);
}

}  // namespace

mad::Identity identify(Prober& host) {
  Known& known = host.known();
  if (!known.why_no_identity.empty()) Prober::not_applicable(known.why_no_identity);
  // Unless this lookup shows otherwise, so that no later scenario waits for one.
  known.why_no_identity = "it does not tell who it is: see identity";
  const mad::SidrRep rep = look_up(host, goes_by_ip(host) ? kIdentityIpService : kControlService);
  if (rep.status != mad::SidrStatus::kSuccess)
    Prober::not_applicable("it does not tell who it is: it answers " + host.last_heard());
  known.why_no_identity.clear();
  const auto identity = judge::identity_in(rep.private_data);
  if (identity) known.identity = identity;
  if (!identity) Prober::not_applicable("its identity cannot be read: see identity");
  return *identity;
}

mad::Identity need_capability(Prober& host, std::uint32_t capability, std::string_view name) {
  const auto& known = host.known().identity;
  const mad::Identity identity = known ? *known : identify(host);
  if ((identity.capabilities & capability) == 0)
    Prober::not_applicable(fmt::format("its identity lacks the capability '{}'", name));
  return identity;
}

Call& control_call(Prober& host, std::optional<std::uint64_t> key) {
  return host.call(goes_by_ip(host) ? kControlIpService : kControlService, key);
}

Call& RegisterProbe::connect(Prober& host) {
  const mad::Identity identity = need_capability(host, mad::capability::kRegisters, "registers");
  if ((identity.capabilities & mad::capability::kNeedsKey) != 0 && !host.target().key)
    Prober::not_applicable("its registers demand a key: give that in FPGACM_KEY");
  Call& call = control_call(host, host.target().key);
  if (const auto rej = host.knock(call)) {
    const auto why = judge::why_no_control(call.req, *rej, 0);
    if (why && why->code == "wrong_key" && host.target().key) {
      throw Abort{{ErrorCode::kRejected, "the device's registers refuse the key in FPGACM_KEY",
                   "Give its key, or none to leave the registers out"}};
    }
    host.judge(Grade::kFail, host.last_heard(), "a REP, since its identity offers registers");
  }
  return host.establish(call);
}

RegisterProbe::RegisterProbe(Prober& host)
    : host_(host), call_(connect(host)), next_psn_(call_.rep->starting_psn) {
  const auto window = judge::window_in(call_.rep->private_data);
  if (!window) Prober::not_applicable("its REP gives no window: see registers-window");
  window_ = *window;
}

mad::Packet RegisterProbe::request(Operation operation, const mad::Reth& target) {
  host_.need_packets();
  const Psn psn = std::exchange(next_psn_, Psn{(next_psn_.value + 1) & Psn::kMax});
  return {.bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                  .acknowledge_request = true,
                  .psn = psn},
          .reth = target};
}

mad::Packet RegisterProbe::read_request(std::uint64_t address, std::uint32_t length) {
  return request(Operation::kReadRequest, {address, window_.rkey, length});
}

mad::Packet RegisterProbe::write_request(std::uint64_t address, Bytes bytes) {
  // A host's probe for life has no R_Key.
  mad::Packet packet = request(Operation::kWriteOnly, {address, bytes.empty() ? 0 : window_.rkey,
                                                       static_cast<std::uint32_t>(bytes.size())});
  packet.payload = bytes;
  return packet;
}

mad::Packet RegisterProbe::ask(const mad::Packet& request, const std::string& expected) {
  const auto answer = host_.ask_data(call_, request);
  host_.require(answer.has_value(), host_.last_heard(), expected);
  host_.require(answer_in_words(*answer) == expected, answer_in_words(*answer), expected);
  return *answer;
}

RegisterProbe::Word RegisterProbe::carry_out(const mad::Packet& request) {
  const mad::Packet answer =
      ask(request, is_read(request)
                       ? "a READ response of " + judge::counted(request.reth.dma_length, "byte")
                       : "an ACK");
  for (const mad::Packet* packet : {&request, &answer})
    reads_.take(*packet, mtu_bytes(call_.req.path_mtu), ++packets_, found_);
  return {answer.payload.begin(), answer.payload.end()};
}

void RegisterProbe::expect_nak(const mad::Packet& request, std::uint8_t syndrome) {
  call_.was_provoked = true;
  ask(request, fmt::format("NAK {:#04x}", syndrome));
  host_.hang_up(call_);
}

std::uint64_t RegisterProbe::scratch_address(const Prober& host) {
  if (!host.target().scratch)
    Prober::not_applicable("it would touch a register: name one with --scratch");
  return *host.target().scratch;
}

std::uint32_t RegisterProbe::scratch_size() const {
  const std::uint32_t size = std::clamp(4U, window_.word_size, window_.longest_read);
  if (size > judge::kLeastPathMtu) Prober::not_applicable("its words are longer than a packet");
  const judge::RegisterAccess access{true, scratch_address(host_), size};
  for (const std::uint8_t syndrome : {mad::syndrome::kAccess, mad::syndrome::kInvalid}) {
    if (const auto why = judge::why_refused(window_, access, syndrome))
      throw Abort{text::invalid_argument("--scratch cannot be used: " + why->cause, why->fix)};
  }
  return size;
}

RegisterProbe::Word RegisterProbe::read_scratch() {
  const std::uint32_t size = scratch_size();
  return carry_out(read_request(scratch_address(host_), size));
}

void RegisterProbe::write_scratch(Bytes word) {
  carry_out(write_request(scratch_address(host_), word));
}

void RegisterProbe::hold_to_first_answers() const { host_.fail_on(found_); }

}  // namespace fpgacm::check

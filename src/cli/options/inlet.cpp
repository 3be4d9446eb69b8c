#include "cli/options/inlet.hpp"

#include <chrono>

#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"

namespace fpgacm::cli {

void InletFlags::declare(Options& options) {
  options.value({"--layout", "NAME", "What a board with no CM sends: sends, slots or writes"},
                layout, one_of({Layout::kSends, Layout::kSlots, Layout::kWrites}));
  options.value({"--setup", "CMD",
                 "Tell such a board FPGACM_QPN, FPGACM_PSN, FPGACM_ADDRESS and FPGACM_RKEY; it may "
                 "print the board's QPN"},
                setup, parse_name);
  options.value({"--teardown", "CMD", "Run this at the end, however that comes"}, teardown,
                parse_name);
  options.value({"--ring-slots", "N", "How many slots such a board fills in turn"}, ring_slots,
                number<std::size_t>("number of slots", 1, UINT32_MAX));
  options.value({"--page-size", "BYTES", "slots: keep so much of each (default: all written)"},
                page_size, text::parse_size);
  options.value({"--slot-bits", "N", "slots: so many low bits of the immediate data name the slot"},
                slot_bits, number<unsigned>("number of bits", 0, 32));
  options.value({"--address", "ADDR", "The ring's address for such a board (on udp, default: 0)"},
                address, number<std::uint64_t>("address", 0, UINT64_MAX));
  options.value({"--rkey", "KEY", "The ring's R_Key, on udp (default: 0)"}, rkey,
                number<std::uint32_t>("R_Key", 0, UINT32_MAX));
  options.value({"--silence", "SECONDS", "End once such a board has sent, and then paused so long"},
                silence, text::parse_seconds);
  options.value({"--generate", "BYTES", "feroce: start its generator, with messages of this size"},
                generate, text::parse_size);
  options.value({"--messages", "N", "feroce: how many it generates"}, messages,
                number<std::uint32_t>("number of messages", 1, UINT32_MAX));
  options.repeated({"--close-qpn", "QPN", "feroce: first close this, which a crashed host left"},
                   stale_qpns, number<Qpn, std::uint32_t>("QPN", 0, Qpn::kMax));
}

Result<> InletFlags::check(const ExchangeFlags& exchange, bool streams, QpType type,
                           std::size_t peers) const {
  if (!exchange.is_feroce() && (generate || messages || !stale_qpns.empty()))
    return text::invalid_argument("--generate, --messages and --close-qpn need --exchange feroce");
  if (streams && exchange.kind() == Exchange::kManual) {
    if (peers > 1 && (exchange.qpn() || !stale_qpns.empty()))
      return text::invalid_argument("--qpn and --close-qpn are for one peer");
    return exchange.is_feroce() ? check_feroce(exchange, type) : check_manual(exchange, type);
  }
  if (exchange.is_feroce() && (stale_qpns.empty() || generate || messages))
    return text::invalid_argument("--exchange feroce is for a stream", "Give --receive FILE");
  if (!layout && setup.empty() && teardown.empty() && !ring_slots && !page_size && !slot_bits &&
      !address && !rkey && !silence) {
    return {};
  }
  return text::invalid_argument(
      "--layout, --setup, --teardown, --ring-slots, --page-size, --slot-bits, --address, --rkey "
      "and --silence are only for a stream from a board with no CM",
      "Give --receive FILE, and --exchange manual or feroce");
}

Result<> InletFlags::check_manual(const ExchangeFlags& exchange, QpType type) const {
  if (!layout) {
    return text::invalid_argument("a stream with --exchange manual needs --layout",
                                  "Give sends, slots or writes, by what the board sends");
  }
  if (type == QpType::kUc || !setup.empty() || exchange.peer_qpn()) return {};
  return text::invalid_argument("RC needs the board's QPN, to send it ACKs",
                                "Give --peer-qpn, or a --setup that prints it");
}

Result<> InletFlags::check_feroce(const ExchangeFlags& exchange, QpType type) const {
  if (type != QpType::kRc) return text::invalid_argument("FERoCE has only RC");
  if (!setup.empty() || exchange.peer_qpn()) {
    return text::invalid_argument("--exchange feroce opens the board's queue pair itself",
                                  "Leave out --setup and --peer-qpn; --on-connect can start it");
  }
  if (generate.has_value() != messages.has_value())
    return text::invalid_argument("--generate and --messages need each other");
  if (!generate) return {};
  if (*generate % 4 != 0 || *generate > UINT32_MAX)
    return text::invalid_argument("--generate takes a multiple of 4 bytes, below 4G");
  if (!silence) return {};
  return text::invalid_argument("with --generate, silence means that the board has failed",
                                "Leave out --silence: the run ends with its last message");
}

std::optional<feroce::Generator> InletFlags::generator() const {
  if (!generate || !messages) return std::nullopt;
  return feroce::Generator{layout.value_or(Layout::kSends), static_cast<std::uint32_t>(*generate),
                           *messages};
}

RecordOptions InletFlags::applied_to(RecordOptions options, const ExchangeFlags& exchange) const {
  options.inlet = {.layout = layout.value_or(Layout::kSends),
                   .slots = ring_slots.value_or(0),
                   .page_size = page_size,
                   .slot_bits = slot_bits.value_or(0),
                   .address = address,
                   .rkey = rkey,
                   .peer_qpn = exchange.peer_qpn()};
  if (silence) options.inlet->silence = std::chrono::ceil<Milliseconds>(*silence);
  ConnectOptions& connect = options.receive.connect;
  connect.qp.qpn = exchange.qpn();
  connect.qp.psn = exchange.receive_psn();
  // FERoCE tells neither of a run's end nor of a failure.
  if (const auto run = generator()) {
    const std::uint64_t all = page_size.value_or(run->message_size) * run->messages;
    options.receive.max_bytes = std::min(options.receive.max_bytes.value_or(all), all);
    // So that an adapter's ring holds what its size says, in no more than 65,536 slots.
    if (run->layout == Layout::kSends && options.receive.slot_size == 0) {
      options.receive.slot_size =
          std::max<std::size_t>(run->message_size, options.receive.ring_size >> 16U);
    }
    if (!connect.qp.liveness) connect.qp.liveness = connect.timeout;
  }
  return options;
}

}  // namespace fpgacm::cli

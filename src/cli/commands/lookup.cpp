#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "mad/cm_messages.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {
namespace {

// All are sent before any answer is read, so no more than a Host has receives for.
constexpr std::uint64_t kMostDatagrams = 256;

class Lookup final : public Command {
 public:
  void declare(Options& options) override {
    declare_peer(options, peer_);
    options.value({"--service-id", "ID",
                   fmt::format("A number, or udp:PORT (default: {}; for IP, {})", kDefaultService,
                               text::service_name(kDefaultIpDatagramService))},
                  service_, parse_service);
    declare_private_data(options, lookup_.private_data, "SIDR_REQ",
                         sizeof(mad::SidrReq::private_data));
    options.value({"--datagram", "HEX", "Send these bytes to the service, and show its answer"},
                  datagram_, text::parse_hex_bytes);
    options.value(
        {"--count", "N", "Send the datagram this many times (default: 1)"}, count_,
        [](std::string_view text) { return text::parse_number(text, "count", 1, kMostDatagrams); });
    declare_path(options, lookup_.path);
    declare_timeout(options, lookup_.timeout, "the lookup, and for each answer");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = check_path(lookup_.path); !sensible) return sensible;
    if (count_ && !datagram_) return text::invalid_argument("--count needs --datagram");
    port_.aim_at(peer_, lookup_.path);
    auto host = Host::open(port_.host_options(lookup_.timeout));
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    const auto found = host->lookup(peer_, service_.value_or(kAutoService), lookup_);
    if (!found) return found.error();
    report_lookup(output, found->service, *found);
    if (datagram_) {
      if (auto answered = exchange(*host, found->address, output); !answered) return answered;
    }
    return host->health();
  }

 private:
  Result<> exchange(Host& host, const DatagramAddress& to, Output& output) const {
    const std::uint64_t count = count_.value_or(1);
    const auto own = host.datagram_qpn(to.path.pkey);
    if (!own) return own.error();
    for (std::uint64_t i = 0; i < count; ++i) {
      // udaddy answers to the QPN in the immediate data.
      if (auto sent = host.send_to(to, *datagram_, own->value); !sent) return sent;
    }
    for (std::uint64_t answered = 0; answered < count; ++answered) {
      const auto answer = host.receive_from(lookup_.timeout);
      if (!answer && answer.error().code == ErrorCode::kTimedOut) {
        return Error{ErrorCode::kTimedOut,
                     fmt::format("{} of {} datagrams were answered", answered, count),
                     "'fpgacm device' and 'listen' answer only with --app echo"};
      }
      if (!answer) return answer.error();
      report_datagram(output, *answer);
    }
    return {};
  }

  Peer peer_;
  std::optional<ServiceId> service_;
  LookupOptions lookup_;
  std::optional<std::vector<std::uint8_t>> datagram_;
  std::optional<std::uint64_t> count_;
  PortOptions port_;
};

const Registration<Lookup> kLookup{"lookup", "Ask a peer for a datagram service's QPN and Q_Key",
                                   "fpgacm lookup 0x0002c90300a1b2c3 --datagram c0ffee"};

}  // namespace
}  // namespace fpgacm::cli

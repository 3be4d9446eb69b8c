// REQs with unusual values.
#include "mad/describe.hpp"
#include "tools/check/data_mtu.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;

void set_reserved_bits(std::span<const FieldInfo> fields, std::uint8_t* bytes) {
  for (const FieldInfo& field : fields) {
    if (field.format == Format::kReserved)
      write_bits(bytes, field.offset, field.width, low_mask(field.width));
  }
}

// A call whose REQ has one change to its MAD's header.
template <class Change>
Call& call_with_header(Prober& host, Change change) {
  Call& call = host.call();
  call.tamper = [change](Mad& mad) {
    Header header = header_of(mad);
    change(header);
    static_cast<void>(encode_at(header, mad));
  };
  return call;
}

void expect_no_connection(Prober& host, Call& call) {
  host.ask(call, host.quiet_time());
  host.require(!call.rep, host.last_heard(), "no REP");
}

const auto kFieldScenarios = std::to_array<Scenario>({
    {"mtu-smallest", "The MTU is not negotiated, and a path can have any down to 256.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.path_mtu = Mtu::k256;
       if (const auto rej = host.knock(call)) {
         host.judge(rej->reason == RejectReason::kInvalidMtu ? Grade::kWarning : Grade::kFail,
                    host.last_heard(), "a REP");
       }
       expect_data_path_to_follow(host, call);
     }},

    {"mtu-largest", "With REJ 26 and the MTU that it takes, a host can try again by itself.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.path_mtu = Mtu::k4096;
       const auto rej = host.knock(call);
       host.require(!rej || (rej->reason == RejectReason::kInvalidMtu && ari_mtu(*rej)),
                    host.last_heard(), "a REP, or REJ 26 that names an MTU", Grade::kWarning);
       if (!rej) expect_data_path_to_follow(host, call);
     }},

    {"ece", "Recent Linux hosts fill in the ECE vendor ID and the attribute modifier.",
     [](Prober& host) {
       Call& call =
           call_with_header(host, [](Header& header) { header.attribute_modifier = 0x3000'0000; });
       call.req.ece_vendor_id = 0x0015b3;
       host.request(call);
     }},

    {"reserved-bits", "Later versions of the protocol give them meanings, as ECE did.",
     [](Prober& host) {
       Call& call = host.call();
       call.tamper = [](Mad& mad) { set_reserved_bits(kFields<Req>, &mad[Header::kSize]); };
       host.hang_up(host.establish(call));
       host.hold_to({"unused_field"});
     }},

    {"class-version", "Other versions have other layouts, so such a REQ would be misread.",
     [](Prober& host) {
       for (const std::uint8_t version : Octets<2>{1, 3}) {
         const auto change = [=](Header& header) { header.class_version = version; };
         expect_no_connection(host, call_with_header(host, change));
       }
       host.establish();
     }},

    {"unknown-attribute", "A message of a kind that the device lacks must not be taken for a REQ.",
     [](Prober& host) {
       const auto change = [](Header& header) { header.attribute_id = 0x0110; };
       expect_no_connection(host, call_with_header(host, change));
       host.establish();
     }},

    {"transport-type",
     "A device that takes RD for RC leaves the host with a connection that cannot work.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.transport_service_type = TransportService::kRd;
       const bool rejected = host.knock(call).has_value();
       host.require(rejected, host.last_heard(), "REJ 9");
     }},
});

}  // namespace

std::span<const Scenario> field_scenarios() { return kFieldScenarios; }

}  // namespace fpgacm::check

#include "mad/catalog.hpp"

#include <array>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "mad/cm_messages.hpp"
#include "mad/control.hpp"
#include "mad/exchange.hpp"
#include "mad/fragment_header.hpp"
#include "mad/header.hpp"
#include "mad/ip_cm.hpp"
#include "mad/packet_headers.hpp"

namespace fpgacm::mad {
namespace {

template <class Message>
constexpr CmFormat cm() {
  return {static_cast<std::uint16_t>(Message::kAttribute), describe<Message>()};
}

constexpr std::array kCmFormats{
    cm<Req>(),  cm<Mra>(),     cm<Rej>(),
    cm<Rep>(),  cm<Rtu>(),     cm<Dreq>(),
    cm<Drep>(), cm<SidrReq>(), cm<SidrRep>(),
    cm<Lap>(),  cm<Apr>(),     CmFormat{kClassPortInfoAttribute, describe<ClassPortInfo>()},
};

constexpr std::array kHeaderFormats{
    describe<Header>(),
    describe<IpCmHeader>(),
    describe<Lrh>(),
    describe<Grh>(),
    describe<Ipv4Header>(),
    describe<UdpHeader>(),
    describe<Bth>(),
    describe<Deth>(),
    describe<Xrceth>(),
    describe<Reth>(),
    describe<Aeth>(),
    describe<Immediate>(),
    describe<BufferRecord>(),
    describe<ChunkHeader>(),
    describe<ExchangeMessage>(),
    describe<FragmentHeader>(),
    describe<KeyRecord>(),
    describe<WindowLimits>(),
    describe<Identity>(),
};

}  // namespace

std::span<const CmFormat> cm_formats() { return kCmFormats; }

const FormatInfo* find_cm_format(std::uint16_t attribute_id) {
  for (const CmFormat& entry : kCmFormats) {
    if (entry.attribute_id == attribute_id) return &entry.format;
  }
  return nullptr;
}

std::span<const FormatInfo> header_formats() { return kHeaderFormats; }

}  // namespace fpgacm::mad

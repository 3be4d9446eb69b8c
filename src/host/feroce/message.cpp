// FERoCE's control datagram, as of its commit a7716926.
#include <fpgacm/feroce.hpp>

namespace fpgacm::feroce {
namespace {

/// A big-endian number.
struct Place {
  std::size_t at;
  std::size_t size;
};

constexpr Place kCode{0, 1};
constexpr unsigned kHasRequest = 0x01;
constexpr unsigned kRequestShift = 1;
constexpr unsigned kIsReply = 0x10;
constexpr unsigned kStatusShift = 5;

// The sender's. The receiver's are so much further on.
constexpr Place kSideQpn{2, 3};
constexpr Place kSidePsn{6, 3};
constexpr Place kSideRkey{9, 4};
constexpr Place kSideAddress{13, 8};
constexpr Place kSideIpv4{21, 4};
constexpr std::size_t kSideSize = 24;

constexpr Place kListensOn{49, 2};

constexpr Place kGeneratorFlags{51, 1};
constexpr unsigned kValidAndStart = 0x03;
constexpr unsigned kWithImmediate = 0x04;
constexpr unsigned kByWrite = 0x08;
constexpr Place kMessageSize{52, 4};
constexpr Place kMessageCount{56, 4};
constexpr Place kPauseCycles{60, 4};

void store(MutableBytes bytes, Place place, std::uint64_t value) {
  for (std::size_t i = place.size; i-- > 0; value >>= 8U)
    bytes[place.at + i] = static_cast<std::uint8_t>(value);
}

template <class T = std::uint32_t>
T load(Bytes bytes, Place place) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes.subspan(place.at, place.size)) value = value << 8U | byte;
  return static_cast<T>(value);
}

void store_side(MutableBytes bytes, const Side& side) {
  store(bytes, kSideQpn, side.qpn.value);
  store(bytes, kSidePsn, side.psn.value);
  store(bytes, kSideRkey, side.rkey);
  store(bytes, kSideAddress, side.address);
  store(bytes, kSideIpv4, side.ipv4);
}

Side load_side(Bytes bytes) {
  return {Qpn{load(bytes, kSideQpn)}, Psn{load(bytes, kSidePsn)}, load(bytes, kSideRkey),
          load<std::uint64_t>(bytes, kSideAddress), load(bytes, kSideIpv4)};
}

unsigned code_of(const Message& message) {
  const auto request = static_cast<unsigned>(message.request);
  const auto status = static_cast<unsigned>(message.status);
  return (request + status != 0 ? kHasRequest : 0) | request << kRequestShift |
         (status != 0 ? kIsReply : 0) | status << kStatusShift;
}

void store_generator(MutableBytes bytes, const Generator& generator) {
  store(bytes, kGeneratorFlags,
        kValidAndStart | (generator.layout != Layout::kSends ? kByWrite : 0) |
            (generator.layout == Layout::kSlots ? kWithImmediate : 0));
  store(bytes, kMessageSize, generator.message_size);
  store(bytes, kMessageCount, generator.messages);
  store(bytes, kPauseCycles, generator.pause);
}

std::optional<Generator> load_generator(Bytes bytes) {
  const unsigned flags = load(bytes, kGeneratorFlags);
  if ((flags & kValidAndStart) != kValidAndStart) return std::nullopt;
  const Layout of_writes = (flags & kWithImmediate) != 0 ? Layout::kSlots : Layout::kWrites;
  return Generator{(flags & kByWrite) != 0 ? of_writes : Layout::kSends, load(bytes, kMessageSize),
                   load(bytes, kMessageCount), load(bytes, kPauseCycles)};
}

}  // namespace

Datagram encode(const Message& message) {
  Datagram bytes{};
  store(bytes, kCode, code_of(message));
  store_side(bytes, message.sender);
  store_side(MutableBytes{bytes}.subspan(kSideSize), message.receiver);
  store(bytes, kListensOn, message.port);
  if (message.start) store_generator(bytes, *message.start);
  return bytes;
}

std::optional<Message> decode(Bytes datagram) {
  if (datagram.size() != Datagram{}.size()) return std::nullopt;
  const unsigned code = load(datagram, kCode);
  return Message{static_cast<Request>((code & kHasRequest) != 0 ? code >> kRequestShift & 7U : 0),
                 static_cast<Status>((code & kIsReply) != 0 ? code >> kStatusShift : 0),
                 load_side(datagram),
                 load_side(datagram.subspan(kSideSize)),
                 load<std::uint16_t>(datagram, kListensOn),
                 load_generator(datagram)};
}

}  // namespace fpgacm::feroce

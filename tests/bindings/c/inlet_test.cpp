// An inlet, with a board that is a plain UDP socket.
#include <arpa/inet.h>
#include <sys/socket.h>

#include "bindings/c/fixture.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::test {
namespace {

class CInlet : public CLoopback {
 protected:
  static constexpr std::uint16_t kRocePort = 4791;

  void SetUp() override {
    const std::string bind = address(2);
    const auto options = sized<fpgacm_host_options>(
        {.transport = FPGACM_TRANSPORT_UDP, .bind = bind.c_str(), .spin = 1});
    ASSERT_OK(fpgacm_host_open(&options, &client.it, &error));
    const int never_fragment = IP_PMTUDISC_DO;  // Linux then sends identification 0.
    ASSERT_EQ(setsockopt(board.get(), IPPROTO_IP, IP_MTU_DISCOVER, &never_fragment, sizeof(int)),
              0);
    ASSERT_EQ(::bind(board.get(), reinterpret_cast<const sockaddr*>(&from), sizeof from), 0);
  }

  fpgacm_code make(const fpgacm_inlet_options& layout, const fpgacm_connect_options& connect = {},
                   const fpgacm_receive_options& receive = {}) {
    const auto a = sized(connect);
    const auto b = sized(receive);
    const auto c = sized(layout);
    const fpgacm_code code =
        fpgacm_host_inlet(client.it, server_address.c_str(), &a, &b, &c, &inlet.it, &error);
    return code == FPGACM_OK ? fpgacm_inlet_get_info(inlet.it, &info, &error) : code;
  }

  static sockaddr_in socket_address(unsigned last) {
    return {AF_INET, htons(kRocePort), {inet_addr(address(last).c_str())}};
  }

  static std::string big_endian(std::uint64_t value, unsigned size) {
    std::string bytes;
    while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
    return bytes;
  }

  [[nodiscard]] std::string icrc_of(std::string packet) const {
    packet[4] = '\xff';
    const std::string covered =
        std::string(8, '\xff') + big_endian(0x45ff0000 + packet.size() + 32, 4) +
        big_endian(0x0000'4000'ff11'ffff, 8) + big_endian(ntohl(from.sin_addr.s_addr), 4) +
        big_endian(ntohl(to.sin_addr.s_addr), 4) + big_endian(kRocePort, 2) +
        big_endian(kRocePort, 2) + big_endian(packet.size() + 12, 2) + "\xff\xff" + packet;
    std::uint32_t crc = UINT32_MAX;
    for (const char byte : covered) {
      crc ^= static_cast<std::uint8_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0xedb88320U;
    }
    return big_endian(htonl(~crc), 4);
  }

  void put(unsigned opcode, std::uint32_t psn, const std::string& rest) {
    std::string packet = big_endian(opcode << 24U | 0xffffU, 4) + big_endian(info.qpn, 4) +
                         big_endian(psn, 4) + rest;
    packet += icrc_of(packet);
    ASSERT_GT(sendto(board.get(), packet.data(), packet.size(), 0,
                     reinterpret_cast<const sockaddr*>(&to), sizeof to),
              0);
  }

  void write_on_uc(std::uint32_t psn, std::uint64_t offset, const std::string& page) {
    put(0x2b, psn,
        big_endian(info.address + offset, 8) + big_endian(info.rkey, 4) +
            big_endian(page.size(), 4) + big_endian(psn, 4) + page);
  }

  fpgacm_code next() { return fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error); }

  const sockaddr_in from = socket_address(1);
  const sockaddr_in to = socket_address(2);
  const os::Descriptor board{socket(AF_INET, SOCK_DGRAM, 0)};
  Owned<fpgacm_inlet, fpgacm_inlet_close> inlet;
  fpgacm_inlet_info info = sized<fpgacm_inlet_info>();
  OwnedStream stream;
  const fpgacm_chunk* chunk = nullptr;
};

TEST_F(CInlet, ASendArrivesOnRcAndItsStreamOutlivesTheInlet) {
  ASSERT_OK(make({.silence_ms = 20}));
  EXPECT_EQ(fpgacm_inlet_start(inlet.it, 0, &stream.it, &error), FPGACM_ERROR_INVALID_ARGUMENT);
  ASSERT_OK(fpgacm_inlet_set_peer_qpn(inlet.it, 0x100, &error));
  ASSERT_OK(fpgacm_inlet_start(inlet.it, 0, &stream.it, &error));
  inlet.close();
  put(0x04, 0, "data");
  ASSERT_OK(next());
  EXPECT_EQ(text_of(*chunk), "data");
  EXPECT_EQ(chunk->has_immediate, 0U);
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  EXPECT_EQ(next(), FPGACM_END);
  auto status = sized<fpgacm_stream_status>();
  ASSERT_OK(fpgacm_stream_get_status(stream.it, &status, &error));
  EXPECT_EQ(status.proof, std::uint64_t{FPGACM_PROOF_UP_TO_LAST_BYTE});
}

TEST_F(CInlet, PagesOnUcTellTheirImmediatesAndTheirGaps) {
  ASSERT_OK(make({.layout = FPGACM_LAYOUT_SLOTS, .slots = 3, .address = 0x1000, .rkey = 9},
                 {.psn = 5, .qp_type = FPGACM_QP_UC}, {.slot_size = 12, .max_bytes = 8}));
  EXPECT_EQ(std::tuple(info.psn, info.address, info.rkey, info.size, info.local_gid[12]),
            std::tuple(5U, 0x1000U, 9U, 36U, 127));
  ASSERT_OK(fpgacm_inlet_start(inlet.it, 0, &stream.it, &error));
  write_on_uc(5, 0, "zero");
  write_on_uc(7, 24, "two!");
  ASSERT_OK(next());
  EXPECT_EQ(text_of(*chunk), "zero");
  EXPECT_EQ(chunk->gaps, nullptr);
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  ASSERT_OK(next());
  EXPECT_EQ(std::tuple(text_of(*chunk), chunk->ring_offset, chunk->has_immediate, chunk->immediate),
            std::tuple("two!", 24U, 1U, 7U));
  ASSERT_NE(chunk->gaps, nullptr);
  EXPECT_THAT(chunk->gaps->why, testing::HasSubstr("lost"));
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  EXPECT_EQ(next(), FPGACM_ERROR_INCOMPLETE);
  stream.close();
  EXPECT_EQ(std::string(info.memory + 24, info.memory + 28), "two!");
}

TEST_F(CInlet, TheWrongKindOfMessageFailsItWithTheCause) {
  ASSERT_OK(make({.layout = FPGACM_LAYOUT_WRITES}));
  ASSERT_OK(fpgacm_inlet_start(inlet.it, 0x100, &stream.it, &error));
  put(0x04, 0, "data");
  EXPECT_EQ(next(), FPGACM_ERROR_PROTOCOL);
  EXPECT_THAT(error.cause, testing::HasSubstr("the board sent a SEND"));
}

TEST_F(CInlet, RefusesWhatItCannotUse) {
  for (const fpgacm_inlet_options& bad : {fpgacm_inlet_options{.layout = 256},
                                          {.has_address = 2},
                                          {.peer_qpn = 1U << 24U},
                                          {.page_size = 8}}) {
    EXPECT_EQ(make(bad), FPGACM_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(inlet.it, nullptr);
  }
  EXPECT_EQ(fpgacm_inlet_start(nullptr, 2, &stream.it, &error), FPGACM_ERROR_INVALID_ARGUMENT);
  ASSERT_OK(fpgacm_host_inlet(client.it, server_address.c_str(), nullptr, nullptr, nullptr,
                              &inlet.it, &error));
  info.struct_size = 0;
  EXPECT_EQ(fpgacm_inlet_get_info(inlet.it, &info, &error), FPGACM_ERROR_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace fpgacm::test

// Both sides of a handshake, each on a thread.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <future>
#include <vector>

#include "bindings/c/fixture.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::test {
namespace {

class CHandshake : public CLoopback {
 protected:
  std::future<fpgacm_code> dial() {
    return std::async(std::launch::async, [this] {
      const auto options = sized<fpgacm_connect_options>({.timeout_ms = kPatienceMs,
                                                          .handshake_only = 1,
                                                          .qpn = 0x111,
                                                          .psn = 0x222,
                                                          .mtu = 512,
                                                          .private_data_size = 5,
                                                          .private_data = "hello",
                                                          .traffic_class = 104,
                                                          .ack_timeout_us = 1000});
      return fpgacm_host_connect(client.it, server_address.c_str(), &options, &active.it,
                                 &dial_error);
    });
  }

  fpgacm_error dial_error{};
  fpgacm_connection_info request = sized<fpgacm_connection_info>();
  OwnedConnection active;
  OwnedConnection passive;
};

TEST_F(CHandshake, EachSideLearnsTheOthersValuesAndWhyItClosed) {
  auto dialled = dial();
  ASSERT_OK(fpgacm_host_next_request(server.it, kPatienceMs, &request, &error));
  EXPECT_STREQ(reinterpret_cast<const char*>(request.private_data), "hello");
  EXPECT_EQ(request.dest_qp_num, 0x111U);
  EXPECT_EQ(request.service, 0x0200465047410001U);
  EXPECT_EQ(fpgacm_host_next_request(server.it, 0, &request, &error), FPGACM_AGAIN);
  const auto options = sized<fpgacm_accept_options>({.timeout_ms = kPatienceMs,
                                                     .handshake_only = 1,
                                                     .qpn = 0x333,
                                                     .psn = 0x444,
                                                     .private_data_size = 2,
                                                     .private_data = "hi"});
  ASSERT_OK(fpgacm_host_accept(server.it, request.id, &options, &passive.it, &error));
  ASSERT_EQ(dialled.get(), FPGACM_OK) << dial_error.cause;

  auto info = sized<fpgacm_connection_info>();
  ASSERT_OK(fpgacm_connection_get_info(active.it, &info, &error));
  EXPECT_EQ(request.traffic_class, 104);
  EXPECT_EQ(info.timeout, 8);
  EXPECT_THAT((std::vector{info.qp_num, info.rq_psn, info.dest_qp_num, info.sq_psn, info.mtu}),
              testing::ElementsAre(0x111, 0x222, 0x333, 0x444, 512));
  EXPECT_EQ(info.remote_gid[12], 127);
  EXPECT_STREQ(reinterpret_cast<const char*>(info.private_data), "hi");

  ASSERT_OK(fpgacm_connection_why_closed(passive.it, &error));
  ASSERT_OK(fpgacm_connection_disconnect(active.it, kPatienceMs, &error));
  EXPECT_EQ(fpgacm_connection_why_closed(active.it, &error), FPGACM_ERROR_CANCELLED);
  EXPECT_EQ(fpgacm_connection_why_closed(passive.it, &error), FPGACM_ERROR_DISCONNECTED);
}

TEST_F(CHandshake, ARejectionCarriesItsReasonAndData) {
  auto dialled = dial();
  ASSERT_OK(fpgacm_host_next_request(server.it, kPatienceMs, &request, &error));
  ASSERT_OK(fpgacm_host_reject(server.it, request.id, "busy", 4, &error));
  EXPECT_EQ(dialled.get(), FPGACM_ERROR_REJECTED);
  EXPECT_EQ(dial_error.reject_reason, 28U);
  EXPECT_STREQ(reinterpret_cast<const char*>(dial_error.reject_data), "busy");
  EXPECT_EQ(fpgacm_host_accept(server.it, request.id, nullptr, &passive.it, &error),
            FPGACM_ERROR_DISCONNECTED);
}

TEST_F(CHandshake, WakeEndsAWait) {
  auto waited = std::async(std::launch::async, [this] {
    return fpgacm_host_next_request(server.it, kPatienceMs, &request, nullptr);
  });
  ASSERT_OK(fpgacm_host_wake(server.it));
  EXPECT_EQ(waited.get(), FPGACM_ERROR_CANCELLED);
}

TEST_F(CLoopback, AnAddressInUseSaysWhichMemberToChange) {
  // Another Host would share it.
  const os::Descriptor other_program{socket(AF_INET, SOCK_DGRAM, 0)};
  const sockaddr_in taken{AF_INET, htons(4791), {inet_addr(address(3).c_str())}, {}};
  ASSERT_EQ(bind(other_program.get(), reinterpret_cast<const sockaddr*>(&taken), sizeof taken), 0);
  OwnedHost second;
  EXPECT_LT(open(address(3), second), 0);
  EXPECT_THAT(error.next_step, testing::AllOf(testing::HasSubstr("fpgacm_host_options.bind"),
                                              testing::HasSubstr("FPGACM_TRANSPORT_KERNEL")));
  EXPECT_EQ(fpgacm_host_add_board(server.it, kBoard, nullptr, 0, &error), FPGACM_ERROR_UNSUPPORTED);
}

}  // namespace
}  // namespace fpgacm::test

// The UDP exchange through the C API.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include "mad/exchange.hpp"

namespace fpgacm {
namespace {

using mad::ExchangeType;

class CExchange : public testing::Test {
 protected:
  CExchange() {
    static constexpr std::uint64_t kService = FPGACM_DEFAULT_SERVICE;
    const fpgacm_device_config config{1, 1, &kService, 1, 1'000'000, 0x100, FPGACM_MTU_1024, 1};
    const fpgacm_port port{.link = FPGACM_ROCE_V2, .gid = {1}, .pkey = 0xffff};
    EXPECT_STREQ(fpgacm_exchange_init(&exchange, &config, &port), nullptr);
  }

  void feed(ExchangeType type) {
    const mad::ExchangeMessage message{.type = type,
                                       .transaction_id = 5,
                                       .service_id = kDefaultService,
                                       .qpn = Qpn{9},
                                       .mtu = Mtu::k512,
                                       .receive_psn = Psn{77}};
    mad::Octets<FPGACM_EXCHANGE_SIZE> bytes;
    EXPECT_TRUE(mad::encode(message, std::span{bytes}));
    fpgacm_exchange_handle(&exchange, &host, bytes.data(), bytes.size());
  }

  fpgacm_event event() {
    fpgacm_event polled{};
    EXPECT_TRUE(fpgacm_exchange_poll_event(&exchange, &polled));
    return polled;
  }

  mad::ExchangeMessage sent() {
    mad::Octets<FPGACM_EXCHANGE_SIZE> bytes{};
    EXPECT_TRUE(fpgacm_exchange_poll_datagram(&exchange, &host, bytes.data()));
    return mad::decode_at<mad::ExchangeMessage>(bytes);
  }

  fpgacm_exchange exchange{};
  fpgacm_udp_peer host{{2}, 1234};
};

TEST_F(CExchange, AnswersAnOpenWithThePsnThatItReceivesFrom) {
  feed(ExchangeType::kOpen);
  const fpgacm_event opened = event();
  EXPECT_EQ(std::tuple(opened.kind, opened.qp.sq_psn, opened.qp.path.mtu),
            std::tuple(FPGACM_OPENED, 77, FPGACM_MTU_512));
  EXPECT_EQ(sent().receive_psn.value, opened.qp.rq_psn);
  feed(ExchangeType::kReady);
  EXPECT_EQ(event().kind, FPGACM_ESTABLISHED);
  feed(ExchangeType::kClose);
  EXPECT_EQ(event().kind, FPGACM_CLOSED);
}

TEST_F(CExchange, AcceptsWithDataAndRepeatsItsClose) {
  feed(ExchangeType::kOpen);
  event();
  const mad::Octets<65> data{7};
  EXPECT_FALSE(fpgacm_exchange_accept(&exchange, data.data(), 65));
  EXPECT_TRUE(fpgacm_exchange_accept(&exchange, data.data(), 64));
  EXPECT_EQ(sent().private_data[0], 7);
  fpgacm_exchange_data_arrived(&exchange);
  EXPECT_EQ(event().kind, FPGACM_ESTABLISHED);
  fpgacm_exchange_disconnect(&exchange);
  EXPECT_EQ(sent().type, ExchangeType::kClose);
  fpgacm_exchange_tick(&exchange, 1000);
  EXPECT_EQ(sent().type, ExchangeType::kClose);
}

}  // namespace
}  // namespace fpgacm

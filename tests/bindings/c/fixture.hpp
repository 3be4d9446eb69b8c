// Handles that close themselves, and hosts to test with.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <memory>
#include <string>

#include <fpgacm/host.h>

#define ASSERT_OK(call) ASSERT_EQ(call, FPGACM_OK) << error.cause

namespace fpgacm::test {

template <class Handle, void kClose(Handle*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { kClose(it); }

  void close() {
    kClose(it);
    it = nullptr;
  }

  Handle* it = nullptr;
};

using OwnedHost = Owned<fpgacm_host, fpgacm_host_close>;
using OwnedConnection = Owned<fpgacm_connection, fpgacm_connection_close>;
using OwnedStream = Owned<fpgacm_stream, fpgacm_stream_close>;
using OwnedWriter = Owned<fpgacm_writer, fpgacm_writer_close>;

inline constexpr const char* kBoard = "0x0002c90300a1b2c3";
inline constexpr int kPatienceMs = 30'000;

template <class T>
T sized(T value = {}) {
  value.struct_size = sizeof value;
  return value;
}

inline std::string text_of(const fpgacm_chunk& chunk) {
  return {chunk.data, chunk.data + chunk.size};
}

/// An embedded host, with a board that sends the pattern.
class CEmbedded : public testing::Test {
 protected:
  void SetUp() override {
    const auto options = sized<fpgacm_host_options>({.transport = FPGACM_TRANSPORT_EMBEDDED});
    ASSERT_OK(fpgacm_host_open(&options, &host.it, &error));
    ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, nullptr, 0, &error));
  }

  fpgacm_code receive(const fpgacm_receive_options& given, OwnedStream& into) {
    const auto options = sized(given);
    return fpgacm_host_receive(host.it, kBoard, nullptr, &options, &into.it, &error);
  }

  fpgacm_error error{};
  OwnedHost host;
  OwnedStream stream;
  const fpgacm_chunk* chunk = nullptr;
};

/// Two hosts on loopback addresses that no other process has, in real time.
class CLoopback : public testing::Test {
 protected:
  static std::string address(unsigned last) {
    const unsigned bits = 0x7f80'0000U | (static_cast<unsigned>(getpid()) & 0xfffffU) << 2U | last;
    return "127." + std::to_string(bits >> 16U & 0xffU) + '.' + std::to_string(bits >> 8U & 0xffU) +
           '.' + std::to_string(bits & 0xffU);
  }

  fpgacm_code open(const std::string& bind, OwnedHost& into) {
    const auto options =
        sized<fpgacm_host_options>({.transport = FPGACM_TRANSPORT_UDP, .bind = bind.c_str()});
    return fpgacm_host_open(&options, &into.it, &error);
  }

  void SetUp() override {
    ASSERT_OK(open(server_address, server));
    ASSERT_OK(open(address(2), client));
    ASSERT_OK(fpgacm_host_listen(server.it, FPGACM_WELL_KNOWN_SERVICE, &error));
  }

  const std::string server_address = address(1);
  fpgacm_error error{};
  OwnedHost server;
  OwnedHost client;
};

}  // namespace fpgacm::test

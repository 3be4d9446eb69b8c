// The cross-built library, and the example firmware under QEMU on its UART and on Ethernet.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <thread>

#include <fpgacm/control.hpp>

#include "host/bench.hpp"
#include "mad/frame.hpp"
#include "port/real_time.hpp"
#include "support/network.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm {
namespace {

os::Descriptor connect_to(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  for (int attempt = 0; attempt < 600; ++attempt) {
    os::Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0)
      return socket;
    std::this_thread::sleep_for(50ms);
  }
  throw std::runtime_error("QEMU did not open " + path);
}

// InfiniBand frames in SLIP.
class Uart final : public port::RealTimeTransport {
 public:
  explicit Uart(os::Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] const port::PortInfo& port() const override { return port_; }
  [[nodiscard]] int descriptor() const override { return socket_.get(); }
  [[nodiscard]] port::Drops drops() const override { return drops_; }

  Result<> send(const mad::Packet& packet) override {
    mad::Octets<mad::kMaxFrameSize> buffer;
    std::string slip = "\xc0";
    const Bytes frame = *mad::encode_frame({}, packet, buffer);
    for (const std::uint8_t byte : frame) {
      slip += byte == 0xc0 ? "\xdb\xdc"
                           : (byte == 0xdb ? "\xdb\xdd" : std::string(1, static_cast<char>(byte)));
    }
    slip += '\xc0';
    EXPECT_EQ(::send(socket_.get(), slip.data(), slip.size(), MSG_NOSIGNAL), std::ssize(slip));
    return {};
  }

  std::optional<mad::Packet> receive() override {
    for (std::uint8_t byte = 0; recv(socket_.get(), &byte, 1, MSG_DONTWAIT) == 1;) {
      if (std::exchange(escaped_, byte == 0xdb)) {
        partial_.push_back(byte == 0xdc ? 0xc0 : 0xdb);
      } else if (byte == 0xc0 && !partial_.empty()) {
        whole_ = std::exchange(partial_, {});
        const auto frame = mad::decode_frame(mad::Link::kInfiniBand, whole_);
        if (frame && mad::icrc_is_right(mad::Link::kInfiniBand, *frame) &&
            mad::vcrc_is_right(*frame))
          return frame->packet;
        ++drops_.bad_crc;
      } else if (byte != 0xc0 && byte != 0xdb) {
        partial_.push_back(byte);
      }
    }
    return std::nullopt;
  }

 private:
  os::Descriptor socket_;
  port::PortInfo port_{.node_guid = kPc,
                       .port_guid = kPc,
                       .gid = Gid::link_local(kPc),
                       .lid = Lid{1},
                       .carries_data = true};
  port::Drops drops_;
  std::vector<std::uint8_t> partial_;
  std::vector<std::uint8_t> whole_;
  bool escaped_ = false;
};

class Firmware : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool :
         {"riscv64-unknown-elf-g++", "arm-none-eabi-g++", "qemu-system-riscv32"}) {
      SKIP_UNLESS(!test::find_program(tool).empty(), std::string{tool} + " is not installed");
    }
    static const test::Outcome kBuilt =
        test::Process{{{test::source_root() / "scripts/firmware", FIRMWARE_FOLDER}}}.finish(9min);
    built = kBuilt;
    ASSERT_EQ(built.status, 0) << built.out << built.err;
  }

  static Connection greeted(Host& host) {
    QueuePair qp = must(host.create_qp());
    const Buffer buffer = must(qp.allocate(64, Access::kRemoteWrite));
    must(qp.post_receive(0));
    Connection link = must(host.connect(kBoard, kDefaultService,
                                        {.qp = {.queue_pair = qp},
                                         .path = {.dlid = Lid{2}, .mtu = Mtu::k4096},
                                         .private_data = to_private_data(buffer.remote),
                                         .timeout = 30s}));
    must(qp.wait(30s));
    EXPECT_STREQ(reinterpret_cast<const char*>(buffer.bytes.data()), "hello from RV32");
    EXPECT_EQ(link.info().qp.path.mtu, Mtu::k1024);
    return link;
  }

  /// Its sockets are in `folder`.
  [[nodiscard]] test::Launch on_uart() const {
    const std::string image = FIRMWARE_FOLDER "/rv32imc/examples/firmware/firmware.elf";
    return {{"qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-display", "none", "-nic",
             "none", "-kernel", image, "-serial",
             "unix:" + folder.file("uart") + ",server=on,wait=off", "-monitor",
             "unix:" + folder.file("monitor") + ",server=on,wait=off"}};
  }
  [[nodiscard]] Host host_on_uart() const {
    return must(host::Access::open(std::make_unique<Uart>(connect_to(folder.file("uart"))), {}));
  }

  test::Outcome built;
  test::TempFolder folder;
};

// The script fails on a size above its limit, or on any undefined symbol but the mem* functions.
TEST_F(Firmware, FitsItsLimitsAndNeedsNoRuntime) {
  EXPECT_THAT(built.out,
              testing::AllOf(HasSubstr("(limit 6144)"), HasSubstr("Undefined on rv32imc: mem"),
                             HasSubstr("Undefined on cortex-m: mem")));
}

TEST_F(Firmware, ConnectsDisconnectsAndReconnectsAfterAReset) {
  const test::Process qemu{on_uart()};
  Host host = host_on_uart();
  Connection first = greeted(host);
  const Psn first_psn = first.info().qp.sq_psn;
  must(first.disconnect(30s));

  const Connection lost = greeted(host);
  host.poll();
  const os::Descriptor monitor = connect_to(folder.file("monitor"));
  constexpr std::string_view kReset = "system_reset\n";
  ASSERT_EQ(write(monitor.get(), kReset.data(), kReset.size()), std::ssize(kReset));
  // The monitor prompts at the start, and again when it has taken the command.
  std::string said;
  for (char c = 0; said.find("(qemu)") == said.rfind("(qemu)") && read(monitor.get(), &c, 1) == 1;)
    said += c;

  Connection fresh = greeted(host);
  EXPECT_NE(fresh.info().qp.sq_psn, first_psn);
  EXPECT_EQ(lost.state(), Connection::State::kClosed);
  EXPECT_GE(count(host, "cm.stale"), 1U);  // Only a board that was reset gives out that QPN again.
  must(fresh.disconnect(30s));
}

TEST_F(Firmware, ServesItsRegistersBesideItsOnlyConnection) {
  const test::Process qemu{on_uart()};
  Host host = host_on_uart();
  const Connection link = greeted(host);
  Control board = must(host.control(kBoard, {.path = {.dlid = Lid{2}}, .timeout = 30s}));
  std::vector<std::uint8_t> table(2400);
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<std::uint8_t>(i % 251);
  must(board.write(0x40, table));
  EXPECT_EQ(must(board.read(0x40, table.size())), table);
  for (const std::uint32_t reads : {1U, 2U, 3U}) EXPECT_EQ(must(board.read_word(0x1000)), reads);
  EXPECT_THAT(board.write_word(0x1000, 7).error().cause,
              HasSubstr("bus error in the write at 0x00001000"));
  EXPECT_EQ(must(board.info()).name, "RV32 example");
  EXPECT_EQ(link.state(), Connection::State::kEstablished);
}

TEST_F(Firmware, AnswersTheProgramOnEthernet) {
  ENTER_OWN_NETWORK();
  SKIP_UNLESS(test::run({{"ip", "tuntap", "add", "tap0", "mode", "tap"}}).status == 0,
              "this user may not make a tap interface");
  ASSERT_EQ(test::run({{"ip", "address", "add", "192.0.2.1/24", "dev", "tap0"}}).status, 0);
  ASSERT_EQ(test::run({{"ip", "link", "set", "tap0", "up"}}).status, 0);
  const std::string image = FIRMWARE_FOLDER "/rv32imc/examples/firmware/firmware_ethernet.elf";
  const test::Process qemu{
      {{"qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-nodefaults", "-display",
        "none", "-kernel", image, "-netdev", "tap,id=link,ifname=tap0,script=no,downscript=no",
        "-device", "virtio-net-device,netdev=link,bus=virtio-mmio-bus.0"}}};
  const auto said = [](test::Arguments words) {
    words.insert(words.begin(), FPGACM_PROGRAM);
    words.insert(words.end(), {"--transport", "udp"});
    const test::Outcome outcome = test::run({words});
    return std::to_string(outcome.status) + ": " + outcome.out + outcome.err;
  };
  std::string info;  // Until QEMU has started, the tap has no carrier.
  for (int attempt = 0; attempt < 600 && !info.starts_with("0: "); ++attempt) {
    std::this_thread::sleep_for(50ms);
    if (test::run({{"ip", "link", "show", "tap0"}}).out.find("NO-CARRIER") == std::string::npos)
      info = said({"info", "192.0.2.50", "--timeout", "200"});
  }
  EXPECT_THAT(info, testing::AllOf(HasSubstr("RV32 example"), HasSubstr("8192 bytes")));
  EXPECT_THAT(said({"write", "192.0.2.50", "0xffc", "0xcafe0001"}), testing::StartsWith("0: "));
  EXPECT_EQ(said({"read", "192.0.2.50", "0xffc", "--bytes", "8"}),
            "0: 0x00000ffc: 0xcafe0001 0x00000001\n");
  EXPECT_THAT(said({"read", "192.0.2.50", "0x1004"}),
              testing::AllOf(testing::StartsWith("1: "), HasSubstr("0x00001004")));
}

}  // namespace
}  // namespace fpgacm

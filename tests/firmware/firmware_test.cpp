// The cross-built library, and the example firmware under QEMU with its UART as the link.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <thread>

#include "host/bench.hpp"
#include "mad/frame.hpp"
#include "port/real_time.hpp"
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

  test::Outcome built;
};

// The script fails on a size above its limit, or on any undefined symbol but the mem* functions.
TEST_F(Firmware, FitsItsLimitsAndNeedsNoRuntime) {
  EXPECT_THAT(built.out,
              testing::AllOf(HasSubstr("(limit 6144)"), HasSubstr("Undefined on rv32imc: mem"),
                             HasSubstr("Undefined on cortex-m: mem")));
}

TEST_F(Firmware, ConnectsDisconnectsAndReconnectsAfterAReset) {
  const test::TempFolder folder;
  const std::string image = FIRMWARE_FOLDER "/rv32imc/examples/firmware/firmware.elf";
  const test::Process qemu{
      {{"qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-display", "none", "-nic",
        "none", "-kernel", image, "-serial", "unix:" + folder.file("uart") + ",server=on,wait=off",
        "-monitor", "unix:" + folder.file("monitor") + ",server=on,wait=off"}}};
  Host host = must(host::Access::open(std::make_unique<Uart>(connect_to(folder.file("uart"))), {}));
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

}  // namespace
}  // namespace fpgacm

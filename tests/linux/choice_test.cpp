// Which back end is chosen on a real host, and what is said of those that cannot work.
#include "linux/fixture.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

TEST_P(Adapter, AutoChoosesIt) {
  const auto fpga = device({});
  const Outcome outcome = guest().run({FPGACM_PROGRAM, "connect", kRigIpv4, "--timeout", "20000"});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("through " + GetParam()));
}

TEST_F(Linux, AutoChoosesUdpWithoutAnAdapter) {
  SKIP_UNLESS(!std::filesystem::exists("/dev/infiniband"), "this machine has an RDMA adapter");
  const auto linux_side =
      listening(guest().command({FPGACM_LISTENER, guest().ipv4(), "7471", "accept"}));
  const Outcome outcome = run({{FPGACM_PROGRAM, "connect", guest().ipv4(), "--timeout", "20000"}});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("through udp"));
  EXPECT_TRUE(succeeded(linux_side->finish()));
}

json refusal(Guest& guest, const std::string& backend) {
  const Outcome outcome = guest.run(fpgacm({"connect", kRigIpv4, "--transport", backend}));
  EXPECT_EQ(outcome.status, 1);
  return event_in(outcome, "error").at("error");
}

TEST_F(Linux, UmadNamesIbCmAndTheKernelBackEnd) {
  const json error = refusal(guest(), "umad");
  EXPECT_EQ(error.at("code"), "cm_class_taken");
  EXPECT_THAT(error.at("cause"), HasSubstr("ib_cm"));
  EXPECT_THAT(error.at("next_step"), HasSubstr("kernel"));
}

TEST_F(Linux, OnRoceOnlyUmadReachesAServiceOutsideTheIpRanges) {
  const auto fpga = device({});
  const Arguments connect =
      fpgacm({"connect", kRigIpv4, "--service-id", "0x0200465047410001", "--private-data", "ff02"});
  EXPECT_THAT(event_in(guest().run(connect), "error")["error"]["next_step"], HasSubstr("umad"));
  guest().set_kernel_cm(false);
  EXPECT_TRUE(succeeded(guest().run(connect)));
  EXPECT_THAT(next_event(*fpga, "established").at("private_data"), testing::StartsWith("ff0200"));
}

TEST_F(Linux, UdpNamesSoftRoce) {
  EXPECT_THAT(refusal(guest(), "udp").at("cause"), HasSubstr("Soft-RoCE"));
}

TEST_F(Linux, KernelNamesItsModule) {
  guest().set_kernel_cm(false);
  EXPECT_THAT(refusal(guest(), "kernel").dump(), HasSubstr("rdma_ucm"));
}

TEST_P(Adapter, DoctorNamesTheAdapterAndTheBackEnd) {
  const Outcome outcome = guest().run({FPGACM_PROGRAM, "doctor"});
  EXPECT_TRUE(succeeded(outcome));
  const std::string owner = GetParam() == "kernel" ? "ib_cm receives" : "nobody receives";
  for (const std::string& word :
       Arguments{"rxe0", guest().ipv4(), "1024", owner, "takes " + GetParam()}) {
    EXPECT_THAT(outcome.out, HasSubstr(word));
  }
}

}  // namespace
}  // namespace fpgacm::test

// The shared library as a file, and the layouts that compiled programs rely on.
#include <cstddef>
#include <regex>
#include <set>

#include <fpgacm/device.h>  // Both headers can be included together.

#include "bindings/c/fixture.hpp"
#include "support/contents.hpp"
#include "support/process.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

TEST(CLibrary, HasItsSoname) {
  EXPECT_THAT(run({{"readelf", "-d", LIBRARY}}).out, testing::HasSubstr("[libfpgacm_c.so.1]"));
}

TEST(CLibrary, ExportsTheHeadersFunctionsWithAVersionAndNothingElse) {
  const std::regex declaration{R"(^\w+ (fpgacm_\w+)\()"};
  const std::set<std::string> later{"fpgacm_boards_free",           "fpgacm_chunk_get_frames",
                                    "fpgacm_registers_close",       "fpgacm_registers_get_size",
                                    "fpgacm_registers_identify",    "fpgacm_registers_read",
                                    "fpgacm_registers_read_word",   "fpgacm_registers_write",
                                    "fpgacm_registers_write_word",  "fpgacm_frame_file_close",
                                    "fpgacm_frame_file_next",       "fpgacm_frame_file_open",
                                    "fpgacm_host_add_device",       "fpgacm_host_control",
                                    "fpgacm_host_find_boards",      "fpgacm_host_identify",
                                    "fpgacm_stream_get_descriptor", "fpgacm_stream_get_info",
                                    "fpgacm_writer_drop_frames",    "fpgacm_writer_skip",
                                    "fpgacm_writer_write_frame",    "fpgacm_host_inlet",
                                    "fpgacm_inlet_close",           "fpgacm_inlet_get_info",
                                    "fpgacm_inlet_set_peer_qpn",    "fpgacm_inlet_start"};
  std::set<std::string> declared;
  for (const std::string& line :
       lines_of(contents_of(source_root() / "src/bindings/c/include/fpgacm/host.h"))) {
    std::smatch match;
    if (!std::regex_search(line, match, declaration)) continue;
    declared.insert(match.str(1) + (later.contains(match.str(1)) ? "@@FPGACM_2" : "@@FPGACM_1"));
  }
  const auto lines = lines_of(run({{"nm", "-D", "--defined-only", "--just-symbols", LIBRARY}}).out);
  std::set<std::string> exported{lines.begin(), lines.end()};
  exported.erase("FPGACM_1");  // Some linkers list the version itself.
  exported.erase("FPGACM_2");
  EXPECT_EQ(declared.size(), 27U + later.size());
  EXPECT_EQ(exported, declared);
}

// If one of these fails because a struct grew, specialise kFirstSize with the size given here.
TEST(CLibrary, StructsHaveTheirReleasedSizes) {
  EXPECT_EQ(sizeof(fpgacm_error), 2204U);
  EXPECT_EQ(sizeof(fpgacm_connection_info), 304U);
  EXPECT_EQ(sizeof(fpgacm_stream_info), 232U);
  EXPECT_EQ(sizeof(fpgacm_control_options), 16U);
  EXPECT_EQ(sizeof(fpgacm_inlet_options), 48U);
  EXPECT_EQ(offsetof(fpgacm_inlet_info, memory), 48U);
  EXPECT_EQ(sizeof(fpgacm_frame), 40U);
  EXPECT_EQ(offsetof(fpgacm_device_options, name), 32U);
  EXPECT_EQ(offsetof(fpgacm_stream_status, has_frames), 80U);
  EXPECT_EQ(offsetof(fpgacm_send_options, frames), 16U);
  EXPECT_EQ(offsetof(fpgacm_host_options, data_workers), 32 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_host_options, worker_cpus), 40 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_connect_options, traffic_class), 48 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_accept_options, ack_timeout_us), 32 + 2 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_receive_options, memory), 40U);
  EXPECT_EQ(offsetof(fpgacm_receive_options, duration_ms) + 8, sizeof(fpgacm_receive_options));
}

}  // namespace
}  // namespace fpgacm::test

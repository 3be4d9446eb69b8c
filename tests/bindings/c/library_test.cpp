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
  const std::set<std::string> later{"fpgacm_writer_skip"};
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
  EXPECT_EQ(sizeof(fpgacm_stream_status), 80U);
  EXPECT_EQ(sizeof(fpgacm_send_options), 16U);
  EXPECT_EQ(offsetof(fpgacm_host_options, data_workers), 32 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_host_options, worker_cpus), 40 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_connect_options, traffic_class), 48 + 4 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_accept_options, ack_timeout_us), 32 + 2 * sizeof(void*));
  EXPECT_EQ(offsetof(fpgacm_receive_options, memory), 40U);
  EXPECT_EQ(offsetof(fpgacm_receive_options, duration_ms) + 8, sizeof(fpgacm_receive_options));
}

}  // namespace
}  // namespace fpgacm::test

#include "port/record/capture_writer.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "support/temp_folder.hpp"

namespace fpgacm::port {
namespace {

TEST(CaptureWriter, ASimulationReplacesOnlyTheCaptureOfAnother) {
  const test::TempFolder folder;
  const std::string path = folder.file("a.pcap");
  const auto record_at = [&](Time time) {
    auto writer = CaptureWriter::create(path, mad::Link::kRoceV2, Replace::kSimulation);
    return writer && writer->write_whole(time, mad::Mad{});
  };
  ASSERT_TRUE(record_at(std::chrono::seconds{3}));
  const auto size = std::filesystem::file_size(path);
  EXPECT_TRUE(record_at(std::chrono::system_clock::now().time_since_epoch()));
  EXPECT_FALSE(record_at(Time{}));
  EXPECT_EQ(std::filesystem::file_size(path), size);

  std::ofstream{path} << std::string(100, '\0');
  EXPECT_FALSE(record_at(Time{}));
  EXPECT_EQ(std::filesystem::file_size(path), 100U);
}

}  // namespace
}  // namespace fpgacm::port

// Wireshark as an independent decoder.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mad/golden/values.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {

bool have_tshark();

/// One packet's fields as tshark shows them, such as {"infiniband.bth.psn", "7"}.
using Dissection = std::map<std::string, std::string>;

/// One for each packet of the file.
std::vector<Dissection> dissect(const std::filesystem::path& file);

/// Fails the test for each field that differs or is missing. Returns how many it compared.
int compare_fields(const Values& ours, const Dissection& theirs);

/// InfiniBand as ERF, RoCE as Ethernet. All frames must be of one link.
void write_capture(const std::filesystem::path& file, const std::vector<CapturedFrame>& frames);

}  // namespace fpgacm::test

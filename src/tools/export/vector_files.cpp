#include "tools/export/vector_files.hpp"

#include <algorithm>
#include <utility>

#include "text/format.hpp"
#include "tools/export/icrc_vectors.hpp"
#include "tools/export/scenarios.hpp"
#include "tools/trace/json_trace.hpp"

namespace fpgacm::exports {
namespace {

using text::Json;

std::string title(std::string_view what) {
  return fmt::format("// {}, from 'fpgacm export'; version {}.\n", what, kVectorsVersion);
}

std::string title(std::string_view what, const Words& words) {
  return title(what) +
         fmt::format("// Words of {} bits; the first byte on the wire is the {} significant.\n",
                     words.bytes * 8, words.little ? "least" : "most");
}

// Zeros fill the last word.
std::string lines_of(Bytes bytes, const Words& words) {
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += words.bytes) {
    std::vector<std::uint8_t> word(words.bytes);
    std::copy_n(&bytes[start], std::min(words.bytes, bytes.size() - start), word.begin());
    if (words.little) std::reverse(word.begin(), word.end());
    text += text::hex(word) + '\n';
  }
  return text;
}

// VHDL's hread stops at a line that is only a comment, so each moves behind the next number.
std::string with_comments_behind(std::string_view file) {
  std::string text;
  std::string held;
  for (std::size_t end = file.find('\n'); end != std::string_view::npos; end = file.find('\n')) {
    const std::string_view line = file.substr(0, end);
    file.remove_prefix(end + 1);
    if (line.starts_with("//")) {
      held.append(" ").append(line);
    } else {
      text.append(line).append(std::exchange(held, {})).append("\n");
    }
  }
  return text;
}

template <class Code>
std::string entry(Code code, std::size_t number, std::string_view comment) {
  return fmt::format("{:02x}{:06x} // {}\n", static_cast<unsigned>(code), number, comment);
}

bool is_stimulus(const Step& step) {
  return step.action == Action::kSend || step.action == Action::kSendWithIds;
}
bool is_answer(const Step& step) { return step.action == Action::kExpect; }

std::string memory_of(bool (*wanted)(const Step&), mad::Mad Step::*part, const Words& words) {
  std::string text;
  std::size_t index = 0;
  for (const Scenario& scenario : scenarios()) {
    for (const Step& step : scenario.steps) {
      if (!wanted(step)) continue;
      text +=
          fmt::format("// MAD {}: {} of {}\n", index++, trace::type_of(step.mad), scenario.name);
      text += lines_of(step.*part, words);
    }
  }
  return text;
}

std::string describe(const IcrcVector& vector) {
  return fmt::format("{}, {}, pad {}, {} bytes, ICRC {:#010x}", trace::name_of(vector.link),
                     vector.headers, vector.pad, vector.frame.size(), vector.icrc);
}

std::string_view name_of(Action action) {
  if (action == Action::kWait) return "wait";
  if (action == Action::kExpect) return "expect";
  return action == Action::kSend ? "send" : "send_with_ids";
}

Json json_of(const Step& step) {
  Json json;
  json.add("action", name_of(step.action));
  if (step.action == Action::kWait) return json.add("microseconds", step.microseconds);
  const trace::Part body = *trace::body_of(step.mad);
  json.add("type", trace::type_of(step.mad))
      .add("fields", trace::json_of(*body.format, body.in(step.mad)))
      .add("mad", text::hex(step.mad));
  if (is_answer(step)) json.add("mask", text::hex(step.mask));
  return json;
}

Json object(std::string_view kind) {
  return Json{}.add("version", kVectorsVersion).add("kind", kind);
}

Json device_json() {
  const ref::Config config = scenario_device();
  return object("device")
      .add("ca_guid", config.ca_guid)
      .add("services", config.services)
      .add("slots", kScenarioSlots)
      .add("mtu", mtu_bytes(config.mtu))
      .add("probe_timeout", config.probe_timeout)
      .add("probe_retries", config.probe_retries);
}

}  // namespace

std::string stimulus_memory(const Words& words) {
  return with_comments_behind(title("The MADs to send to a device", words) +
                              memory_of(is_stimulus, &Step::mad, words));
}

std::string expected_memory(const Words& words) {
  return with_comments_behind(title("The MADs that a device must answer", words) +
                              memory_of(is_answer, &Step::mad, words));
}

std::string mask_memory(const Words& words) {
  return with_comments_behind(title("Ones where an answer must equal the expected one", words) +
                              memory_of(is_answer, &Step::mask, words));
}

std::string steps_memory() {
  std::string text = title("An action in bits 31 to 24, and its number below");
  std::size_t number = 0;
  std::size_t stimuli = 0;
  std::size_t answers = 0;
  for (const Scenario& scenario : scenarios()) {
    text += entry(Action::kReset, number++,
                  fmt::format("reset for {}: {}", scenario.name, scenario.summary));
    for (const Step& step : scenario.steps) {
      if (step.action == Action::kWait) {
        text += entry(step.action, step.microseconds, "  wait, in microseconds");
      } else {
        text += entry(step.action, is_answer(step) ? answers++ : stimuli++,
                      fmt::format("  {} {}", name_of(step.action), trace::type_of(step.mad)));
      }
    }
  }
  return with_comments_behind(text + entry(Action::kEnd, 0, "end"));
}

std::string icrc_memory(const Words& words) {
  std::string text = title("Frames with their checksums, each from a new word", words);
  for (const IcrcVector& vector : icrc_vectors()) {
    text += fmt::format("// {}\n{}", describe(vector), lines_of(vector.frame, words));
  }
  return with_comments_behind(text);
}

std::string icrc_index_memory() {
  std::string text = title("A frame's link in bits 31 to 24, and its bytes below");
  for (const IcrcVector& vector : icrc_vectors()) {
    text += entry(vector.link, vector.frame.size(), describe(vector));
  }
  return with_comments_behind(text + entry(0, 0, "end"));
}

std::string vectors_json() {
  std::string text = device_json().str() + '\n';
  for (const Scenario& scenario : scenarios()) {
    std::vector<Json> steps;
    steps.reserve(scenario.steps.size());
    for (const Step& step : scenario.steps) steps.push_back(json_of(step));
    Json json = object("scenario");
    json.add("name", scenario.name).add("summary", scenario.summary).add("steps", steps);
    text += json.str() + '\n';
  }
  for (const IcrcVector& vector : icrc_vectors()) {
    Json json = object("icrc");
    json.add("link", trace::name_of(vector.link))
        .add("headers", vector.headers)
        .add("pad", vector.pad)
        .add("icrc", fmt::format("{:#010x}", vector.icrc))
        .add("frame", text::hex(vector.frame));
    text += json.str() + '\n';
  }
  return text;
}

}  // namespace fpgacm::exports

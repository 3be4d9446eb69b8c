// How a command declares its options, without seeing the library that parses them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fpgacm/error.hpp>

#include "cli/options/files.hpp"

namespace fpgacm::cli {

struct Option {
  enum class Kind : std::uint8_t { kFlag, kOnce, kRepeated, kRequired };

  Kind kind = Kind::kFlag;
  std::string names;       ///< "-C,--ca", or "PEER" for a positional argument.
  std::string value_name;  ///< Shells complete FILE with files, and DIR or FOLDER with folders.
  std::string help;
  std::function<Result<>(std::string_view)> apply;
  std::vector<std::string> choices;  ///< If its value is one name of several.
};

/// What the help says of an option.
struct Usage {
  std::string names;
  std::string value_name;
  std::string help;
};

/// Each `parse` takes a string_view and returns a Result of what `target` can be given.
class Options {
 public:
  void flag(std::string names, std::string help, bool& target) {
    add(Option::Kind::kFlag, {std::move(names), "", std::move(help)}, [&target](std::string_view) {
      target = true;
      return Result<>{};
    });
  }

  /// A flag that is read some other way.
  void flag(std::string names, std::string help) {
    add(Option::Kind::kFlag, {std::move(names), "", std::move(help)},
        [](std::string_view) { return Result<>{}; });
  }

  template <class T, class Parse>
  void value(const Usage& usage, T& target, const Parse& parse) {
    add(Option::Kind::kOnce, usage, assign(target, parse), choices_of(parse));
  }

  template <class T, class Parse>
  void required(const Usage& usage, T& target, const Parse& parse) {
    add(Option::Kind::kRequired, usage, assign(target, parse), choices_of(parse));
  }

  template <class T, class Parse>
  void repeated(const Usage& usage, std::vector<T>& target, const Parse& parse) {
    add(
        Option::Kind::kRepeated, usage,
        [&target, parse = parse](std::string_view text) {
          return assign(target.emplace_back(), parse)(text);
        },
        choices_of(parse));
  }

  /// Tells of a file that an option names, once the options have been read. An empty path is none.
  void uses(std::string option, const std::string& path, FileUse use) {
    uses([option = std::move(option), &path, use] {
      return std::vector{NamedFile{option, path, use}};
    });
  }
  void uses(std::function<std::vector<NamedFile>()> list) { files_.push_back(std::move(list)); }

  [[nodiscard]] std::vector<NamedFile> files() const {
    std::vector<NamedFile> all;
    for (const auto& list : files_) {
      for (NamedFile& file : list()) {
        if (!file.path.empty()) all.push_back(std::move(file));
      }
    }
    return all;
  }
  [[nodiscard]] const std::vector<Option>& all() const { return options_; }

 private:
  using Apply = decltype(Option::apply);

  template <class T, class Parse>
  static Apply assign(T& target, const Parse& parse) {
    return [&target, parse = parse](std::string_view text) -> Result<> {
      auto parsed = parse(text);
      if (!parsed) return parsed.error();
      target = std::move(*parsed);
      return {};
    };
  }

  template <class Parse>
  static std::vector<std::string> choices_of(const Parse& parse) {
    if constexpr (requires { parse.names(); }) {
      return parse.names();
    } else {
      return {};
    }
  }

  void add(Option::Kind kind, const Usage& usage, Apply apply,
           std::vector<std::string> choices = {}) {
    options_.push_back(
        {kind, usage.names, usage.value_name, usage.help, std::move(apply), std::move(choices)});
  }

  std::vector<Option> options_;
  std::vector<std::function<std::vector<NamedFile>()>> files_;
};

}  // namespace fpgacm::cli

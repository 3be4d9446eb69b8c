#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace fpgacm::test {
namespace {

using os::Descriptor;

constexpr int kCannotRun = 127;

void check(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

struct Channel {
  os::Descriptor ours;
  os::Descriptor theirs;
};

Channel output_channel() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
  return {os::Descriptor{ends[0]}, os::Descriptor{ends[1]}};
}

[[noreturn]] void become(const std::string& program, Launch launch, std::array<int, 3> streams) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int i = 0; i < 3; ++i) dup2(streams[i], i);
  for (std::string& setting : launch.environment) putenv(setting.data());
  std::vector<char*> arguments(launch.arguments.size() + 1);
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    arguments[i] = launch.arguments[i].data();
  if (launch.folder.empty() || chdir(launch.folder.c_str()) == 0) {
    execv(program.c_str(), arguments.data());
  }
  _exit(kCannotRun);
}

void read_into(os::Descriptor& from, std::string& text) {
  std::array<char, 4096> buffer{};
  const ssize_t size = read(from.get(), buffer.data(), buffer.size());
  if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
  if (size == 0) from.reset();
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return access(name.c_str(), X_OK) == 0 ? name : "";
  const char* path = std::getenv("PATH");
  std::istringstream folders{std::string{path != nullptr ? path : "/usr/bin"} + ":/usr/sbin:/sbin"};
  for (std::string file; std::getline(folders, file, ':');) {
    file += '/' + name;
    if (access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Process::Process(const Launch& launch) {
  const std::string program = find_program(launch.arguments.at(0));
  if (program.empty()) throw std::runtime_error(launch.arguments[0] + " is not installed");
  const os::Descriptor in{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  Channel out = output_channel();
  Channel err = output_channel();
  pid_ = fork();
  check(pid_ >= 0, "fork");
  if (pid_ == 0) become(program, launch, {in.get(), out.theirs.get(), err.theirs.get()});
  out_ = std::move(out.ours);
  err_ = std::move(err.ours);
}

Process::~Process() {
  signal(SIGKILL);
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

// False once the deadline has passed or both streams have ended.
bool Process::read_some(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  if (left.count() <= 0 || (!out_ && !err_)) return false;
  std::array<pollfd, 2> streams{{{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
  poll(streams.data(), streams.size(), static_cast<int>(left.count()));
  if (streams[0].revents != 0) read_into(out_, outcome_.out);
  if (streams[1].revents != 0) read_into(err_, outcome_.err);
  return true;
}

std::optional<std::string> Process::wait_for_line(std::string_view text,
                                                  std::chrono::milliseconds patience) {
  const auto deadline = Clock::now() + patience;
  do {
    for (std::size_t end = 0; (end = outcome_.out.find('\n', next_line_)) != std::string::npos;) {
      std::string line = outcome_.out.substr(next_line_, end - next_line_);
      next_line_ = end + 1;
      if (line.find(text) != std::string::npos) return line;
    }
  } while (read_some(deadline));
  return std::nullopt;
}

Outcome Process::finish(std::chrono::milliseconds patience) {
  if (pid_ <= 0) return outcome_;
  const auto deadline = Clock::now() + patience;
  while (read_some(deadline)) {
  }
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (Clock::now() >= deadline) signal(SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  pid_ = -1;
  outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return outcome_;
}

Outcome Process::stop(int signal_number) {
  signal(signal_number);
  return finish();
}

}  // namespace fpgacm::test

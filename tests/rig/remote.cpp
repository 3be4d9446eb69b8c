#include "rig/remote.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <system_error>

namespace fpgacm::test {
namespace {

using os::Descriptor;

constexpr std::uint16_t kAgentPort = 4000;
constexpr int kNotFound = 127;
constexpr int kGuestLost = 255;

enum class Kind : std::uint16_t { kArgument, kStart, kSignal, kOut, kErr, kExit };

struct Header {
  Kind kind;
  std::uint16_t size;
};

struct Message {
  Kind kind;
  std::string body;
};

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void send_message(const os::Descriptor& link, Kind kind, const std::string& body = {}) {
  Header header{kind, static_cast<std::uint16_t>(body.size())};
  send(link.get(), &header, sizeof header, MSG_NOSIGNAL | (body.empty() ? 0 : MSG_MORE));
  send(link.get(), body.data(), body.size(), MSG_NOSIGNAL);
}

std::optional<Message> receive_message(const os::Descriptor& link) {
  Header header{};
  if (recv(link.get(), &header, sizeof header, MSG_WAITALL) != sizeof header) return std::nullopt;
  std::string body(header.size, '\0');
  if (!body.empty() && recv(link.get(), body.data(), body.size(), MSG_WAITALL) != header.size) {
    return std::nullopt;
  }
  return Message{header.kind, body};
}

template <class Call>
os::Descriptor tcp_socket(in_addr_t address, Call bind_or_connect) {
  os::Descriptor link{checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  const int on = 1;
  setsockopt(link.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in where{AF_INET, htons(kAgentPort), {address}};
  checked(bind_or_connect(link.get(), reinterpret_cast<const sockaddr*>(&where), sizeof where),
          "the guest's agent");
  return link;
}

// Starts the command in a process group of its own, and gives the reading ends of its output.
pid_t start(Arguments command, std::array<os::Descriptor, 2>& output) {
  std::array<os::Descriptor, 2> writing;
  for (std::size_t i = 0; i < 2; ++i) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    output[i] = os::Descriptor{ends[0]};
    writing[i] = os::Descriptor{ends[1]};
  }
  const pid_t child = checked(fork(), "fork");
  setpgid(child, child);
  if (child != 0) return child;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(writing[0].get(), STDOUT_FILENO);
  dup2(writing[1].get(), STDERR_FILENO);
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  std::perror(arguments[0]);
  _exit(kNotFound);
}

void forward_output(os::Descriptor& from, const os::Descriptor& link, Kind kind) {
  std::array<char, 4096> buffer{};
  const ssize_t size = read(from.get(), buffer.data(), buffer.size());
  if (size <= 0) return from.reset();
  send_message(link, kind, {buffer.data(), static_cast<std::size_t>(size)});
}

void serve_one(os::Descriptor link) {
  Arguments command;
  for (auto in = receive_message(link); in && in->kind == Kind::kArgument;
       in = receive_message(link)) {
    command.push_back(in->body);
  }
  if (command.empty()) return;
  std::array<os::Descriptor, 2> output;
  const pid_t child = start(command, output);
  while (output[0] || output[1]) {
    std::array<pollfd, 3> ready{
        {{output[0].get(), POLLIN}, {output[1].get(), POLLIN}, {link.get(), POLLIN}}};
    poll(ready.data(), ready.size(), -1);
    if (ready[0].revents != 0) forward_output(output[0], link, Kind::kOut);
    if (ready[1].revents != 0) forward_output(output[1], link, Kind::kErr);
    if (ready[2].revents == 0) continue;
    const auto in = receive_message(link);
    // SIGUSR1 stands for SIGKILL, which the other end could not catch and pass on.
    const int number = in ? std::stoi(in->body) : SIGUSR1;
    kill(-child, number == SIGUSR1 ? SIGKILL : number);
    if (!in) link.reset();
  }
  int status = 0;
  waitpid(child, &status, 0);
  send_message(link, Kind::kExit,
               std::to_string(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
}

os::Descriptor catch_signals() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&caught, number);
  sigprocmask(SIG_BLOCK, &caught, nullptr);
  return os::Descriptor{checked(signalfd(-1, &caught, SFD_CLOEXEC), "signalfd")};
}

}  // namespace

void serve_commands() {
  const os::Descriptor listener = tcp_socket(INADDR_ANY, bind);
  checked(listen(listener.get(), SOMAXCONN), "listen");
  std::puts(kAgentReady);
  std::fflush(stdout);
  for (;;) {
    os::Descriptor link{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (link && fork() == 0) {
      serve_one(std::move(link));
      _exit(0);
    }
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
}

int run_remotely(const std::string& address, const Arguments& command) {
  const os::Descriptor link = tcp_socket(inet_addr(address.c_str()), connect);
  const os::Descriptor signals = catch_signals();
  for (const std::string& argument : command) send_message(link, Kind::kArgument, argument);
  send_message(link, Kind::kStart);
  for (;;) {
    std::array<pollfd, 2> ready{{{link.get(), POLLIN}, {signals.get(), POLLIN}}};
    poll(ready.data(), ready.size(), -1);
    if (signalfd_siginfo info{};
        ready[1].revents != 0 && read(signals.get(), &info, sizeof info) > 0) {
      send_message(link, Kind::kSignal, std::to_string(info.ssi_signo));
    }
    if (ready[0].revents == 0) continue;
    const auto in = receive_message(link);
    if (!in) return kGuestLost;
    if (in->kind == Kind::kExit) return std::stoi(in->body);
    std::FILE* stream = in->kind == Kind::kOut ? stdout : stderr;
    std::fwrite(in->body.data(), 1, in->body.size(), stream);
    std::fflush(stream);
  }
}

}  // namespace fpgacm::test

#include "platform/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "platform/posix/native.hpp"

namespace zludapack::inline platform {
namespace {

class PosixChild final : public Child {
 public:
  PosixChild(pid_t id, Descriptor output) : id_(id), output_(std::move(output)) {}
  ~PosixChild() override {
    ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  std::string read() override {
    std::string text(64 * kKiB, '\0');
    text.resize(static_cast<size_t>(std::max<ssize_t>(::read(output_.get(), text.data(), text.size()), 0)));
    return text;
  }

  std::optional<uint32_t> exit_code() override {
    // WNOWAIT keeps the id ours until the destructor has ended the group.
    siginfo_t status{};
    if (::waitid(P_PID, static_cast<id_t>(id_), &status, WEXITED | WNOHANG | WNOWAIT) != 0 || status.si_pid == 0) {
      return std::nullopt;
    }
    return status.si_status + (status.si_code == CLD_EXITED ? 0 : 128);
  }

 private:
  pid_t id_;
  Descriptor output_;
};

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::unique_ptr<Child> spawn(const Command& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw last_error("run", command.program);
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  ::fcntl(reading.get(), F_SETFL, O_NONBLOCK);

  Strings arguments = command.arguments;
  arguments.insert(arguments.begin(), command.program.str());
  Strings environment;
  for (char** line = environ; *line != nullptr; ++line) environment.emplace_back(*line);
  environment = apply_variables(command, std::move(environment));

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, writing.get(), STDERR_FILENO);
  if (!command.folder.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, command.folder.str().c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const int error = ::posix_spawn(&id, command.program.str().c_str(), &actions, &attributes,
                                  pointers_to(arguments).data(), pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw last_error("run", command.program, error);
  return std::make_unique<PosixChild>(id, std::move(reading));
}

}  // namespace zludapack::inline platform

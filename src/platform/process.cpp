#include "platform/process.hpp"

#include "util/threads.hpp"

namespace zludapack::inline platform {

Outcome run(const Command& command, const std::function<void(const std::string&)>& hear) {
  const auto deadline = std::chrono::steady_clock::now() + command.timeout;
  const auto child = spawn(command);
  Outcome outcome;
  while (std::chrono::steady_clock::now() < deadline) {
    const auto exit_code = child->exit_code();  // before reading, so that no last words are missed
    const std::string printed = child->read();
    outcome.output += printed;
    if (hear) hear(printed);
    if (outcome.output.size() > 2 * kMiB) outcome.output.erase(0, kMiB);
    check_interrupt();
    if (!printed.empty()) continue;
    if (exit_code) return {exit_code, std::move(outcome.output)};
    pause_for(std::chrono::milliseconds(5));
  }
  return outcome;
}

Strings apply_variables(const Command& command, Strings environment) {
  for (const auto& [name, value] : command.variables) {
    const std::string prefix = name + "=";
    std::erase_if(environment, [&](const std::string& line) { return upper(line).starts_with(prefix); });
    if (value) environment.push_back(prefix + *value);
  }
  return environment;
}

}  // namespace zludapack::inline platform

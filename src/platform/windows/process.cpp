#include "platform/process.hpp"

#include "platform/windows/native.hpp"

namespace zludapack::inline platform {
namespace {

class WindowsChild final : public Child {
 public:
  WindowsChild(Handle job, Handle process, Handle output)
      : job_(std::move(job)), process_(std::move(process)), output_(std::move(output)) {}
  ~WindowsChild() override {
    TerminateJobObject(job_.get(), 1);
    TerminateProcess(process_.get(), 1);
    WaitForSingleObject(process_.get(), 5000);
  }

  std::string read() override {
    DWORD count = 0;
    if (PeekNamedPipe(output_.get(), nullptr, 0, nullptr, &count, nullptr) == FALSE || count == 0) return "";
    std::string text(count, '\0');
    text.resize(ReadFile(output_.get(), text.data(), count, &count, nullptr) != FALSE ? count : 0);
    return text;
  }

  std::optional<uint32_t> exit_code() override {
    DWORD code = 0;
    if (WaitForSingleObject(process_.get(), 0) != WAIT_OBJECT_0) return std::nullopt;
    GetExitCodeProcess(process_.get(), &code);
    return code;
  }

 private:
  Handle job_;
  Handle process_;
  Handle output_;
};

/// Quotes an argument so that the C runtime gives it back unchanged.
std::string quote(std::string_view argument) {
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::wstring environment_block(const Command& command) {
  const std::shared_ptr<wchar_t> inherited(GetEnvironmentStringsW(), FreeEnvironmentStringsW);
  Strings lines;
  for (const wchar_t* line = inherited.get(); *line != L'\0'; line += std::wcslen(line) + 1)
    lines.push_back(narrow(line));
  std::wstring block;
  for (const auto& line : apply_variables(command, std::move(lines))) block += widen(line) + L'\0';
  return block + L'\0';
}

}  // namespace

std::unique_ptr<Child> spawn(const Command& command) {
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  if (CreatePipe(&read_end, &write_end, &inheritable, 0) == FALSE) throw last_error("run", command.program);
  Handle reading(read_end);
  const Handle writing(write_end);
  SetHandleInformation(read_end, HANDLE_FLAG_INHERIT, 0);
  const Handle nothing(CreateFileW(L"NUL", GENERIC_READ, kShareAll, &inheritable, OPEN_EXISTING, 0, nullptr));

  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = nothing.get();
  start.hStdOutput = start.hStdError = write_end;
  std::string line = quote(command.program.display());
  for (const auto& argument : command.arguments) line += " " + quote(argument);
  const std::wstring program = widen(command.program.display());
  std::wstring wide_line = widen(trim(line + " " + command.unquoted));
  const std::wstring folder = widen(command.folder.display());
  // Behind the window there is no console, and a child would open one.
  const DWORD flags = CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED | (GetConsoleCP() == 0 ? CREATE_NO_WINDOW : 0);
  std::wstring environment = environment_block(command);
  PROCESS_INFORMATION started{};
  if (CreateProcessW(program.c_str(), wide_line.data(), nullptr, nullptr, TRUE, flags, environment.data(),
                     folder.empty() ? nullptr : folder.c_str(), &start, &started) == FALSE) {
    throw last_error("run", command.program);
  }
  const Handle thread(started.hThread);

  // A program may only start the real one, so it takes a job to end them both.
  Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job.get(), started.hProcess);
  ResumeThread(thread.get());
  return std::make_unique<WindowsChild>(std::move(job), Handle(started.hProcess), std::move(reading));
}

}  // namespace zludapack::inline platform

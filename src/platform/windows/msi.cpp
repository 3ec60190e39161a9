#include "platform/installers.hpp"

#include <fmt/format.h>

#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "platform/windows/native.hpp"

// This needs windows.h first.
#include <msiquery.h>

namespace zludapack::inline platform {
namespace {

// Looked up once, since a table has thousands of rows.
#define MSI(name)                                                                     \
  [] {                                                                                \
    static auto* const function = system_function<decltype(name)>(L"msi.dll", #name); \
    return function;                                                                  \
  }()

/// Owns a database, a view or a record.
struct MsiHandle final : Interface {
  ~MsiHandle() override {
    if (value != 0) close(value);
  }

  decltype(&MsiCloseHandle) close = MSI(MsiCloseHandle);
  MSIHANDLE value = 0;
};

void check(UINT status, const std::string& what) {
  if (status != ERROR_SUCCESS) throw bad_archive(fmt::format("{} cannot be read (Windows error {})", what, status));
}

class Query {
 public:
  /// `argument` takes the place of a `?`, and `what` is for messages.
  Query(const MsiHandle& database, const std::string& sql, const std::string& argument, std::string what)
      : what_(std::move(what)) {
    arguments_.value = MSI(MsiCreateRecord)(1);
    check(MSI(MsiRecordSetStringW)(arguments_.value, 1, widen(argument).c_str()), what_);
    check(MSI(MsiDatabaseOpenViewW)(database.value, widen(sql).c_str(), &view_.value), what_);
    check(MSI(MsiViewExecute)(view_.value, argument.empty() ? 0 : arguments_.value), what_);
  }

  /// False after the last row.
  bool next() {
    row_.emplace();
    const UINT status = MSI(MsiViewFetch)(view_.value, &row_->value);
    if (status != ERROR_NO_MORE_ITEMS) check(status, what_);
    return status == ERROR_SUCCESS;
  }

  std::string text(UINT field) const {
    std::wstring text(kKiB, L'\0');
    auto size = static_cast<DWORD>(text.size());
    check(MSI(MsiRecordGetStringW)(row_->value, field, text.data(), &size), what_);
    return narrow(text.substr(0, size));
  }

  /// The next bytes of the stream in the row's first field.
  std::string_view read(std::string& buffer) const {
    auto size = static_cast<DWORD>(buffer.size());
    check(MSI(MsiRecordReadStream)(row_->value, 1, buffer.data(), &size), what_);
    return {buffer.data(), size};
  }

 private:
  std::string what_;
  MsiHandle arguments_;
  MsiHandle view_;
  std::optional<MsiHandle> row_;
};

class MsiStream final : public Source {
 public:
  MsiStream(const MsiHandle& database, const std::string& name, const std::string& what)
      : query_(database, "SELECT `Data` FROM `_Streams` WHERE `Name` = ?", name, what) {
    if (!query_.next()) throw bad_archive(what + " is missing");
  }
  std::string_view next() override { return query_.read(buffer_); }

 private:
  Query query_;
  std::string buffer_ = std::string(kMiB, '\0');
};

class Database final : public MsiDatabase {
 public:
  explicit Database(const Path& file) : name_(file.name()) {
    // This waits out a scanner, and names the cause of a failure, which msi.dll does not.
    open_file(file);
    // A null mode is MSIDBOPEN_READONLY.
    check(MSI(MsiOpenDatabaseW)(widen(absolute(file).display()).c_str(), nullptr, &database_.value), name_);
  }

  std::vector<Strings> rows(const std::string& table, const Strings& columns) const override {
    Query query(database_, fmt::format("SELECT `{}` FROM `{}`", join(columns, "`, `"), table), "",
                fmt::format("the {} table of {}", table, name_));
    std::vector<Strings> rows;
    while (query.next()) {
      Strings& row = rows.emplace_back();
      for (UINT field = 1; field <= columns.size(); ++field) row.push_back(query.text(field));
    }
    return rows;
  }

  std::unique_ptr<Source> stream(const std::string& name) const override {
    return std::make_unique<MsiStream>(database_, name, fmt::format("{} in {}", name, name_));
  }

 private:
  std::string name_;
  MsiHandle database_;
};

}  // namespace

std::unique_ptr<MsiDatabase> open_msi(const Path& file) { return std::make_unique<Database>(file); }

bool lay_out_msi(const Path& file, const Path& folder) {
  // msiexec has rules of its own for quotes, and no path holds one.
  return run({.program = windows_system_folder().value() / "msiexec.exe",
              .timeout = std::chrono::hours(1),
              .unquoted =
                  fmt::format(R"(/a "{}" /qn TARGETDIR="{}")", absolute(file).display(), absolute(folder).display())})
             .exit_code == 0;
}

}  // namespace zludapack::inline platform

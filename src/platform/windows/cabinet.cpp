#include "platform/installers.hpp"

#include <fmt/format.h>

#include <map>

#include "platform/windows/native.hpp"
#include "util/threads.hpp"

// This needs windows.h first.
#include <fdi.h>

namespace zludapack::inline platform {
namespace {

#define CABINET(name) system_function<decltype(name)>(L"cabinet.dll", #name)

/// The callbacks of FDI get no argument of ours, so each thread has one reader at a time.
class CabinetReader final : public Interface {
 public:
  CabinetReader(Strings names, const CabinetVisitor& visitor) : names_(std::move(names)), visitor_(visitor) {
    current = this;
  }
  ~CabinetReader() override { current = nullptr; }

  void read() {
    ERF error{};
    const std::shared_ptr<void> context(
        CABINET(FDICreate)(allocate, release, open, read, write, close, seek, cpuUNKNOWN, &error), CABINET(FDIDestroy));
    // The list grows by each cabinet that continues one.
    for (size_t index = 0; index < names_.size(); ++index) {  // NOLINT(modernize-loop-convert)
      std::string name = names_[index];
      std::string folder;
      const BOOL is_read = CABINET(FDICopy)(context.get(), name.data(), folder.data(), 0, notify, nullptr, nullptr);
      if (failure_) std::rethrow_exception(failure_);
      if (is_read == FALSE)
        throw bad_archive(fmt::format("a cabinet in it cannot be read ({}, error {})", name, error.erfOper));
    }
  }

 private:
  struct Open {
    Bytes cabinet;
    uint64_t offset = 0;
    std::unique_ptr<OutputFile> output;
  };

  /// No exception may cross Windows' code.
  template <typename Work>
  static INT_PTR guarded(const Work& work) noexcept {
    try {
      return current->failure_ ? -1 : static_cast<INT_PTR>(work(*current));
    } catch (...) {
      current->failure_ = std::current_exception();
      return -1;
    }
  }

  INT_PTR add(Open file) {
    open_.emplace(++last_handle_, std::move(file));
    return last_handle_;
  }

  static void* allocate(ULONG size) { return HeapAlloc(GetProcessHeap(), 0, size); }
  static void release(void* memory) { HeapFree(GetProcessHeap(), 0, memory); }

  static INT_PTR open(char* name, int /*flags*/, int /*mode*/) {  // NOLINT(readability-non-const-parameter)
    return guarded([&](CabinetReader& self) { return self.add({self.visitor_.cabinet(trim(name, "\\"))}); });
  }

  static UINT read(INT_PTR handle, void* buffer, UINT size) {
    return static_cast<UINT>(guarded([&](CabinetReader& self) {
      check_interrupt();
      Open& file = self.open_.at(handle);
      const size_t count = file.cabinet->read_at(file.offset, {static_cast<char*>(buffer), size});
      file.offset += count;
      return count;
    }));
  }

  static UINT write(INT_PTR handle, void* buffer, UINT size) {
    return static_cast<UINT>(guarded([&](CabinetReader& self) {
      self.open_.at(handle).output->write({static_cast<const char*>(buffer), size});
      return size;
    }));
  }

  static int close(INT_PTR handle) {
    current->open_.erase(handle);
    return 0;
  }

  static LONG seek(INT_PTR handle, LONG distance, int origin) {
    return static_cast<LONG>(guarded([&](CabinetReader& self) {
      Open& file = self.open_.at(handle);
      const uint64_t start = origin == SEEK_SET ? 0 : origin == SEEK_CUR ? file.offset : file.cabinet->size();
      return file.offset = start + distance;
    }));
  }

  static INT_PTR notify(FDINOTIFICATIONTYPE type, FDINOTIFICATION* notice) {
    return guarded([&](CabinetReader& self) -> INT_PTR {
      if (type == fdintCABINET_INFO && *notice->psz1 != '\0' && !has_name(self.names_, notice->psz1))
        self.names_.emplace_back(notice->psz1);
      // FDI would go on asking for another disk.
      if (type == fdintNEXT_CABINET && notice->fdie != FDIERROR_NONE) return -1;
      if (type == fdintCOPY_FILE) {
        auto output = self.visitor_.file(notice->psz1);
        return output ? self.add({.output = std::move(output)}) : 0;
      }
      if (type != fdintCLOSE_FILE_INFO) return 0;
      self.open_.extract(notice->hf).mapped().output->close();
      return TRUE;
    });
  }

  static inline thread_local CabinetReader* current = nullptr;

  Strings names_;
  const CabinetVisitor& visitor_;
  std::map<INT_PTR, Open> open_;
  INT_PTR last_handle_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void read_cabinets(Strings names, const CabinetVisitor& visitor) { CabinetReader(std::move(names), visitor).read(); }

}  // namespace zludapack::inline platform

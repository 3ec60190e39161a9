// What Wine cannot show by itself. Windows' answers are put into this program's table of imports.
#ifdef _WIN32

#include "platform/disk.hpp"
#include "platform/files.hpp"
#include "testing.hpp"

extern "C" {
extern unsigned long (*__imp_GetFileAttributesW)(const wchar_t*);
extern int (*__imp_RemoveDirectoryW)(const wchar_t*);
int VirtualProtect(void*, size_t, unsigned long, unsigned long*);
void SetLastError(unsigned long);
}

namespace zludapack {
namespace {

template <typename Function>
Function* put_import(Function*& entry, Function* stand_in) {
  constexpr unsigned long kExecuteReadWrite = 0x40;
  unsigned long before = 0;
  VirtualProtect(&entry, sizeof entry, kExecuteReadWrite, &before);
  return std::exchange(entry, stand_in);
}

TEST_CASE("A folder that OneDrive has marked read-only is removed") {
  const Path folder = temporary_folder() / temporary_name();
  real_disk().make_folder(folder);
  static const auto get_attributes = __imp_GetFileAttributesW;
  put_import(__imp_GetFileAttributesW, +[](const wchar_t* name) { return get_attributes(name) | 1U; });
  const auto remove_directory = put_import(__imp_RemoveDirectoryW, +[](const wchar_t*) { return SetLastError(5), 0; });
  CHECK_NOTHROW(real_disk().remove_folder(folder));
  put_import(__imp_GetFileAttributesW, get_attributes);
  put_import(__imp_RemoveDirectoryW, remove_directory);
  CHECK_FALSE(exists(folder));
}

}  // namespace
}  // namespace zludapack

#endif

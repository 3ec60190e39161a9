// libarchive asks the C library for its code page, and will not write a tar entry whose name that cannot spell.
// msvcrt has no UTF-8 locale to set, so the linker sends the question here (see --wrap in cmake/libraries.cmake).

#include <clocale>
#include <string>

extern "C" {

char* __real_setlocale(int category, const char* locale);

char* __wrap_setlocale(int category, const char* locale) {
  static std::string utf8 = "English_United States.65001";
  return category == LC_CTYPE && locale == nullptr ? utf8.data() : __real_setlocale(category, locale);
}
}

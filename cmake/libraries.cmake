# Finds the libraries, as the target zludapack_libraries. Linux links the distribution's shared ones; the exe links the
# static ones that scripts/lib/windows-libraries builds.
add_library(zludapack_libraries INTERFACE)

foreach(header archive.h brotli/encode.h curl/curl.h openssl/evp.h fmt/format.h isa-l/igzip_lib.h
        CLI/CLI.hpp nlohmann/json.hpp toml++/toml.h utf8cpp/utf8.h)
  string(MAKE_C_IDENTIFIER "folder_of_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(zludapack_libraries SYSTEM INTERFACE ${${folder}})
endforeach()

set(libraries archive brotlienc brotlidec brotlicommon curl crypto fmt isal z)
if(WIN32)
  set(platform windows)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  list(APPEND libraries zstd lzma)
  set(system_libraries ws2_32 crypt32 bcrypt iphlpapi secur32 winhttp rstrtmgr setupapi wintrust ole32 uuid)
  target_compile_definitions(zludapack_libraries INTERFACE CURL_STATICLIB LIBARCHIVE_STATIC NOMINMAX WIN32_LEAN_AND_MEAN
                                                           UNICODE _WIN32_WINNT=0x0A00)
  target_link_options(zludapack_libraries INTERFACE -static -Wl,--no-insert-timestamp -Wl,--wrap=setlocale
                                                    -Wl,--undefined=__wrap_setlocale)
else()
  set(platform posix)
  set(system_libraries pthread)
endif()

foreach(name ${libraries})
  find_library(library_${name} ${name} REQUIRED)
  target_link_libraries(zludapack_libraries INTERFACE ${library_${name}})
endforeach()
target_link_libraries(zludapack_libraries INTERFACE ${system_libraries})

# The notices are the libraries' own, as the distribution ships them, so they match what was linked.
set(notices "zludapack contains code from the libraries below, each under its own licence.\n")
if(WIN32)
  get_filename_component(prefix ${folder_of_archive_h} DIRECTORY)
  file(GLOB notice_files ${prefix}/licenses/* /usr/share/doc/mingw-w64-common/copyright
       /usr/share/doc/gcc-mingw-w64-base/copyright /usr/share/common-licenses/Apache-2.0)
else()
  file(GLOB notice_files /usr/share/doc/libcli11-dev/copyright /usr/share/doc/nlohmann-json3-dev/copyright
       /usr/share/doc/libtomlplusplus-dev/copyright /usr/share/doc/libutfcpp-dev/copyright
       /usr/share/doc/libfmt-dev/copyright)
endif()
foreach(path ${notice_files})
  string(REGEX REPLACE "/copyright$" "" name ${path})
  get_filename_component(name ${name} NAME)
  file(READ ${path} text)
  string(APPEND notices "\n======== ${name} ========\n\n${text}")
endforeach()
# Unlike file(WRITE), this leaves an unchanged file alone, which a release beside this build may be reading.
file(CONFIGURE OUTPUT THIRD-PARTY-NOTICES.txt CONTENT "@notices@" @ONLY)

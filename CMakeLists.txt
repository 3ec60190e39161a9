cmake_minimum_required(VERSION 3.22)
project(zludapack VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "Installs and packs ZLUDA for PyTorch on Windows")

option(ZLUDAPACK_TESTS "Build the tests" OFF)
option(ZLUDAPACK_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(ZLUDAPACK_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${ZLUDAPACK_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(NOT WIN32)
  # So that a test can ask the linker what an assessment reaches.
  add_compile_options(-ffunction-sections -fdata-sections)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC reports these inside its own std::string and std::optional (its bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # In a unity build, GCC takes each source for a header.
  add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wno-subobject-linkage>)
else()
  # Clang reports the get_temporary_buffer inside libstdc++ 12's own std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()

include(cmake/libraries.cmake)
include(cmake/embed.cmake)

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")
file(GLOB platform_sources CONFIGURE_DEPENDS src/platform/${platform}/*.cpp)
add_library(zludapack_core STATIC ${core_sources} ${platform_sources} ${embedded_source})
target_include_directories(zludapack_core PUBLIC src)
target_link_libraries(zludapack_core PUBLIC zludapack_libraries)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(zludapack ${cli_sources})
target_link_libraries(zludapack PRIVATE zludapack_core)
if(WIN32)
  enable_language(RC)
  configure_file(installer/zludapack.rc.in zludapack.rc)
  target_sources(zludapack PRIVATE ${PROJECT_BINARY_DIR}/zludapack.rc)
  target_link_options(zludapack PRIVATE -s)
endif()

# With CMAKE_UNITY_BUILD, which the presets set, each folder is compiled as one source. That takes a third of the time,
# and means that names in anonymous namespaces must differ within a folder.
set_target_properties(zludapack_core zludapack PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${core_sources} ${platform_sources} ${cli_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

include(cmake/package.cmake)
if(ZLUDAPACK_TESTS OR ZLUDAPACK_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()

# Writes the manifests, the hook, the self-test, an app's launchers and the licences into a source file, embedded_source.
# An edit to one runs CMake again.
file(GLOB embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS LICENSE manifests/*.toml installer/hook/*.py
     installer/hook/check/*.py installer/errors.json installer/zludapack.manifest
     installer/hook/*.json installer/hook.pth installer/*.py installer/checks.json installer/app/*.py installer/app/*.cmd installer/app/*.pth)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})

set(entries "      {\"THIRD-PARTY-NOTICES.txt\", R\"embedded(${notices})embedded\"},\n")
# For ZLUDA, which bundles hold.
file(READ /usr/share/common-licenses/Apache-2.0 apache)
string(APPEND entries "      {\"Apache-2.0\", R\"embedded(${apache})embedded\"},\n")
foreach(name ${embedded})
  file(READ ${PROJECT_SOURCE_DIR}/${name} text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

set(embedded_source ${PROJECT_BINARY_DIR}/embedded.cpp)
configure_file(cmake/embedded.cpp.in ${embedded_source} @ONLY)

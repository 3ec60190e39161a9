# `cmake --install`, and the .deb that `cpack` makes of it.
include(GNUInstallDirs)
install(TARGETS zludapack)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The notices are the libraries' own, as the distribution ships them, so they match what was linked.
set(notices "zludapack contains code from the libraries below, each under its own licence.\n")
file(GLOB notice_files /usr/share/doc/libcli11-dev/copyright /usr/share/doc/nlohmann-json3-dev/copyright
     /usr/share/doc/libtomlplusplus-dev/copyright /usr/share/doc/libfmt-dev/copyright)
if(WIN32)
  get_filename_component(prefix ${folder_of_archive_h} DIRECTORY)
  file(GLOB linked_in ${prefix}/licenses/* /usr/share/doc/libz-mingw-w64-dev/copyright
       /usr/share/doc/mingw-w64-common/copyright /usr/share/doc/gcc-mingw-w64-base/copyright
       /usr/share/common-licenses/Apache-2.0)
  list(APPEND notice_files ${linked_in})
endif()
foreach(path ${notice_files})
  string(REGEX REPLACE "/copyright$" "" name ${path})
  get_filename_component(name ${name} NAME)
  file(READ ${path} text)
  string(APPEND notices "\n======== ${name} ========\n\n${text}")
endforeach()
# Unlike file(WRITE), this leaves an unchanged file alone, which a release beside this build may be reading.
file(CONFIGURE OUTPUT THIRD-PARTY-NOTICES.txt CONTENT "@notices@" @ONLY)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The zludapack project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)

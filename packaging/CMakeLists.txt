# What is installed besides the binaries, and the packages that CPack makes of it all.
include(CMakePackageConfigHelpers)

set(CUDNN_SHIM_LICENCES "" CACHE PATH "A folder with the licences of the libraries that are linked in")
set(doc share/doc/cudnn-shim)

install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${doc})
install(DIRECTORY ../docs DESTINATION ${doc})
if(CUDNN_SHIM_LICENCES)
  install(DIRECTORY ${CUDNN_SHIM_LICENCES}/ DESTINATION ${doc}/licences)
endif()
install(FILES share/shimcheck.1 DESTINATION share/man/man1)
install(FILES share/completion.bash DESTINATION share/bash-completion/completions RENAME shimcheck)
install(FILES share/modulefile DESTINATION share/modulefiles/cudnn-shim RENAME ${PROJECT_VERSION})
write_basic_package_version_file(cudnn-shim-config-version.cmake COMPATIBILITY AnyNewerVersion
  ARCH_INDEPENDENT)
install(FILES share/cudnn-shim-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/cudnn-shim-config-version.cmake
  DESTINATION share/cmake/cudnn-shim)

set(CPACK_GENERATOR TXZ DEB RPM)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The cudnn-shim project")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs programs that need an old cuDNN or cuBLAS on newer GPUs")
set(CPACK_PACKAGE_DESCRIPTION "Drop-in libraries, off the system's search path, and the shimcheck command.")
set(CPACK_ARCHIVE_FILE_NAME cudnn-shim-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_FILE_NAME ${CPACK_ARCHIVE_FILE_NAME})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.17)")
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_COMPRESSION_TYPE xz)
# Otherwise the package would claim to provide libcudnn.so.7, and be installed in its place.
set(CPACK_RPM_PACKAGE_AUTOREQPROV OFF)
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= 2.17")
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1 /usr/share/cmake
  /usr/share/modulefiles /usr/share/bash-completion /usr/share/bash-completion/completions)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)

# shellcheck shell=bash disable=SC2034,SC2154
# The Debian packages that each job needs. Sourced by common.sh.

for_linux_build=(g++ cmake ninja-build ccache catch2 libarchive-dev libbrotli-dev libcli11-dev libcurl4-openssl-dev
  libfmt-dev libisal-dev libssl-dev libtomlplusplus-dev libutfcpp-dev nlohmann-json3-dev)
for_windows_build=(g++-mingw-w64-x86-64-posix dpkg-dev make perl autoconf automake autopoint libtool
  pkg-config nasm)
for_linux_tests=(python3-pytest python3-pytest-xdist brotli zstd unzip p7zip-full openssl git ca-certificates wixl
  msitools osslsigncode pci.ids strace minisign python3-pip)
command -v node >/dev/null || for_linux_tests+=(nodejs)
for_windows_tests=(wine wine64 nsis dpkg-dev file xvfb fonts-dejavu-core)
for_sanitizers=("clang-$llvm" "libclang-rt-$llvm-dev")
for_lint=("clang-$llvm" "clang-format-$llvm" "clang-tidy-$llvm" shellcheck flake8 mypy git)

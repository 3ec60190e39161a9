// Getting uv, and running it with the settings of the user's pip.
#pragma once

#include "catalog/catalog.hpp"
#include "fetch/fetcher.hpp"
#include "files/writing.hpp"
#include "platform/process.hpp"

namespace zludapack::resolve {

/// Its `url` is only the wheel's name, for a mirror. The user's pip knows where to get it.
fetch::Download download_of_uv(const catalog::Catalog& catalog);
/// uv's wheel: from the cache or the mirror, or else through that Python's pip.
Bytes fetch_uv(const Path& python, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher, Reporter& reporter);

class Uv {
 public:
  /// Without a wheel, it is the uv on PATH. If the fetcher does not fill the cache, neither does uv.
  Uv(const Path& python, const Bytes& wheel, const fetch::Fetcher& fetcher, Reporter& reporter);

  /// A temporary folder, for the files that it is given.
  const Path& work() const { return work_.path(); }
  /// Returns that file's path.
  std::string write(const std::string& name, const std::string& text) const;

  /// Runs `uv pip` there. Returns what it printed if it fails, which can hold the tokens of an address.
  std::optional<std::string> pip(const Strings& arguments, const Path& folder,
                                 const std::function<void(const std::string& line)>& hear = {}) const;

 private:
  Disk& disk_;
  WorkFolder work_;
  Command command_;
  Reporter& reporter_;
};

/// The arguments of `uv pip` that make a lock for that Python on Windows, with `more` after them.
inline Strings compile_for(const std::string& python, const Strings& more) {
  Strings arguments{"compile",
                    "--quiet",
                    "--no-header",
                    "--format=pylock.toml",
                    "--python-platform=x86_64-pc-windows-msvc",
                    "--python-version=" + python};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace zludapack::resolve
